/** What the commands estimate, against what drills with and without the filter really do. */
import { describe, expect, test } from "vitest";
import { findBlame } from "../../src/fleet/blame.ts";
import { findEdges } from "../../src/fleet/edges.ts";
import { readPods } from "../../src/fleet/read-pods.ts";
import { findStatus } from "../../src/fleet/status.ts";
import { MODULE_0_1_0 } from "../support/released.ts";
import { compareForecast } from "./forecast.ts";
import { adminsOf, meshFor } from "./mesh.ts";
import { chain, play } from "./model.ts";

const SEEDS = Array.from({ length: 20 }, (_, index) => index + 1);
const inStock = (fault: object) => [{ service: "stock", ...fault }];

function expectWithin(share: number, estimate: number, truth: number) {
  expect(Math.abs(estimate - truth), `${estimate} for ${truth}`).toBeLessThanOrEqual(share * truth);
}

describe("observe predicts adaptive", () => {
  async function forecastFor(fault: object, seed: number, more: (mode: string) => object = () => ({})) {
    const scenario = chain(
      { retries: 1 },
      { seed, faults: inStock(fault), load: { rate: 50, requests: 300 } },
    );
    const inMode = (mode: string) =>
      play({ ...scenario, filter: { preset: "adaptive", mode }, ...more(mode) });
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

  test.each(["web", "orders"])("the bound holds where %s runs 0.1.0", async (old) => {
    const mixed = (mode: string) => {
      const services: any = chain({}).services;
      const filterOf = (name: string) =>
        name === old ? { module: MODULE_0_1_0 } : { filter: { preset: "adaptive" } };
      const entries = Object.keys(services).map((name) => [name, { ...services[name], ...filterOf(name) }]);
      return { filter: { mode }, services: Object.fromEntries(entries) };
    };
    for (const seed of SEEDS.slice(0, 10)) {
      const { lost, lostAtMost } = await forecastFor({ errors: 0.5 }, seed, mixed);
      expect(lostAtMost).toBeGreaterThanOrEqual(lost);
    }
  });

  test("on Envoy, in an outage and with a flaky service", async () => {
    const onEnvoy = async (errors: number, mode: string) => {
      const more = {
        filter: { preset: "adaptive", mode },
        faults: inStock({ errors }),
        load: { requests: 400, clients: 4 },
      };
      const mesh = await meshFor(chain({ retries: 1, backoff: "1ms" }, more));
      const { succeeded } = (await mesh.run()).overall;
      return { succeeded, fleet: (await readPods(adminsOf(mesh))).fleet };
    };
    const outage = compareForecast(await onEnvoy(1, "observe"), await onEnvoy(1, "enforce"));
    expectWithin(0.1, outage.wouldRemove, outage.removed);
    expect([outage.lostAtMost, outage.lost]).toEqual([0, 0]);

    const flaky = compareForecast(await onEnvoy(0.5, "observe"), await onEnvoy(0.5, "enforce"));
    expect(flaky.wouldRemove).toBeLessThan(0.2 * flaky.retries);
    expect(flaky.lostAtMost).toBeGreaterThanOrEqual(flaky.lost);
  });
});

describe.each(["ownership", "adaptive"])("under %s, the requests prevented", (preset) => {
  test.each([
    ["an outage", { retries: 2 }, { errors: 1 }, 200],
    // Its onset, with the first lifts, weighs too much in a shorter run.
    ["bad keys", { retries: 1 }, { badKeys: 0.5 }, 1000],
    ["a hang", { retries: 1, perTryTimeout: "300ms" }, { hangs: 1 }, 200],
  ])("are within a twentieth in %s", async (_, policy, fault, requests) => {
    for (const seed of SEEDS.slice(0, 10)) {
      const scenario = chain(policy, { seed, faults: inStock(fault), load: { requests } });
      const plain = await play({ ...scenario, filter: false });
      const enforced = await play({ ...scenario, filter: { preset } });
      const observed = await play({ ...scenario, filter: { preset, mode: "observe" } });
      const spared = plain.received("stock") - enforced.received("stock");
      expectWithin(0.05, findBlame(enforced.fleet).prevented, spared);
      expectWithin(0.05, findBlame(observed.fleet).preventable, spared);
    }
  });
});

test("under ownership, the requests prevented allow for the retries that would have cured", async () => {
  const scenario = chain({ retries: 1 }, { faults: inStock({ errors: 0.5 }), load: { requests: 2000 } });
  const [plain, enforced] = [await play({ ...scenario, filter: false }), await play(scenario)];
  expectWithin(
    0.15,
    findBlame(enforced.fleet).prevented,
    plain.received("stock") - enforced.received("stock"),
  );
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
