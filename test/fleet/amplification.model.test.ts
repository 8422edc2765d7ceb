/** What blame says of a storm, against what the failing service really received. */
import { describe, expect, test } from "vitest";
import { findBlame } from "../../src/fleet/blame.ts";
import { showBlame } from "../../src/fleet/show-blame.ts";
import { MODULE_0_2_0 } from "../support/released.ts";
import { expectWithin } from "./forecast.ts";
import { chain, play } from "./model.ts";
import { FAULTS, RETRIERS, storm } from "./storms.ts";

const inMode = (mode: string) => ({ filter: { preset: "adaptive", mode } });

/** `firstAttempts` are those that reach `stock` if nobody retries. By default, one for each request. */
async function expectMeasured(scenario: object, firstAttempts?: number) {
  const run = await play(scenario);
  const blame = findBlame(run.fleet);
  expect(blame.conclusion?.owner).toBe("stock");
  expectWithin(
    0.05,
    blame.conclusion!.amplification!.factor,
    run.received("stock") / (firstAttempts ?? run.sent),
  );
  return { ...blame, received: run.received("stock") };
}

describe.each(Object.keys(FAULTS))("with %s", (fault) => {
  test.each(Object.keys(RETRIERS))(
    "and retries by %s, the load and the requests prevented are measured",
    async (retrier) => {
      const observed = await expectMeasured(storm(fault, retrier, inMode("observe")));
      const enforced = await expectMeasured(storm(fault, retrier, inMode("enforce")));
      const spared = observed.received - enforced.received;
      expect(observed.prevented).toBe(0);
      // Chance alone moves a handful of requests.
      for (const estimate of [enforced.prevented, observed.preventable])
        expectWithin(0.15, estimate, spared, 5);
    },
  );
});

test.each(["apps", "apps that forward nothing and call one URL"])(
  "on 0.2.0, a hang with retries by %s",
  async (retrier) => {
    const scenario: any = storm("a hang", retrier, inMode("enforce"));
    const { prevented } = await expectMeasured({
      ...scenario,
      defaults: { ...scenario.defaults, module: MODULE_0_2_0 },
    });
    expect(prevented).toBe(0);
  },
);

describe.each([["baggage", "trace"], "none"].map((forwards) => ({ forwards })))(
  "where apps forward $forwards",
  ({ forwards }) => {
    const meshOf = (services: object, more: object = {}) => ({
      ...inMode("observe"),
      gateway: true,
      defaults: { forwards, appRetries: { attempts: 3 } },
      services: { ...services, stock: {} },
      faults: [{ service: "stock", errors: 1 }],
      load: { rate: 20, requests: 200 },
      ...more,
    });
    const calling = (target: string) => ({ endpoints: { home: {}, buy: { calls: [target] } } });

    test("a storm on one endpoint in ten is not thinned out by the others", async () => {
      const load = { rate: 20, requests: 200, to: [...Array(9).fill("web/home"), "web/buy"] };
      const web = { endpoints: { home: { calls: ["orders/home"] }, buy: { calls: ["orders/buy"] } } };
      await expectMeasured(meshOf({ web, orders: calling("stock") }, { load }), 20);
    });

    test("three calls at once are no retries", async () => {
      const web = { calls: [{ parallel: ["stock", "stock", "stock"] }], appRetries: false };
      await expectMeasured(meshOf({ web }, { faults: [{ service: "stock", errors: 1, from: "5s" }] }), 600);
    });

    test.each([
      ["a background job", { jobs: [{ every: "10ms", calls: ["stock"] }], appRetries: false }],
      ["an optional dependency", { calls: [{ to: "stock", optional: true }], appRetries: false }],
    ])("the failed calls of %s are no retries", async (_, web) => {
      const { conclusion } = findBlame(
        (await play(meshOf({ web }, { load: { to: "web", rate: 2, requests: 40 } }))).fleet,
      );
      expect(conclusion).toMatchObject({ owner: "stock", amplification: { factor: 1 } });
    });
  },
);

test("a healthy spell thins out the factor, and not the load for each request that fails", async () => {
  const faults = [{ service: "stock", errors: 1, from: "90 requests" }];
  const { conclusion } = await expectMeasured(storm("errors", "apps", { ...inMode("observe"), faults }));
  expect(conclusion).toMatchObject({ load: 9, amplification: { factor: 3 } });
});

test("blame names who retries", async () => {
  const blame = await expectMeasured(storm("errors", "everyone", inMode("observe")));
  expect(showBlame(blame, 60)).toContain(
    "by Envoy at orders and web; in the app code of orders and web; by the end clients of gateway.",
  );
});

test.each([
  ["an overload whose retries are refused", storm("an overload", "apps", inMode("enforce")), true],
  ["an overload with its retries", storm("an overload", "apps", inMode("observe")), false],
  ["an outage", chain({}, FAULTS.errors), false],
])("in %s, whether first attempts alone are too many", async (_, scenario, isSaid) => {
  const text = showBlame(findBlame((await play(scenario)).fleet), 60);
  expect(/first attempts alone are too many.*circuit breaker/.test(text)).toBe(isSaid);
});
