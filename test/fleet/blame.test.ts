import { describe, expect, test } from "vitest";
import { findBlame } from "../../src/fleet/blame.ts";
import { sum, toFleet } from "../../src/fleet/metrics.ts";
import { findOnset } from "../../src/fleet/onset.ts";
import { showBlame } from "../../src/fleet/show-blame.ts";
import { findStatus } from "../../src/fleet/status.ts";
import { compareForecast } from "./forecast.ts";
import { hang, HANGS, withAds } from "./hangs.ts";
import { chain, play } from "./model.ts";
import { calls, edge, fleetOf, info, rootErrors, stat, verdicts } from "./stats.ts";

const DOWN = { faults: [{ service: "stock", errors: 1 }] };

const rootErrorsBy = ({ owners }: ReturnType<typeof findBlame>) =>
  Object.fromEntries(owners.filter((row) => row.rootErrors > 0).map((row) => [row.owner, row.rootErrors]));

describe("timeouts are blamed on the service where they end", () => {
  test.each(HANGS)("%s", async (_, scenario, culprit) => {
    const { fleet, metrics, sent, succeeded } = await play(scenario);
    const blame = findBlame(fleet);
    expect(rootErrorsBy(blame)).toEqual({ [culprit]: sent - succeeded });
    expect(blame.conclusion).toMatchObject({ owner: culprit, symptom: "timeouts" });

    if (culprit === "web") return;
    const sidecarsAlone = toFleet(metrics.filter(({ labels }) => labels.workload !== "gateway"));
    expect(findBlame(sidecarsAlone).conclusion).toMatchObject({ owner: culprit, symptom: "timeouts" });
  });

  test("not on an optional dependency whose short timeout holds nobody up", async () => {
    const faults = [...hang("ads").faults, { service: "orders", hangs: 0.3, afterCalls: true }];
    const { fleet } = await play(chain({ timeout: "300ms" }, { faults, services: withAds("20ms") }));
    expect(findBlame(fleet).conclusion?.owner).toBe("orders");
  });

  test("not on a dependency that fails quickly now and then, or on noise among its timeouts", () => {
    const stalled = rootErrors("web", 1, 1, 50) + calls("gateway", "web", "timeout", 50) + info("web");
    const noise = calls("web", "stock", "recovered", 90, 180) + calls("web", "stock", "failure", 9, 18);
    const blame = findBlame(fleetOf(stalled, noise, calls("web", "stock", "timeout", 3)));
    expect(rootErrorsBy(blame)).toEqual({ web: 50 });
    expect(blame.blindSpots[0]).toMatchObject({ kind: "slow-call", service: "web", dependencies: ["stock"] });
  });

  test("also when clients leave before the gateway gives up", async () => {
    const load = { requests: 20, timeout: "200ms" };
    const { fleet } = await play(chain({}, { ...hang("stock"), load }));
    expect(findBlame(fleet).conclusion).toMatchObject({ owner: "stock", rootErrors: 0, failures: 20 });
  });

  test("clients that leave outweigh a few errors elsewhere", () => {
    const leaving = info("gateway", "enforce", "edge") + calls("gateway", "web", "cancelled", 400);
    const noise = rootErrors("mail", 2, 1, 3) + verdicts("mail", "own", 6);
    const blame = findBlame(fleetOf(leaving, calls("web", "stock", "cancelled", 400), noise));
    expect(showBlame(blame, 60)).toMatch(
      /^stock is not answering in time: clients gave up on 400 requests in 1m/,
    );
  });

  test("two hangs share the errors, and the first hop keeps its own", () => {
    const blame = findBlame(
      fleetOf(
        rootErrors("web", 1, 0, 100),
        calls("gateway", "web", "timeout", 90) +
          calls("gateway", "web", "failure", 10) +
          verdicts("web", "own", 10),
        calls("web", "maps", "timeout", 60) + calls("web", "fares", "timeout", 30),
      ),
    );
    expect(rootErrorsBy(blame)).toEqual({ maps: 60, fares: 30, web: 10 });
    expect(blame.owners[0]).toMatchObject({ claimed: null, traced: 60, roots: [{ hops: 2 }] });
  });

  test("a cycle is followed to its way out, and without one nobody is said to be well", () => {
    const cycle =
      calls("gateway", "a", "timeout", 9) + calls("a", "b", "timeout", 9) + calls("b", "a", "timeout", 9);
    const blame = findBlame(fleetOf(rootErrors("a", 1, 0, 9), cycle, calls("a", "c", "timeout", 9)));
    expect(rootErrorsBy(blame)).toEqual({ c: 9 });
    expect(showBlame(findBlame(fleetOf(cycle)), 60)).toMatch(/^Requests failed in 1m, but/);
  });

  test("a few clients that leave, and calls cancelled beside a failed one, are no hang", () => {
    const leaving = calls("gateway", "web", "success", 990) + calls("gateway", "web", "cancelled", 10);
    expect(showBlame(findBlame(fleetOf(leaving)), 60)).toMatch(/^No errors in 1m\./);
    const failFast = calls("web", "ads", "cancelled", 50) + calls("web", "stock", "failure", 50);
    expect(findBlame(fleetOf(failFast, verdicts("stock", "own", 50))).owners).toMatchObject([
      { owner: "stock" },
    ]);
  });
});

describe("with a relay in the chain", () => {
  const relayed = (fault: object, filter: object | false = {}) => {
    const policy = (perTryTimeout: string) => ({ retries: 1, perTryTimeout });
    const services = {
      web: { calls: ["orders"] },
      orders: { calls: ["stock"], relay: policy("200ms") },
      stock: {},
    };
    const load = { requests: 40, clients: 4 };
    return play(chain(policy("500ms"), { services, filter, load, faults: [{ service: "stock", ...fault }] }));
  };

  test.each([{ errors: 1 }, { hangs: 1 }])(
    "the service is blamed for %j, and the relay is a hop",
    async (fault) => {
      const [plain, enforced] = [await relayed(fault, false), await relayed(fault)];
      const { owners, prevented, perhapsPrevented, conclusion } = findBlame(enforced.fleet);
      expect(owners).toMatchObject([{ owner: "stock", rootErrors: 40, roots: [{ hops: 4 }] }]);
      const spared = plain.received("stock") - enforced.received("stock");
      expect((prevented + perhapsPrevented) / spared).toBeCloseTo(1, 1);
      expect(conclusion!.amplification!.factor).toBeCloseTo(enforced.received("stock") / 40, 1);
    },
  );

  test("the bound on lost requests holds", async () => {
    const fault = { errors: 0.6 };
    const { lost, lostAtMost } = compareForecast(
      await relayed(fault, { mode: "observe" }),
      await relayed(fault),
    );
    expect(lost).toBeGreaterThan(0);
    expect(lostAtMost).toBeGreaterThanOrEqual(lost);
  });
});

describe("errors at rest", () => {
  const atRest = [
    rootErrors("web", 1, 1, 20) + calls("gateway", "web", "failure", 20),
    verdicts("web", "resting", 40) + calls("web", "orders", "failure", 40),
  ];

  test("belong to the service where the failed calls end", () => {
    const below = verdicts("orders", "resting", 80) + calls("orders", "stock", "failure", 80);
    const blame = findBlame(fleetOf(...atRest, below, verdicts("stock", "own", 160)));
    expect(blame.owners).toMatchObject([{ owner: "stock", rootErrors: 20, roots: [{ hops: 3 }] }]);
  });

  test("do not take a service's own errors with them, where its sidecar has named their owner", () => {
    const roots =
      rootErrors("orders", 2, 1, 100) + rootErrors("web", 1, 1, 10) + calls("gateway", "web", "failure", 110);
    const web =
      verdicts("web", "resting", 100) + verdicts("web", "own", 10) + calls("web", "orders", "failure", 100);
    expect(rootErrorsBy(findBlame(fleetOf(roots, web, verdicts("orders", "own", 100))))).toEqual({
      orders: 100,
      web: 10,
    });
  });

  test("are taken back from an optional dependency that happened to fail last", () => {
    const roots = rootErrors("ads", 2, 1, 10) + calls("gateway", "web", "failure", 10);
    const web = verdicts("web", "resting", 10) + calls("web", "ads", "failure", 500);
    const learned = stat("edge_score_permille", "web", { endpoint: "GET /", dependency: "ads" }, 0);
    expect(findBlame(fleetOf(roots, web, learned)).owners).toMatchObject([
      { owner: "web", rootErrors: 10, roots: [{ hops: 1 }] },
    ]);
  });

  test("stay with a service whose only failed calls are optional", () => {
    const below = verdicts("orders", "resting", 80) + calls("orders", "ads", "failure", 900);
    const blame = findBlame(fleetOf(...atRest, below, edge("orders", "GET /", "ads", 14, 0)));
    expect(rootErrorsBy(blame)).toEqual({ orders: 20 });
  });
});

describe("the requests prevented, against a run without the filter", () => {
  const inApps = (appRetries: object, retries = 0) =>
    chain({ retries }, { ...DOWN, defaults: { retries, appRetries: { attempts: 3, ...appRetries } } });
  const few = { load: { requests: 20, clients: 2 } };
  const lastHopDoesNotRetry = {
    web: { calls: ["orders"] },
    orders: { calls: ["stock"], retries: 0 },
    stock: {},
  };

  const onlyLastHopRetries = { ...lastHopDoesNotRetry, orders: { calls: ["stock"], retries: 2 } };

  async function estimates({ filter = {}, ...scenario }: any) {
    const plain = await play({ ...scenario, ...few, filter: false });
    const observed = await play({ ...scenario, ...few, filter: { ...filter, mode: "observe" } });
    const enforced = await play({ ...scenario, ...few, filter });
    const spared = plain.received("stock") - enforced.received("stock");
    const removed = sum(findStatus(enforced.fleet), (row) => row.retriesRemoved);
    return { spared, removed, observed: findBlame(observed.fleet), enforced: findBlame(enforced.fleet) };
  }

  test.each([
    ["two retries", chain({ retries: 2 }, DOWN), 20 * (27 - 3)],
    [
      "a last hop without retries",
      chain({ retries: 2 }, { ...DOWN, services: lastHopDoesNotRetry }),
      20 * (9 - 3),
    ],
    ["apps that obey stop signals", inApps({ obeysStopSignals: true }), 20 * (9 - 3)],
    ["apps whose repeats are absorbed", inApps({ counter: true }), 20 * (9 - 3)],
  ])("%s", async (_, scenario, expected) => {
    const { spared, observed, enforced } = await estimates(scenario);
    const prevented = enforced.prevented + enforced.perhapsPrevented;
    expect([spared, prevented, observed.preventable]).toEqual([expected, expected, expected]);
    expect([observed.prevented, observed.perhapsPrevented, enforced.preventable]).toEqual([0, 0, 0]);
  });

  test("apps that ignore stop signals save only Envoy's retries, and are named", async () => {
    const { spared, observed, enforced } = await estimates(inApps({}, 1));
    expect(spared).toBe(20 * (72 - 18));
    expect(enforced.prevented + enforced.perhapsPrevented).toBe(spared);
    expect(observed.preventable - observed.preventableInApps).toBe(spared);
    expect(showBlame(enforced, 60)).toMatch(
      /web repeated 40 calls to orders .*absorb: repeats.*would have succeeded/,
    );
  });

  test.each([
    ["apps that ignore stop signals", inApps({})],
    ["routes without retries above the last", chain({}, { ...DOWN, services: onlyLastHopRetries })],
  ])("with %s, nothing was prevented or removed", async (_, scenario) => {
    const { spared, enforced, removed } = await estimates(scenario);
    expect([spared, enforced.prevented, removed]).toEqual([0, 0, 0]);
  });

  test("--retries overrules the stats", async () => {
    const { fleet } = await play(chain({ retries: 2 }, { ...DOWN, ...few }));
    expect(findBlame(fleet)).toMatchObject({ retries: 2, retriesMeasured: "partly" });
    expect(findBlame(fleet, 1)).toMatchObject({
      retries: 1,
      retriesMeasured: "none",
      prevented: 20 * (8 - 2),
    });
  });
});

describe("the report", () => {
  test("opens with who, where, how many, since when, and what retries add", async () => {
    const { fleet } = await play(chain({ retries: 1 }, { ...DOWN, filter: { mode: "observe" } }));
    const onset = { time: new Date("2026-03-01T03:10:00Z"), orEarlier: false };
    expect(showBlame(findBlame(fleet), 300, onset).split("\n").slice(0, 2)).toEqual([
      "stock is failing (since about 2026-03-01 03:10:00 UTC): 60 requests to GET /main failed in 5m.",
      "Retries multiply its load: 8x, or 480 requests for 60 first attempts. They are made by Envoy at orders, web and gateway.",
    ]);
  });

  test("without a gateway, does not open with a service that only hands a retry up", async () => {
    const { fleet } = await play(chain({}, { ...DOWN, gateway: false }));
    expect(findBlame(fleet).conclusion).toMatchObject({ owner: "stock", failures: 60, multiplying: false });
  });

  test.each([
    ["TCP", {}, /if stock uses Redis, SQL/],
    ["a service without the filter", { stock: { filter: false } }, /stock has no filter among the sources/],
    [
      "an error that an app hides",
      { orders: { calls: [{ to: "stock", optional: true }] } },
      /orders answered 60 requests .* 200 or 4xx/,
    ],
  ])("says that it cannot see %s", async (_, services, note) => {
    const scenario = chain({ retries: 1 }, DOWN);
    const { fleet } = await play({ ...scenario, services: { ...scenario.services, ...services } });
    expect(showBlame(findBlame(fleet), 60)).toMatch(note);
  });

  test("keeps control characters from the terminal", () => {
    const fleet = fleetOf(info("db"), rootErrors("db", 1, 0, 1, { endpoint: "GET /\x1b[2J" }));
    expect(showBlame(findBlame(fleet), 60)).not.toContain("\x1b");
  });
});

describe("the onset, in minutes before the end", () => {
  const steady = (minutes: number, growth: number) => Array<number>(minutes).fill(growth);
  const onsetOf = (...growth: number[][]) => {
    const onset = findOnset({ end: new Date(0), stepSeconds: 60, stepsInWindow: 5, growth: growth.flat() });
    return onset && [-onset.time.getTime() / 60_000, onset.orEarlier];
  };

  test.each([
    ["after silence", [steady(50, 0), steady(12, 90)], [12, false]],
    ["after noise", [steady(50, 3), steady(2, 90)], [2, false]],
    ["after an earlier incident", [steady(5, 90), steady(45, 0), steady(8, 90)], [8, false]],
    ["with scrapes further apart than steps", [steady(50, 0), [180, 0, 180, 0, 180, 0]], [6, false]],
    ["before the history", [steady(60, 90)], [60, true]],
    ["unknown without growth", [steady(60, 0)], undefined],
  ])("%s", (_, growth, expected) => expect(onsetOf(...growth)).toEqual(expected));
});
