/** What the commands estimate, against what drills with and without the filter really do. */
import { describe, expect, test } from "vitest";
import { draw } from "../../bench/gauntlet/draw.ts";
import { resolveScenario } from "../../src/drill/scenario/resolve.ts";
import { findBlame } from "../../src/fleet/blame.ts";
import { findEdges } from "../../src/fleet/edges.ts";
import type { Fleet } from "../../src/fleet/metrics.ts";
import { findStatus } from "../../src/fleet/status.ts";
import { compareForecast, expectWithin } from "./forecast.ts";
import { chain, play, playVariant } from "./model.ts";

const SEEDS = Array.from({ length: 5 }, (_, index) => index + 1);
const inStock = (fault: object) => [{ service: "stock", ...fault }];

function preventedIn(fleet: Fleet) {
  const { prevented, perhapsPrevented } = findBlame(fleet);
  return prevented + perhapsPrevented;
}

describe("observe predicts adaptive", () => {
  async function forecastFor(fault: object, seed: number) {
    const scenario = chain(
      { retries: 1 },
      { seed, faults: inStock(fault), load: { rate: 50, requests: 300 } },
    );
    const inMode = (mode: string) => play({ ...scenario, filter: { preset: "adaptive", mode } });
    return compareForecast(await inMode("observe"), await inMode("enforce"));
  }

  test.each([
    ["an outage", { errors: 1 }],
    ["a blip", { errors: 1, from: "2s", until: "4s" }],
    ["bad keys", { badKeys: 0.5 }],
  ])("in %s it counts nine in ten of the retries removed, on every seed", async (_, fault) => {
    for (const seed of SEEDS) {
      const { wouldRemove, removed, lost, lostAtMost } = await forecastFor(fault, seed);
      expectWithin(0.1, wouldRemove, removed);
      expect(lostAtMost).toBeGreaterThanOrEqual(lost);
    }
  });

  test("with a flaky service it foretells that nearly all retries stay, on every seed", async () => {
    for (const seed of SEEDS) {
      const { retries, wouldRemove, removed, lost, lostAtMost } = await forecastFor({ errors: 0.5 }, seed);
      expect(Math.max(wouldRemove, removed)).toBeLessThan(0.1 * retries);
      expect(lostAtMost).toBeGreaterThanOrEqual(lost);
      expect(lostAtMost).toBeLessThan(0.15 * 300);
    }
  });

  test.each([
    ["90% fail", { errors: 0.9 }],
    ["half are shed with 429", { errors: 0.5, status: 429 }],
  ])("where %s, requests are lost, and never more than the bound", async (_, fault) => {
    for (const seed of SEEDS) {
      const { wouldRemove, removed, lost, lostAtMost } = await forecastFor(fault, seed);
      expect(lost).toBeGreaterThan(0);
      expect(lostAtMost).toBeGreaterThanOrEqual(lost);
      expect(wouldRemove).toBeLessThanOrEqual(removed);
    }
  });
});

describe("the bound on lost requests holds", () => {
  test("in the gauntlet's first random incidents", async () => {
    const contenders = { observe: { filter: { mode: "observe" } }, enforce: {} };
    const draws = [
      ["partial", 24],
      ["short", 4],
      ["overload", 4],
    ] as const;
    let withLoss = 0;
    for (const [incidentClass, last] of draws) {
      for (let number = 1; number <= last; number++) {
        const { name, file } = draw({ incidentClass, seed: 1, number, contenders });
        const { variants } = resolveScenario(file);
        const inMode = (mode: string) => playVariant(variants.find((variant) => variant.name === mode)!);
        const { lost, lostAtMost } = compareForecast(await inMode("observe"), await inMode("enforce"));
        expect(lostAtMost, name).toBeGreaterThanOrEqual(lost);
        withLoss += Number(lost > 0);
      }
    }
    expect(withLoss).toBeGreaterThan(0);
  });

  const badZone = {
    services: {
      web: { calls: ["orders"], filter: false },
      orders: { calls: ["stock"], replicas: 3 },
      stock: {},
    },
    faults: inStock({ errors: 1, callsFrom: { service: "orders", replica: 2 } }),
  };
  test.each([
    ["for a caller without the filter", {}, badZone],
    ["under a retry budget", { retryBudget: { percent: 10 } }, { faults: inStock({ errors: 0.3 }) }],
  ])("%s", async (_, filter, scenario) => {
    const inMode = (mode: string) =>
      play(
        chain(
          { retries: 1 },
          { ...scenario, gateway: false, filter: { ...filter, mode }, load: { requests: 400 } },
        ),
      );
    const { lost, lostAtMost } = compareForecast(await inMode("observe"), await inMode("enforce"));
    expect(lost).toBeGreaterThan(20);
    expect(lostAtMost).toBeGreaterThanOrEqual(lost);
  });
});

describe.each(["ownership", "adaptive"])("under %s, the requests prevented", (preset) => {
  test.each([
    ["an outage", { retries: 2 }, { errors: 1 }, 200],
    // Its onset, with the first lifts, weighs too much in a shorter run.
    ["bad keys", { retries: 1 }, { badKeys: 0.5 }, 1000],
    ["a hang", { retries: 1, perTryTimeout: "300ms" }, { hangs: 1 }, 200],
  ])("are within a twentieth in %s", async (_, policy, fault, requests) => {
    for (const seed of SEEDS.slice(0, 2)) {
      const scenario = chain(policy, { seed, faults: inStock(fault), load: { requests } });
      const plain = await play({ ...scenario, filter: false });
      const enforced = await play({ ...scenario, filter: { preset } });
      const observed = await play({ ...scenario, filter: { preset, mode: "observe" } });
      const spared = plain.received("stock") - enforced.received("stock");
      expectWithin(0.05, preventedIn(enforced.fleet), spared);
      expectWithin(0.05, findBlame(observed.fleet).preventable, spared);
    }
  });
});

test("under ownership, the requests prevented allow for the retries that would have cured", async () => {
  const scenario = chain({ retries: 1 }, { faults: inStock({ errors: 0.5 }), load: { requests: 2000 } });
  const [plain, enforced] = [await play({ ...scenario, filter: false }), await play(scenario)];
  expectWithin(0.15, preventedIn(enforced.fleet), plain.received("stock") - enforced.received("stock"));
});

test("at rest, failures are exact, estimates are within 5% over 100,000 requests, and blame stays right", async () => {
  const { fleet, sent, succeeded, received } = await play({
    filter: { preset: "adaptive" },
    gateway: true,
    services: { web: { calls: ["stock"], forwards: ["trace"], latency: "20ms" }, stock: {} },
    faults: [{ service: "stock", badKeys: 0.001 }],
    load: { rate: 500, requests: 100_000 },
  });
  const failed = sent - succeeded;
  const [gateway, stock, web] = findStatus(fleet);
  for (const { requests, atRest } of [gateway!, stock!, web!]) {
    expectWithin(0.001, requests, sent);
    expect(atRest).toBeGreaterThan(0.8);
  }
  expectWithin(0.05, web!.calls, received("stock"));
  expectWithin(0.05, gateway!.calls, received("web"));
  expectWithin(0.05, fleet.links.total, received("stock"));
  expect(web!.linked).toBe(1);

  expect(fleet.verdicts.where({ reason: "resting" }).total).toBeGreaterThan(failed / 2);
  expect(fleet.calls.where({ workload: "web", outcome: "failure" }).total).toBe(failed);
  expect(findBlame(fleet).owners[0]).toMatchObject({ owner: "stock", claimed: failed, rootErrors: failed });
  expect(findEdges(fleet, 1)).toMatchObject([{ workload: "web", dependency: "stock", class: "fail-close" }]);
});
