import { describe, expect, it } from "vitest";
import { Flag } from "../../src/host/index.ts";
import {
  CLAIM,
  CUT_SHORT,
  DENIED,
  EXHAUSTED,
  GRPC,
  grpcStatus,
  LEFT,
  NO_HOST,
  OK,
  ORIGIN,
  type Outcome,
  OVERFLOW,
  RECOVERED,
  REFUSED,
  RESET,
  SETUPS,
  TIMED_OUT,
  UNCLAIMED,
  UNRETRIED,
  VETO,
} from "./sidecar.ts";

describe.each(SETUPS)("$setup, the decision table", ({ create }) => {
  it.each<[string, string, Outcome]>([
    ["succeeded", "own", OK],
    ["succeeded on a retry", "own", RECOVERED],
    ["succeeded after all its hedges were spent", "own", { status: 200, attempts: 3, flags: Flag.URX }],
    ["was answered 404", "own", { status: 404 }],
    ["failed on every attempt", "passed", EXHAUSTED],
    ["was retried, then got a status that is not retried", "passed", { status: 500, attempts: 2 }],
    ["was unclaimed by the callee", "passed", UNCLAIMED],
    ["was unclaimed by a callee with no sidecar", "passed", { status: 503, headers: { [CLAIM]: "false" } }],
    ["was denied its retry by Envoy's budget", "passed", { status: 503, flags: Flag.UO }],
    ["was reset on every attempt", "passed", RESET],
    ["timed out on every attempt", "passed", TIMED_OUT],
    ["had no retry policy", "unretried", UNRETRIED],
    ["had a policy of zero retries", "unretried", DENIED],
    ["was claimed, and not retried", "unretried", { status: 503, headers: { [CLAIM]: "true" } }],
    ["came with an unreadable claim", "unretried", { status: 503, headers: { [CLAIM]: "maybe" } }],
    [
      "ran into the route's timeout",
      "unretried",
      { status: 504, flags: Flag.UT, details: "response_timeout" },
    ],
    ["had its body cut short", "unretried", CUT_SHORT],
    ["failed in its trailers", "unretried", { status: 200, trailers: { "grpc-status": "14" } }],
    ["was cancelled by the app", "unretried", LEFT],
    ["could not connect", "unreached", REFUSED],
    ["found no healthy host", "unreached", NO_HOST],
    ["was refused by the circuit breaker", "unreached", OVERFLOW],
  ])("a request whose call %s fails as %s", (_, reason, outcome) => {
    const sidecar = create();
    const request = sidecar.serve({ db: outcome });
    const unclaims = reason === "passed";
    expect(request.reason).toBe(reason);
    expect(request.verdict).toBe(unclaims ? "unclaim" : "claim");
    expect(request.headers).toEqual({
      ":status": "503",
      [CLAIM]: String(!unclaims),
      [VETO]: unclaims ? "buckstop" : undefined,
      [ORIGIN]: request.origin,
    });
    expect(sidecar.metrics.sumBy("buckstop_verdicts_total", "reason", { mode: "enforce" })).toEqual({
      [reason]: 1,
    });
  });

  const CALLS: Record<string, Outcome> = {
    passed: EXHAUSTED,
    unretried: UNRETRIED,
    unreached: REFUSED,
    calm: EXHAUSTED,
    coincidence: EXHAUSTED,
    own: OK,
  };
  const reasons = Object.keys(CALLS);
  it.each(
    reasons.flatMap((first, index) => reasons.slice(index + 1).map((second) => [first, second] as const)),
  )("%s outranks %s, in either order", (first, second) => {
    const sidecar = create({ pins: [{ dependency: "coincidence", class: "fail-open" }] });
    sidecar.calmDown("calm");
    const serve = (...names: string[]) =>
      sidecar.serve(Object.fromEntries(names.map((name) => [name, CALLS[name]!])));
    expect([serve(second).reason, serve(first, second).reason, serve(second, first).reason]).toEqual([
      second,
      first,
      first,
    ]);
  });

  it("passes on an error that never reached the dependency, with handUpUnreached off", () => {
    expect(create({ handUpUnreached: false }).serve({ db: REFUSED }).reason).toBe("passed");
  });

  it.each<[string, Outcome]>([
    ["a rate limit", { status: 429, attempts: 0 }],
    ["a CORS preflight", { status: 200, attempts: 0 }],
  ])("does not charge a dependency with the proxy's own reply to %s", (_, reply) => {
    const sidecar = create();
    expect(sidecar.serve({ db: reply }).reason).toBe("own");
    expect(sidecar.metrics.sum("buckstop_calls_total")).toBe(0);
  });

  it("gives no verdict with ownership off", () => {
    const sidecar = create({ ownership: false });
    expect(sidecar.serve({ db: EXHAUSTED }).headers).toEqual({ ":status": "503" });
    expect(sidecar.metrics.sum("buckstop_verdicts_total")).toBe(0);
  });
});

describe.each(SETUPS)("$setup, the calm rule", ({ create }) => {
  const afterCalm = (config: object, outcome: Outcome, count: number) => {
    const sidecar = create(config);
    for (let i = 0; i < 1000; i++) sidecar.call("db", OK);
    return Array.from({ length: count }, () => sidecar.serve({ db: outcome }).reason);
  };

  it("claims until a tenth of recent calls have failed, which takes 7 in a row", () => {
    expect(afterCalm({}, EXHAUSTED, 8).join(" ")).toBe("calm calm calm calm calm calm passed passed");
  });

  it("does not overrule a callee that unclaimed", () => {
    expect(afterCalm({}, UNCLAIMED, 1)).toEqual(["passed"]);
  });

  it("is off with calmBelow at 0", () => {
    expect(afterCalm({ calmBelow: 0 }, EXHAUSTED, 1)).toEqual(["passed"]);
  });
});

describe.each(SETUPS)("$setup, what the app says", ({ create }) => {
  it.each([
    ["true", { db: EXHAUSTED }, "own"],
    ["false", {}, "passed"],
    ["false", { db: OK }, "passed"],
    ["false", { db: UNRETRIED }, "unretried"],
    ["perhaps", {}, "own"],
  ])("a claim of %s after %j gives %s", (claim, calls, reason) => {
    const request = create().serve(calls, { status: 503, headers: { [CLAIM]: claim } });
    expect(request.reason).toBe(reason);
    expect(request.headers[VETO]).toBe(reason === "passed" ? "buckstop" : undefined);
  });

  it("a success loses our marks, and keeps a real rate limiter's", () => {
    const sidecar = create();
    expect(sidecar.serve({}, { ...UNCLAIMED, status: 200 }).headers).toEqual({ ":status": "200" });
    expect(sidecar.serve({}, { status: 200, headers: { [VETO]: "true" } }).headers[VETO]).toBe("true");
  });
});

describe.each(SETUPS)("$setup, what the app sees", ({ create }) => {
  it.each<[string, Outcome, string | undefined, string]>([
    ["an unclaimed error", UNCLAIMED, "false", "settled"],
    ["a claimed error that was retried", { ...EXHAUSTED, headers: { [CLAIM]: "true" } }, "false", "settled"],
    ["a claimed error that was not", { ...UNRETRIED, headers: { [CLAIM]: "true" } }, undefined, "unsettled"],
    ["a refused connection", REFUSED, undefined, "unsettled"],
  ])("of %s", (_, outcome, claim, verdict) => {
    const call = create({ sendStopSignals: false }).receive().call("db", outcome);
    expect(call.headers).toEqual({ ":status": "503", [CLAIM]: claim });
    expect(call.verdict).toBe(verdict);
  });

  it.each<[string, Outcome, string]>([
    ["passed", EXHAUSTED, "false"],
    ["unretried", { ...UNRETRIED, headers: { [CLAIM]: "true" } }, "true"],
  ])("is right for a proxy that copies it upward and forwards no context: %s", (_, outcome, claim) => {
    const sidecar = create({ linkByTime: false });
    const request = sidecar.receive();
    expect(request.respond(503, sidecar.call("db", outcome).headers).headers[CLAIM]).toBe(claim);
  });
});

describe.each(SETUPS)("$setup, the origin", ({ create }) => {
  const from = (origin: string, outcome: Outcome) => ({
    ...outcome,
    headers: { ...outcome.headers, [ORIGIN]: origin },
  });
  it.each<[Outcome, string]>([
    [OK, 'owner="cart", reason=own, hops=0, layers=0'],
    [EXHAUSTED, 'owner="db", reason=passed, hops=1, layers=1'],
    [UNRETRIED, 'owner="db", reason=unretried, hops=1, layers=0'],
    [UNCLAIMED, 'owner="disk", reason=passed, hops=2, layers=1'],
    [
      from('owner="disk", reason=calm, hops=1, layers=1', EXHAUSTED),
      'owner="disk", reason=passed, hops=2, layers=2',
    ],
    [
      from('layers=0,hops=3, new=?1, owner="disk"', EXHAUSTED),
      'owner="disk", reason=passed, hops=4, layers=1',
    ],
    [from("nonsense", EXHAUSTED), 'owner="db", reason=passed, hops=1, layers=1'],
  ])("case %# reads $1", (outcome, origin) => {
    expect(create().serve({ db: outcome }).headers[ORIGIN]).toBe(origin);
  });

  it("is logged by outbound as it was received", () => {
    expect(create().call("db", UNCLAIMED).origin).toBe(UNCLAIMED.headers![ORIGIN]);
  });

  it("is not believed from an external dependency", () => {
    expect(create({ external: ["d*"] }).serve({ db: UNCLAIMED }).origin).toMatch(/^owner="db", .*hops=1/);
  });
});

describe.each(SETUPS)("$setup, a failure", ({ create }) => {
  const failing = (config: object, codes: number[], outcome: (code: number) => Outcome) => {
    const sidecar = create(config);
    const inbound = codes.filter((code) => sidecar.serve({}, outcome(code), GRPC).reason);
    expect(codes.filter((code) => sidecar.call("db", outcome(code)).reason)).toEqual(inbound);
    return inbound;
  };
  const HTTP = [200, 304, 400, 404, 408, 429, 499, 500, 503, 599];
  const CODES = Array.from({ length: 17 }, (_, code) => code);
  const http = (status: number) => ({ status });
  const inTrailers = (code: number) => ({ status: 200, trailers: { "grpc-status": String(code) } });

  it("is 5xx or 429, or one of seven gRPC codes in headers or trailers", () => {
    expect(failing({}, HTTP, http)).toEqual([429, 500, 503, 599]);
    expect(failing({}, CODES, grpcStatus)).toEqual([1, 2, 4, 8, 13, 14, 15]);
    expect(failing({}, CODES, inTrailers)).toEqual([1, 2, 4, 8, 13, 14, 15]);
  });

  it("is what the config lists, and a list that is not given keeps its default", () => {
    expect(failing({ failures: { http: ["4xx", 503] } }, HTTP, http)).toEqual([400, 404, 408, 429, 499, 503]);
    expect(failing({ failures: { grpc: ["ABORTED", 5] } }, CODES, grpcStatus)).toEqual([5, 10]);
    expect(failing({ failures: { grpc: [] } }, HTTP, http)).toEqual([429, 500, 503, 599]);
  });

  it.each([
    [OK, "success", 1],
    [UNRETRIED, "success", 1],
    [RECOVERED, "recovered", 2],
    [RESET, "failure", 2],
    [CUT_SHORT, "failure", 1],
    [TIMED_OUT, "timeout", 2],
    [REFUSED, "unreached", 2],
    [OVERFLOW, "unreached", 1],
    [LEFT, "cancelled", 1],
    [{ ...LEFT, status: 200 }, "success", 1],
  ])(
    "is also a call with no complete answer, whatever is listed: case %# is $1",
    (call, outcome, attempts) => {
      const sidecar = create({ failures: { http: [] } });
      sidecar.call("db", call);
      expect(sidecar.metrics.sumBy("buckstop_calls_total", "outcome", { dependency: "db" })).toEqual({
        [outcome]: 1,
      });
      expect(sidecar.metrics.sumBy("buckstop_attempts_total", "outcome")).toEqual({ [outcome]: attempts });
    },
  );

  it("in trailers is unclaimed there, too late for a veto", () => {
    const { headers, trailers } = create().serve({ db: EXHAUSTED }, inTrailers(14), GRPC);
    expect(headers).toEqual({ ":status": "200" });
    expect(trailers[CLAIM]).toBe("false");
    expect(trailers).not.toHaveProperty([VETO]);
  });

  it("is not a caller that left", () => {
    const sidecar = create();
    sidecar.serve({ db: EXHAUSTED }, LEFT);
    sidecar.serve({}, { ...LEFT, status: 200 });
    expect(sidecar.metrics.sum("buckstop_verdicts_total")).toBe(0);
  });
});
