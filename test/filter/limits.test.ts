import { describe, expect, it } from "vitest";
import { Flag } from "../../src/host/index.ts";
import {
  EXHAUSTED,
  type Headers,
  LEFT,
  OK,
  type Outcome,
  RECOVERED,
  REFUSED,
  RETRIED,
  Sidecar,
  TIMED_OUT,
  times,
  traceparent,
  UNRETRIED,
} from "./sidecar.ts";

/** How many of these calls were allowed their retries. */
function allowed(sidecar: Sidecar, count: number, outcome: Outcome, dependency = "db"): number {
  return times(count, () => sidecar.call(dependency, outcome)).filter((call) => !call.denied).length;
}

describe("the retry budget", () => {
  const budgeted = (percent: number, workers?: number) =>
    new Sidecar({ retryBudget: { percent } }, { workers });

  it.each([
    [10, 1, 110],
    [10, 8, 110],
    [2.5, 3, 35],
    [0, 3, 10],
    [100, 3, 1000],
  ])("of %d percent on %i workers retries %i of 1,000 failing calls", (percent, workers, retried) => {
    expect(allowed(budgeted(percent, workers), 1000, EXHAUSTED)).toBe(retried);
  });

  it("is charged for each retry, also one that succeeds", () => {
    expect(allowed(budgeted(0), 20, { ...EXHAUSTED, attempts: 3 })).toBe(5);
    expect(allowed(budgeted(0), 20, RECOVERED)).toBe(10);
  });

  it("saves up no more than 100 retries", () => {
    const sidecar = budgeted(10);
    allowed(sidecar, 2000, OK);
    // Each call of the burst earns a tenth more: 100 / 0.9.
    expect(times(200, () => sidecar.call("db", EXHAUSTED)).findIndex((call) => call.denied)).toBe(111);
  });

  it("is kept for each dependency", () => {
    const sidecar = budgeted(0);
    expect([allowed(sidecar, 20, EXHAUSTED), allowed(sidecar, 20, EXHAUSTED, "cache")]).toEqual([10, 10]);
  });

  function overdrawn() {
    const sidecar = budgeted(10);
    for (const call of times(100, () => sidecar.begin("db"))) call.route(EXHAUSTED);
    return sidecar;
  }

  it("makes calls that overdrew together pay it all back", () => {
    expect(allowed(overdrawn(), 900, EXHAUSTED)).toBe(10);
  });

  it("forgives debt after 50 first-attempt successes in a row", () => {
    const [healed, flapping] = times(2, () => budgeted(10)) as [Sidecar, Sidecar];
    for (const sidecar of [healed, flapping])
      for (const call of times(100, () => sidecar.begin("db"))) call.route(RECOVERED);
    allowed(healed, 50, OK);
    for (const [count, outcome] of [
      [49, OK],
      [1, UNRETRIED],
      [30, OK],
    ] as const)
      allowed(flapping, count, outcome);
    expect([allowed(healed, 10, OK), allowed(flapping, 10, OK)]).toEqual([1, 0]);
  });

  it.each([
    ["errors", EXHAUSTED],
    ["timeouts", TIMED_OUT],
  ])("writes off the debt of an outage of %s, though one call in 20 still fails", (_, outcome) => {
    const sidecar = budgeted(10);
    for (const call of times(1000, () => sidecar.begin("db"))) call.route(outcome);
    times(4, () => allowed(sidecar, 19, OK) + allowed(sidecar, 1, UNRETRIED));
    expect(allowed(sidecar, 1, OK)).toBe(1);
  });

  it("settles a call whose retry it denied, but not one that had no policy", () => {
    const sidecar = overdrawn();
    expect(sidecar.serve({ db: EXHAUSTED }).origin).toBe('owner="db", reason=passed, hops=1, layers=0');
    expect(sidecar.serve({ db: UNRETRIED }).reason).toBe("unretried");
  });
});

describe("the timeout guard", () => {
  function tripped() {
    const sidecar = new Sidecar({}, { workers: 1 });
    expect(allowed(sidecar, 200, TIMED_OUT)).toBe(11);
    return sidecar;
  }

  it("takes retries away from the 12th timeout in a row, and gives them back as calls succeed", () => {
    const sidecar = tripped();
    expect(allowed(sidecar, 1, OK, "cache")).toBe(1);
    const denied = times(20, (index) => sidecar.call("db", OK, { ":path": `/${"a".repeat(index)}z` }).denied);
    expect(denied.lastIndexOf(true)).toBeLessThan(11);
    expect(denied.slice(0, 8)).not.toContain(false);
  });

  it("lets go at a success more than a second after the last timeout", () => {
    const sidecar = tripped();
    sidecar.proxy.advance(1001);
    expect([allowed(sidecar, 1, OK), allowed(sidecar, 1, OK)]).toEqual([0, 1]);
  });

  it("lets go after 16 s of silence, and after 48 s for work under a retry", () => {
    const sidecar = tripped();
    const denials = [15_000, 2000, 32_000].map((pause) => {
      sidecar.proxy.advance(pause);
      return [sidecar.begin("db").denied, sidecar.begin("db", { [RETRIED]: "1" }).denied];
    });
    expect(denials).toEqual([
      [true, true],
      [false, true],
      [false, false],
    ]);
  });

  it("lets go when it has cost retries after refused connections", () => {
    const sidecar = tripped();
    expect([allowed(sidecar, 1, REFUSED), allowed(sidecar, 1, OK)]).toEqual([0, 1]);
  });

  /** The denied calls succeed one time in four. Returns which calls kept their retries. */
  function probes(count: number, probeEnds: (probe: number) => Outcome, headers: Headers = {}) {
    const sidecar = tripped();
    const kept: number[] = [];
    times(count, (index) => {
      sidecar.proxy.advance(1);
      const call = sidecar.begin("db", headers);
      call.route(call.denied ? (index % 4 === 0 ? OK : TIMED_OUT) : probeEnds(kept.push(index)));
    });
    return kept;
  }

  it("lets one call in 32 probe a dependency that answers some, but none under a retry", () => {
    expect(probes(100, () => TIMED_OUT)).toEqual([32, 64, 96]);
    expect(probes(100, () => TIMED_OUT, { [RETRIED]: "1" })).toEqual([]);
  });

  it("probes again at once when a probe needed no retry, and lets go at a cure", () => {
    expect(probes(36, (probe) => (probe === 1 ? OK : RECOVERED))).toEqual([32, 33, 34, 35]);
  });

  it("spares a path that answers while another hangs", () => {
    const sidecar = new Sidecar({}, { workers: 1 });
    const call = (path: string, outcome: Outcome) => {
      sidecar.proxy.advance(1);
      return sidecar.call("db", outcome, { ":path": path }).denied;
    };
    const denials = times(50, (id) => [
      ...times(3, () => call(`/report/${id}`, TIMED_OUT)),
      call(`/user/${id}`, OK),
    ]);
    expect(denials.at(-1)).toEqual([true, true, true, false]);
    expect(denials.filter((round) => round[3])).toEqual([]);
  });

  it.each<[string, Outcome, boolean]>([
    ["a long poll's route timeout", { status: 504, flags: Flag.UT, details: "response_timeout" }, false],
    ["a stream's timeout", { status: 200, attempts: 2, late: { flags: Flag.UT } }, false],
    ["a cancelled first attempt", LEFT, false],
    ["the app's deadline during a retry", { late: { ...LEFT.late, attempts: 3 } }, true],
  ])("counts %s: %s", (_, outcome, counts) => {
    expect(allowed(new Sidecar(), 20, outcome)).toBe(counts ? 11 : 20);
  });

  it("does not count calls that are cancelled during a retry while their siblings succeed", () => {
    const sidecar = new Sidecar({}, { workers: 1 });
    const cancelled = { late: { ...LEFT.late, attempts: 2 } };
    const rounds = times(20, () => allowed(sidecar, 1, OK) + allowed(sidecar, 4, cancelled));
    expect(rounds).toEqual(times(20, () => 5));
  });

  it("is neither tripped nor reset by other failures", () => {
    const sidecar = new Sidecar();
    expect(allowed(sidecar, 50, EXHAUSTED)).toBe(50);
    allowed(sidecar, 11, TIMED_OUT);
    expect(allowed(sidecar, 50, EXHAUSTED)).toBe(0);
  });

  it("needs just one timeout for work under a retry", () => {
    const sidecar = new Sidecar();
    const [first, retry] = [sidecar.receive(), sidecar.receive({ [RETRIED]: "1" })];
    expect(retry.call("db", TIMED_OUT).denied).toBe(false);
    expect([retry.begin("db").denied, first.begin("db").denied]).toEqual([true, false]);
  });

  it.each([
    ["token", {}],
    ["trace", { baggage: undefined }],
  ])("needs just one timeout once the caller has left, linked by %s", (_, headers) => {
    const sidecar = new Sidecar();
    sidecar.call("db", TIMED_OUT);
    const [left, answered] = [LEFT, OK].map((end, index) =>
      sidecar.serve({}, end, { traceparent: traceparent(index + 1) }),
    );
    expect([left!.begin("db", headers).denied, answered!.begin("db", headers).denied]).toEqual([true, false]);
  });
});

describe("buckstop-retried", () => {
  it.each<[Headers, boolean]>([
    [{}, false],
    [{ [RETRIED]: "1" }, true],
    [{ "x-envoy-attempt-count": "1" }, false],
    [{ "x-envoy-attempt-count": "2" }, true],
    [{ "grpc-previous-rpc-attempts": "1" }, true],
    [{ "x-stainless-retry-count": "0" }, false],
    [{ "amz-sdk-request": "attempt=2; max=3" }, true],
  ])("goes on the calls of a request with %j: %s", (headers, isMarked) => {
    const request = new Sidecar().receive({ ...headers, traceparent: traceparent(1) });
    expect(RETRIED in request.begin("db").forwarded).toBe(isMarked);
    expect(RETRIED in request.begin("db", { baggage: undefined }).forwarded).toBe(isMarked);
    expect(RETRIED in request.respond(200).begin("db").forwarded, "after the request closed").toBe(isMarked);
  });

  it.each([
    [undefined, "PassthroughCluster"],
    [["*.example.com"], "outbound|443||api.example.com"],
    [["outbound|443|*"], "outbound|443||api.example.com"],
  ])("is kept from external dependencies, even if the app copies it: %j", (external, cluster) => {
    const request = new Sidecar({ external }).receive({ [RETRIED]: "1" });
    expect(request.begin(cluster).forwarded).not.toHaveProperty([RETRIED]);
    expect(request.begin(cluster, { [RETRIED]: "1" }).forwarded).not.toHaveProperty([RETRIED]);
  });

  it("is not sent with the guard off", () => {
    const request = new Sidecar({ timeoutGuard: false }).receive({ "x-envoy-attempt-count": "2" });
    expect(request.begin("db").forwarded).not.toHaveProperty([RETRIED]);
  });
});
