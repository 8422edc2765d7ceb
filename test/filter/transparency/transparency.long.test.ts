/** In `observe`, everyone sees the same route, status and headers as without the filter, apart from a short list. */
import { readFileSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { ROLES } from "../../../src/filter/envoy-filter.ts";
import { CLUSTER, HOSTLESS, REFUSING } from "../envoy-bootstrap.ts";
import { busySidecar, requestsAwake, untilResting } from "../envoy-rest.ts";
import { optionsFor, PRESETS, sharedSidecar, type Subject } from "../envoy-suite.ts";
import { SCALE, SEED } from "../robustness/property.ts";
import { anyCase, type Case, EXTERNAL } from "./cases.ts";
import { ALLOWED, type Difference, undoAllowed } from "./differences.ts";
import { randomRoutes, ROUTE } from "./routes.ts";
import { type Sighting, Stage } from "./stage.ts";

const CASES = 400 * SCALE;
const routes = Object.fromEntries(ROLES.map((listener) => [listener, randomRoutes(listener)]));

function optionsOf(subject: Subject, rest = false) {
  return optionsFor(subject, {
    config: { mode: "observe", ...(rest && { rest }) },
    listeners: ROLES,
    routes,
    clusters: [EXTERNAL],
  });
}

const stageFor = (subject: Subject) => new Stage(sharedSidecar(optionsOf(subject)));

/** The filter fails open, so a trap or a refused config would look like a success. */
function expectNoErrors(stages: Stage[]): void {
  for (const { sidecar } of stages) expect(sidecar.envoy.log()).not.toMatch(/\[(error|critical)\]/);
}

const plain = stageFor("plain");

describe("awake", () => {
  const stages = PRESETS.map((preset) => stageFor(preset));

  it("nothing differs but what is listed, under any preset, and all that is listed does", async () => {
    const met = new Set<Difference>();
    const routesTaken = new Set<string>();
    const holds = fc.asyncProperty(anyCase, async (given) => {
      const [without, ...withFilter] = await Promise.all(
        [plain, ...stages].map((stage) => stage.play(given)),
      );
      for (const { headers } of without!) routesTaken.add(String(headers[ROUTE]));
      withFilter.forEach((seen, index) =>
        expect(
          undoAllowed(without!, seen, (difference) => met.add(difference)),
          PRESETS[index],
        ).toEqual(without),
      );
    });
    await fc.assert(holds, { seed: SEED, numRuns: CASES });

    expect(ALLOWED.filter((difference) => !met.has(difference))).toEqual([]);
    expect(routesTaken.size).toBeGreaterThan(30);
    expectNoErrors(stages);
  });
});

describe("at rest", () => {
  const stages = PRESETS.map((preset) => new Stage(busySidecar(optionsOf(preset, true))));

  /** Whether a call fails without its callee's answer, which would wake the sidecar while others are starting. */
  const failsUnasked = (given: Case) =>
    ("call" in given ? [given.call] : given.request.calls).some(
      ({ headers, outcomes }) =>
        outcomes.length === 0 || [REFUSING, HOSTLESS].includes(String(headers[CLUSTER])),
    );

  const drawn = fc.sample(anyCase, { seed: SEED + 1, numRuns: 250 });
  const [quiet, loud] = [drawn.filter((given) => !failsUnasked(given)), drawn.filter(failsUnasked)];

  /** Failures wake a sidecar for 10 s, so all cases begin before any ends. */
  async function playAll(stage: Stage) {
    const awakeBefore = await requestsAwake(stage.sidecar);
    let [wakes, awake] = [0, 0];
    let last: Sighting[][] = [];
    const first = await stage.playTogether(quiet, async () => {
      wakes = await stage.sidecar.metric("buckstop_wakes_total");
      awake = (await requestsAwake(stage.sidecar)) - awakeBefore;
      last = await stage.playTogether(loud, async () => {});
    });
    return { seen: [...first, ...last], wakes, awake };
  }

  it("nothing differs but what is listed, under any preset", async () => {
    const without = (await playAll(plain)).seen;
    const plays = [];
    for (const stage of stages) plays.push(await untilResting(stage.sidecar).then(() => playAll(stage)));

    for (const { seen, wakes, awake } of plays) {
      [...quiet, ...loud].forEach((given, index) => {
        const shown = fc.stringify(given).replace(/x{100,}/g, ({ length }) => `${length} bytes`);
        expect(
          undoAllowed(without[index]!, seen[index]!, () => {}),
          shown,
        ).toEqual(without[index]);
      });
      expect(wakes).toBe(0);
      // Those that bear a mark are handled in full.
      expect(awake).toBeLessThan(quiet.length / 3);
    }
    expectNoErrors(stages);
  });
});

describe("release 0.1.0, as a control,", () => {
  const released = stageFor("0.1.0");

  it.each<[string, (sighting: Sighting) => unknown]>([
    ["routes", ({ headers }) => headers[ROUTE]],
    ["statuses", ({ summary }) => summary],
    ["a callee's baggage", ({ witness, headers }) => witness === "the callee's request" && headers.baggage],
  ])("changes %s", async (_, aspect) => {
    const holds = fc.asyncProperty(anyCase, async (given: Case) => {
      const [without, seen] = await Promise.all([plain.play(given), released.play(given)]);
      expect(undoAllowed(without, seen, () => {}).map(aspect)).toEqual(without.map(aspect));
    });
    const { failed, errorInstance } = await fc.check(holds, {
      seed: SEED,
      numRuns: CASES,
      endOnFailure: true,
    });
    expect([failed, errorInstance]).toMatchObject([true, { name: "AssertionError" }]);
  });
});

it("docs/transparency.md lists the same differences", () => {
  const page = readFileSync(new URL("../../../docs/transparency.md", import.meta.url), "utf8");
  const rows = [...page.matchAll(/^\| (The .+?) +\| `(.+?)` +\| (.+?) +\|/gm)];
  expect(rows.map(([, ...cells]) => cells.map((cell) => cell.toLowerCase()))).toEqual(ALLOWED);
});
