import { describe, expect, it } from "vitest";
import {
  CLAIM,
  EXHAUSTED,
  GRPC,
  grpcStatus,
  type Headers,
  OK,
  type Outcome,
  Sidecar,
  times,
  traceparent,
  UNCLAIMED,
  UNRETRIED,
} from "./sidecar.ts";

describe("a call that the app repeats", () => {
  it("has had its chance when it fails again, but gets no stop signal", () => {
    const sidecar = new Sidecar({ absorb: "repeats" });
    const request = sidecar.receive();
    for (const call of times(3, () => request.call("db", UNRETRIED))) {
      expect([call.absorbed, call.headers["x-should-retry"]]).toEqual([false, undefined]);
    }
    expect(request.respond(503).origin).toBe('owner="db", reason=passed, hops=1, layers=1');
    expect(sidecar.metrics.sumBy("buckstop_app_retries_total", "dependency")).toEqual({ db: 2 });
  });

  it.each([0, 8000])("has not failed when it succeeds %i ms later", (pauseMs) => {
    const sidecar = new Sidecar();
    const request = sidecar.receive();
    request.call("db", EXHAUSTED);
    sidecar.proxy.advance(pauseMs);
    request.call("db", OK);
    expect(request.respond(503).reason).toBe("own");
    expect(sidecar.metrics.sumBy("buckstop_calls_total", "outcome")).toEqual({ failure: 1, recovered: 1 });
  });

  it.each<[string, object, Headers]>([
    ["to another path", {}, { ":path": "/other" }],
    ["with another query", {}, { ":path": "/?page=2" }],
    ["with another method", {}, { ":method": "PUT" }],
    ["with countAppRetries off", { countAppRetries: false }, {}],
  ])("is no repeat %s", (_, config, headers) => {
    const sidecar = new Sidecar(config);
    const request = sidecar.receive();
    request.call("db", UNRETRIED);
    request.call("db", UNRETRIED, headers);
    expect(request.respond(503).reason).toBe("unretried");
    expect(sidecar.metrics.sum("buckstop_app_retries_total")).toBe(0);
  });

  it("is no repeat when both were under way at once", () => {
    const sidecar = new Sidecar();
    const request = sidecar.receive();
    const calls = times(2, () => request.begin("db"));
    sidecar.proxy.advance(1);
    for (const call of calls) call.respond(UNRETRIED);
    expect(request.respond(503).reason).toBe("unretried");
  });
});

const counted = (count: number) => ({ "x-stainless-retry-count": String(count) });
const aws = (attempt: number, key = "KEY") => ({
  "amz-sdk-request": `${attempt > 1 ? "ttl=20260314T120100Z; " : ""}attempt=${attempt}; max=3`,
  "amz-sdk-invocation-id": "7f3c1d52",
  "x-amz-date": `20260314T12000${attempt}Z`,
  authorization: `AWS4-HMAC-SHA256 Credential=${key}/20260314/s3, SignedHeaders=host, Signature=${attempt}f`,
});
const POST = { ":method": "POST" };

interface Repeat {
  first?: Headers;
  second?: Headers;
  outcome?: Outcome;
  pauseMs?: number;
}

describe("absorbing", () => {
  const ALWAYS = ["marked", "repeats"];

  it.each<[string, Repeat, string[]]>([
    [
      "a Stainless SDK's retry",
      { first: { ...POST, ...counted(0) }, second: { ...POST, ...counted(1) } },
      ALWAYS,
    ],
    ["an AWS SDK's retry, signed anew", { first: aws(1), second: aws(2) }, ALWAYS],
    [
      "a gRPC retry, with less time left",
      {
        first: { ...GRPC, "grpc-timeout": "900m" },
        second: { ...GRPC, "grpc-timeout": "700m", "grpc-previous-rpc-attempts": "1" },
      },
      ALWAYS,
    ],
    [
      "a retry in a new span",
      {
        first: { traceparent: traceparent(1, 1), "x-b3-spanid": "1", "x-request-id": "a" },
        second: { traceparent: traceparent(1, 2), "x-b3-spanid": "2", "x-request-id": "b", ...counted(1) },
      },
      ALWAYS,
    ],
    ["a retry after 999 ms", { second: counted(1), pauseMs: 999 }, ALWAYS],
    ["a plain GET", {}, ["repeats"]],
    ["a plain HEAD", { first: { ":method": "HEAD" }, second: { ":method": "HEAD" } }, ["repeats"]],
    ["a plain POST", { first: POST, second: POST }, []],
    ["a POST that is a first attempt", { first: { ...POST, ...aws(1) }, second: { ...POST, ...aws(1) } }, []],
    ["a retry after 1,001 ms", { second: counted(1), pauseMs: 1001 }, []],
    ["a retry with another header", { first: { region: "a" }, second: { region: "b", ...counted(1) } }, []],
    ["a retry with other credentials", { first: aws(1), second: aws(2, "OTHER") }, []],
    ["a retry with another query", { second: { ":path": "/?b", ...counted(1) } }, []],
    ["a retry of an error that the callee claimed", { second: counted(1), outcome: EXHAUSTED }, []],
    ["a retry of a success", { second: counted(1), outcome: OK }, []],
    ["a second upgrade", { first: { upgrade: "websocket" }, second: { upgrade: "websocket" } }, []],
    [
      "a retry linked by trace id alone",
      { first: { baggage: undefined }, second: { baggage: undefined, ...counted(1) } },
      [],
    ],
  ])("of %s happens under $2", (_, { first, second, outcome = UNCLAIMED, pauseMs = 1 }, settings) => {
    const absorbs = (absorb?: string) => {
      const sidecar = new Sidecar({ absorb }, { workers: 2 });
      const request = sidecar.receive({ traceparent: traceparent(1) });
      request.call("db", outcome, first);
      sidecar.proxy.advance(pauseMs);
      return request.call("db", OK, second).absorbed;
    };
    expect(["never", "marked", "repeats"].filter(absorbs)).toEqual(settings);
    expect(absorbs(), "by default").toBe(settings.includes("marked"));
  });

  it.each<[Headers, Outcome, object]>([
    [{}, { ...UNCLAIMED, status: 429 }, { ":status": "429", "x-should-retry": "false" }],
    [
      GRPC,
      grpcStatus(8, UNCLAIMED),
      { ":status": "200", "grpc-status": "8", "grpc-retry-pushback-ms": "-1" },
    ],
  ])("repeats the status, says so, and records nothing (%#)", (headers, outcome, reply) => {
    const sidecar = new Sidecar();
    const request = sidecar.receive();
    const first = request.call("db", outcome, headers);
    for (const call of times(2, (index) => request.call("db", OK, { ...headers, ...counted(index + 1) }))) {
      expect(call.headers).toMatchObject({ ...reply, "buckstop-absorbed": "true", [CLAIM]: "false" });
      expect([call.verdict, call.reason, call.origin]).toEqual(["settled", "absorbed", first.origin]);
    }
    expect(request.respond(503).reason).toBe("passed");
    expect(sidecar.removed().absorb).toBe(2);
    expect(sidecar.metrics.sum("buckstop_calls_total")).toBe(1);
  });

  it("lets a fast poll through once a second", () => {
    const sidecar = new Sidecar({ absorb: "repeats" });
    const request = sidecar.receive();
    const absorbed = times(7, () => {
      sidecar.proxy.advance(400);
      return Number(request.call("db", UNCLAIMED).absorbed);
    });
    expect(absorbed).toEqual([0, 1, 1, 0, 1, 1, 0]);
  });

  // The filter sees no bodies, so parallel calls to one gRPC method look alike.
  it.each([
    ["first", [UNCLAIMED, UNRETRIED]],
    ["last", [UNRETRIED, UNCLAIMED]],
  ])("lets a retry through when, of two parallel calls, only the %s was unclaimed", (_, outcomes) => {
    const sidecar = new Sidecar();
    const request = sidecar.receive();
    const calls = times(2, () => request.begin("db", GRPC));
    sidecar.proxy.advance(1);
    calls.forEach((call, index) => call.respond(grpcStatus(14, outcomes[index])));
    sidecar.proxy.advance(1);
    expect(request.call("db", OK, { ...GRPC, "grpc-previous-rpc-attempts": "1" }).absorbed).toBe(false);
  });

  it.each([
    ["application/grpc+proto", true],
    ["application/grpc-web+proto", false],
  ])("answers a retry of %s only if Envoy's reply can carry its status", (type, absorbed) => {
    const request = new Sidecar().receive();
    const call = { ...GRPC, "content-type": type };
    request.call("db", grpcStatus(14, UNCLAIMED), call);
    expect(request.call("db", OK, { ...call, "grpc-previous-rpc-attempts": "1" }).absorbed).toBe(absorbed);
  });

  it("does not answer for another dependency at the same URL", () => {
    const request = new Sidecar({ absorb: "repeats" }).receive();
    const url = { ":authority": "db" };
    request.call("primary", UNCLAIMED, url);
    expect(request.call("standby", OK, url).absorbed).toBe(false);
    expect(request.respond(503).reason).toBe("passed");
  });

  it("is not announced one hop up by an app that copies the reply's headers", () => {
    const request = new Sidecar({ absorb: "repeats" }).receive();
    const [, absorbed] = times(2, () => request.call("db", UNCLAIMED));
    const { headers } = request.respond(503, absorbed!.headers);
    expect(new Sidecar().call("cart", { status: 503, headers }).headers).not.toHaveProperty([
      "buckstop-absorbed",
    ]);
  });
});
