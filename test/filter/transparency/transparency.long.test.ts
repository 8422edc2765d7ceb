/** In `observe`, everyone sees the same route, status and headers as without the filter, apart from a short list. */
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { ROLES } from "../../../src/filter/envoy-filter.ts";
import { CLUSTER, HOSTLESS, REFUSING } from "../envoy-bootstrap.ts";
import { busySidecar, requestsAwake, untilResting } from "../envoy-rest.ts";
import { optionsFor, PRESETS, sharedSidecar, type Subject } from "../envoy-suite.ts";
import { ABORT, LATER_FILTERS } from "../later-filters.ts";
import { SCALE, SEED } from "../robustness/property.ts";
import { anyCase, type Case, EXTERNAL } from "./cases.ts";
import { ALLOWED, type Difference, OF_THE_TOKEN, undoAllowed } from "./differences.ts";
import { randomRoutes, RETRY_ON_ROUTES, ROUTE } from "./routes.ts";
import { type Sighting, Stage } from "./stage.ts";

const CASES = 400 * SCALE;
const routes = Object.fromEntries(
  ROLES.map((listener) => [
    listener,
    [...randomRoutes(listener), ...(listener === "inbound" ? [] : RETRY_ON_ROUTES)],
  ]),
);

function optionsOf(subject: Subject, config: object = {}) {
  return optionsFor(subject, {
    config: { mode: "observe", ...config },
    listeners: ROLES,
    routes,
    laterFilters: LATER_FILTERS,
    clusters: [EXTERNAL],
  });
}

const stageFor = (subject: Subject, config?: object) => new Stage(sharedSidecar(optionsOf(subject, config)));

/** The filter fails open, so a trap or a refused config would look like a success. */
function expectNoErrors(stages: Stage[]): void {
  for (const { sidecar } of stages) expect(sidecar.envoy.log()).not.toMatch(/\[(error|critical)\]/);
}

const plain = stageFor("plain");

describe("awake", () => {
  const stages = PRESETS.map((preset) => stageFor(preset));
  const withToken = stageFor("adaptive", { sendToken: true });
  const everyDifference = [...ALLOWED, ...OF_THE_TOKEN];

  it("nothing differs but what is listed, under any preset, and all that is listed does", async () => {
    const met = new Set<Difference>();
    const routesTaken = new Set<string>();
    const holds = fc.asyncProperty(anyCase, async (given) => {
      // The token does break a seal, which is why it is sent only on request.
      const subjects = given.isSealed ? stages : [...stages, withToken];
      const [without, ...withFilter] = await Promise.all(
        [plain, ...subjects].map((stage) => stage.play(given)),
      );
      for (const { headers } of without!) routesTaken.add(String(headers[ROUTE]));
      withFilter.forEach((seen, index) =>
        expect(
          undoAllowed(without!, seen, index < stages.length ? ALLOWED : everyDifference, (difference) =>
            met.add(difference),
          ),
          PRESETS[index] ?? "sendToken",
        ).toEqual(without),
      );
    });
    await fc.assert(holds, { seed: SEED, numRuns: CASES });

    expect(everyDifference.filter((difference) => !met.has(difference))).toEqual([]);
    expect(routesTaken.size).toBeGreaterThan(30);
    expectNoErrors([...stages, withToken]);
  });
});

describe("at rest", () => {
  const stages = (["adaptive", "ownership"] as const).map(
    (preset) => new Stage(busySidecar(optionsOf(preset, { rest: true }))),
  );

  /** Whether a call fails without its callee's answer, which would wake the sidecar while others are starting. */
  const failsUnasked = (given: Case) =>
    ("request" in given && ABORT in given.request.headers) ||
    ("call" in given ? [given.call] : given.request.calls).some(
      ({ headers, outcomes }) =>
        outcomes.length === 0 || ABORT in headers || [REFUSING, HOSTLESS].includes(String(headers[CLUSTER])),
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

  it("nothing differs but what is listed, with lifts or without", async () => {
    const without = (await playAll(plain)).seen;
    const plays = [];
    for (const stage of stages) plays.push(await untilResting(stage.sidecar).then(() => playAll(stage)));

    for (const { seen, wakes, awake } of plays) {
      [...quiet, ...loud].forEach((given, index) => {
        const shown = fc.stringify(given).replace(/x{100,}/g, ({ length }) => `${length} bytes`);
        expect(undoAllowed(without[index]!, seen[index]!), shown).toEqual(without[index]);
      });
      expect(wakes).toBe(0);
      // Those that bear a mark are handled in full.
      expect(awake).toBeLessThan(quiet.length / 3);
    }
    expectNoErrors(stages);
  });
});

describe("release 0.2.0, as a control,", () => {
  const released = stageFor("0.2.0");
  const statuses = (seen: Sighting[]) => seen.map(({ summary }) => summary);

  it("changes statuses", async () => {
    const holds = fc.asyncProperty(anyCase, async (given: Case) => {
      const [without, seen] = await Promise.all([plain.play(given), released.play(given)]);
      expect(statuses(seen)).toEqual(statuses(without));
    });
    const { failed, errorInstance } = await fc.check(holds, {
      seed: SEED,
      numRuns: CASES,
      endOnFailure: true,
    });
    expect([failed, errorInstance]).toMatchObject([true, { name: "AssertionError" }]);
  });
});
