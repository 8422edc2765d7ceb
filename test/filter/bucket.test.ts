// The bucket in a caller's sidecar. policy/ has its terms to the decimal.

import { describe, expect, it } from "vitest";
import { Flag } from "../../src/host/index.ts";
import {
  DENIED,
  EXHAUSTED,
  grpcStatus,
  type Headers,
  LEFT,
  OK,
  type Outcome,
  OVERFLOW,
  POST,
  RECOVERED,
  RETRIED,
  Sidecar,
  TIMED_OUT,
  times,
  traced,
  UNRETRIED,
} from "./sidecar.ts";

const UNDER_RETRY = { [RETRIED]: "1" };

/** How many failing calls in a row keep their retry. Each costs 1 and earns 0.1, so a balance of 10 lasts for 11. */
const lastsFor = (sidecar: Sidecar, outcome = EXHAUSTED) =>
  times(40, () => sidecar.call("db", outcome)).findIndex((call) => call.denied);

/** Successes of `db` take 20 ms. */
function warm(config: object = {}) {
  const sidecar = traced({ rest: false, ...config });
  times(64, () => sidecar.callFor(20, OK));
  return sidecar;
}

describe("the bucket", () => {
  it.each([1, 3])("allows an outage 10 retries and one in ten calls, on %i workers", (workers) => {
    const sidecar = new Sidecar({}, { workers });
    expect(sidecar.allowed(1000, EXHAUSTED)).toBe(109);
    expect(sidecar.removed().bucket).toBe(891);
  });

  it.each<[string, number, (sidecar: Sidecar) => unknown]>([
    ["nothing", 11, () => undefined],
    ["90 successes", 21, (sidecar) => sidecar.allowed(90, OK)],
    ["a cure", 21, (sidecar) => sidecar.allowed(1, RECOVERED)],
    ["any number of cures", 33, (sidecar) => sidecar.allowed(20, RECOVERED)],
    ["debt and 21 s", 0, (sidecar) => sidecar.overdraw().proxy.advance(21_000)],
    ["debt and 23 s", 1, (sidecar) => sidecar.overdraw().proxy.advance(23_000)],
    ["debt and an hour", 11, (sidecar) => sidecar.overdraw().proxy.advance(3_600_000)],
    ["debt and 7 successes", 0, (sidecar) => sidecar.overdraw().allowed(7, OK)],
    ["debt and 8 successes", 11, (sidecar) => sidecar.overdraw().allowed(8, OK)],
    ["8 failures and a success", 0, (sidecar) => sidecar.takeDown().allowed(1, OK)],
    ["16 failures and a success", 11, (sidecar) => sidecar.takeDown().takeDown().allowed(1, OK)],
  ])("after %s lasts for %i failing calls", (_, calls, prepare) => {
    const sidecar = new Sidecar();
    prepare(sidecar);
    expect(lastsFor(sidecar)).toBe(calls);
  });

  it.each<[string, Outcome]>([
    ["429", { ...EXHAUSTED, status: 429 }],
    ["RESOURCE_EXHAUSTED", grpcStatus(8, EXHAUSTED)],
  ])("pays 3 for a retry that is told %s, and earns nothing by such calls", (_, outcome) => {
    expect(new Sidecar().allowed(200, outcome)).toBe(4);
  });

  it("keeps every retry while one in five cures", () => {
    const sidecar = new Sidecar();
    expect(times(200, () => sidecar.allowed(1, RECOVERED) + sidecar.allowed(4, EXHAUSTED))).toEqual(
      times(200, () => 5),
    );
  });

  it("keeps the retries of a caller that calls once a minute", () => {
    const sidecar = new Sidecar();
    expect(times(50, () => sidecar.callFor(60_000, EXHAUSTED).denied)).not.toContain(true);
  });

  it("is one for Envoy's retries and the app's", () => {
    const sidecar = traced();
    const repeats = times(30, () => sidecar.receive()).map(
      (request) => times(2, () => request.call("db", DENIED))[1]!,
    );
    expect(repeats.filter((call) => !call.absorbed)).toHaveLength(13);
    expect(sidecar.begin("db").denied).toBe(true);
  });

  it("takes a deposit while the destination is down, however many calls are in flight, and gives it back", () => {
    const sidecar = new Sidecar();
    sidecar.allowed(8, UNRETRIED);
    const kept = (outcome: Outcome) =>
      times(50, () => sidecar.begin("db")).filter((call) => !call.respond(outcome).denied).length;
    expect(kept({ status: 429, attempts: 0 }), "calls that another filter answers").toBe(10);
    expect(kept(UNRETRIED), "calls that fail with no retry").toBe(10);
    expect(kept(UNRETRIED), "after 50 calls have earned 5").toBe(15);
  });

  it("spreads an outage's retries evenly over the calls in flight", () => {
    const sidecar = new Sidecar();
    sidecar.allowed(100, EXHAUSTED);
    const inFlight = times(50, () => sidecar.begin("db"));
    const keptInEachHundred = times(5, () =>
      times(100, () => {
        inFlight.shift()!.route(EXHAUSTED);
        inFlight.push(sidecar.begin("db"));
        return inFlight.at(-1)!.denied;
      }).filter((isDenied) => !isDenied),
    );
    for (const kept of keptInEachHundred) expect(Math.abs(kept.length - 10)).toBeLessThanOrEqual(1);
  });

  it("is kept for each destination, method and kind of path", () => {
    const sidecar = new Sidecar().overdraw({ ":path": "/orders/7" });
    const others: [string, Headers][] = [
      ["db", { ":path": "/orders/81?all" }],
      ["db", { ":path": "/users/7" }],
      ["db", { ":path": "/orders/7", ...POST }],
      ["cache", { ":path": "/orders/7" }],
    ];
    expect(others.map((call) => sidecar.begin(...call).denied)).toEqual([true, false, false, false]);
  });

  it("is shared by the paths past 16, so that made-up paths earn few retries", () => {
    const sidecar = new Sidecar({}, { workers: 1 });
    const calls = times(216, (index) =>
      sidecar.call("db", EXHAUSTED, { ":path": `/${"z".repeat(index + 1)}` }),
    );
    expect(calls.filter((call) => !call.denied)).toHaveLength(16 + 29);
  });

  it("charges the cluster that a later filter has sent the call to", () => {
    const sidecar = new Sidecar();
    times(30, () => {
      const route = { cluster: "healthy" };
      const call = sidecar.begin(route);
      route.cluster = "dead";
      call.route(EXHAUSTED);
    });
    expect(sidecar.metrics.sumBy("buckstop_calls_total", "dependency")).toEqual({ dead: 30 });
    expect([sidecar.begin("healthy").denied, sidecar.begin("dead").denied]).toEqual([false, true]);
  });

  it("gives nothing back for an overflow of Envoy's circuit breaker", () => {
    expect(new Sidecar().takeDown().allowed(20, OVERFLOW)).toBe(0);
  });
});

describe("a destination is down", () => {
  const refusesRetry = (sidecar: Sidecar, headers: Headers = {}) =>
    sidecar.begin("db", { ...UNDER_RETRY, ...headers }).absorbed;

  it("from 8 failures in a row until a success", () => {
    const sidecar = new Sidecar().overdraw();
    const refusesAfter = (count: number, outcome: Outcome) => (
      sidecar.allowed(count, outcome),
      refusesRetry(sidecar)
    );
    expect([refusesAfter(6, UNRETRIED), refusesAfter(1, UNRETRIED), refusesAfter(1, OK)]).toEqual([
      false,
      true,
      false,
    ]);
  });

  it("no more once a stream has begun well, though it stays open", () => {
    const sidecar = new Sidecar().takeDown();
    sidecar.begin("db").stream.responseHeaders({ ":status": "200" });
    expect(refusesRetry(sidecar)).toBe(false);
  });

  it("and then work under a retry gets no retries of its own, however full the bucket", () => {
    const sidecar = warm();
    sidecar.allowed(8, UNRETRIED);
    expect([sidecar.begin("db", UNDER_RETRY), sidecar.begin("db")]).toMatchObject([
      { absorbed: false, denied: true },
      { absorbed: false, denied: false },
    ]);
  });

  it.each<[string, number, number, Headers, boolean]>([
    ["8 calls for 4 times the usual latency and 100 ms", 8, 181, {}, true],
    ["8 calls for less", 8, 179, {}, false],
    ["7 calls", 7, 181, {}, false],
    ["8 writes, to a write that repeats none", 8, 181, POST, false],
  ])("by silence after %s: $4", (_, calls, waitMs, headers, isRefused) => {
    const sidecar = new Sidecar().overdraw(headers);
    sidecar.callFor(20, OK, headers);
    times(calls, () => sidecar.begin("db", headers));
    sidecar.proxy.advance(waitMs);
    expect(refusesRetry(sidecar, headers)).toBe(isRefused);
  });

  it("by silence, which denies no first attempt its retries", () => {
    const sidecar = warm();
    const calls = times(100, () => (sidecar.proxy.advance(50), sidecar.begin("db")));
    expect(calls.filter((call) => call.denied)).toEqual([]);
  });
});

describe.each([
  ["with the bucket", {}],
  ["with `timeoutGuard` alone", { retryBucket: false }],
])("timeouts, %s,", (_, config) => {
  const kept = (sidecar: Sidecar, count: number, outcome: Outcome, ms = 200) =>
    times(count, () => sidecar.callFor(ms, outcome)).filter((call) => !call.denied).length;

  it("lose their retries for as long as a hang lasts, and get them back at its first success", () => {
    const sidecar = warm(config);
    expect(kept(sidecar, 20, TIMED_OUT)).toBeLessThanOrEqual(12);
    expect(kept(sidecar, 200, TIMED_OUT)).toBe(0);
    expect([kept(sidecar, 1, OK, 20), kept(sidecar, 1, OK, 20)]).toEqual([0, 1]);
    expect(sidecar.removed()).toHaveProperty("timeout_guard");
  });

  it("keep them while retries cure, as when one zone hangs", () => {
    const sidecar = warm(config);
    const rounds = times(
      50,
      () => kept(sidecar, 2, OK, 20) + kept(sidecar, 1, RECOVERED) + kept(sidecar, 1, TIMED_OUT),
    );
    expect(rounds).toEqual(times(50, () => 4));
  });

  it("lose them when successes are slow, since a cure then takes another request's place", () => {
    const sidecar = warm(config);
    const round = () => (
      kept(sidecar, 2, OK, 100),
      kept(sidecar, 1, RECOVERED) + kept(sidecar, 1, TIMED_OUT)
    );
    times(20, round);
    expect(
      times(20, round).reduce((sum, retries) => sum + retries),
      "one for ten calls",
    ).toBeLessThanOrEqual(8);
  });

  it.each([
    [false, false],
    [true, true],
  ])(
    "and a cure after which the caller had left (%s) deny work under a retry its own: %s",
    (hasLeft, isDenied) => {
      const sidecar = warm(config);
      sidecar.callFor(200, TIMED_OUT);
      const request = sidecar.receive();
      const call = request.begin("db");
      if (hasLeft) request.respond(LEFT);
      call.route(RECOVERED);
      expect(sidecar.begin("db", UNDER_RETRY).denied).toBe(isDenied);
    },
  );

  it.each<[string, Outcome, number, boolean]>([
    ["a long poll's route timeout", { status: 504, flags: Flag.UT, details: "response_timeout" }, 200, false],
    ["a first attempt that the app gives up on", LEFT, 200, false],
    ["the app's deadline during a retry", { late: { ...LEFT.late, attempts: 3 } }, 200, true],
  ])("such as %s cost retries: $3", (_, outcome, ms, costs) => {
    expect(kept(warm(config), 20, outcome, ms) < 20).toBe(costs);
  });
});

describe("`timeoutGuard` without `retryBucket`", () => {
  it("leaves other failures their retries, but for 16 s after a timeout", () => {
    const sidecar = new Sidecar({ retryBucket: false });
    expect(sidecar.allowed(100, EXHAUSTED)).toBe(100);
    sidecar.call("db", { ...TIMED_OUT, attempts: 50 });
    expect([16_000, 1, 0].map((ms) => sidecar.callFor(ms, EXHAUSTED).denied)).toEqual([true, true, false]);
  });

  it("does not take the siblings that an app cancels at once for timeouts", () => {
    const sidecar = warm({ retryBucket: false });
    const calls = times(50, () => sidecar.callFor(10, { late: { ...LEFT.late, attempts: 2 } }));
    expect(calls.filter((call) => call.denied)).toEqual([]);
  });

  it("is what `ownership` has, and `uber` has neither", () => {
    const kept = (preset: string) =>
      [EXHAUSTED, TIMED_OUT].map((outcome) => lastsFor(new Sidecar({ preset }), outcome));
    expect([kept("ownership"), kept("uber")]).toEqual([
      [-1, 4],
      [-1, -1],
    ]);
  });
});
