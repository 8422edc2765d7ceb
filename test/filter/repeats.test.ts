import { describe, expect, it } from "vitest";
import {
  ABSORBED,
  ASKS,
  CALLER,
  CLAIM,
  CUT_SHORT,
  type Exchange,
  EXHAUSTED,
  GRPC,
  grpcStatus,
  type Headers,
  LEFT,
  LIFT,
  OK,
  type Outcome,
  POST,
  RETRIED,
  SETUPS,
  Sidecar,
  TIMED_OUT,
  times,
  traced,
  traceparent,
  UNCLAIMED,
  UNRETRIED,
  UNVETOED,
} from "./sidecar.ts";

describe.each(SETUPS)("$setup, a call that the app repeats", ({ create }) => {
  it("has had its chance when it fails again, but gets no stop signal", () => {
    const sidecar = create({ absorb: "repeats" });
    const request = sidecar.receive();
    for (const call of times(3, () => request.call("db", UNRETRIED))) {
      expect([call.absorbed, call.headers["x-should-retry"]]).toEqual([false, undefined]);
    }
    expect(request.respond(503).origin).toBe('owner="db", reason=passed, hops=1, layers=1');
    expect(sidecar.metrics.sumBy("buckstop_app_retries_total", "dependency")).toEqual({ db: 2 });
  });

  it("may be the undo of a write, and so leaves that failure to explain the request's", () => {
    const request = create().receive();
    request.call("db", EXHAUSTED, POST);
    request.call("db", OK, POST);
    expect(request.respond(503).origin).toMatch(/^owner="db", reason=passed/);
  });

  it.each([0, 8000])("has not failed when it succeeds %i ms later", (pauseMs) => {
    const sidecar = create();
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
    const sidecar = create(config);
    const request = sidecar.receive();
    request.call("db", UNRETRIED);
    request.call("db", UNRETRIED, headers);
    expect(request.respond(503).reason).toBe("unretried");
    expect(sidecar.metrics.sum("buckstop_app_retries_total")).toBe(0);
  });

  it("is no repeat when both were under way at once", () => {
    const sidecar = create();
    const request = sidecar.receive();
    const calls = times(2, () => request.begin("db"));
    sidecar.proxy.advance(1);
    for (const call of calls) call.respond(UNRETRIED);
    expect(request.respond(503).reason).toBe("unretried");
  });
});

const counted = (count: number) => ({ "x-stainless-retry-count": String(count) });
const keyed = (key: string) => ({ ...POST, "idempotency-key": key });
const aws = (attempt: number) => ({
  ...POST,
  "amz-sdk-request": `${attempt > 1 ? "ttl=20260314T120100Z; " : ""}attempt=${attempt}; max=3`,
  "amz-sdk-invocation-id": "7f3c1d52",
  "x-amz-date": `20260314T12000${attempt}Z`,
  authorization: `AWS4-HMAC-SHA256 Credential=KEY/20260314/s3, SignedHeaders=host, Signature=${attempt}f`,
});
const waitFor = (name: string, value: string): Outcome => ({ status: 503, headers: { [name]: value } });
const NO_IDS = { traceparent: undefined };

interface Pair {
  config?: object;
  request?: Headers;
  first?: Headers;
  /** Default: the same as the first. */
  second?: Headers;
  outcome?: Outcome;
  pauseMs?: number;
}

/** Whether the second of two calls is refused: with a full bucket, with an empty one, and when `db` is down too. */
function refusals({ config, request, first = {}, second = first, outcome = UNRETRIED, pauseMs = 1 }: Pair) {
  return [undefined, "overdraw" as const, "takeDown" as const].map((prepare) => {
    const sidecar = traced(config, { workers: 2 });
    if (prepare)
      sidecar[prepare]({ ":method": second[":method"] ?? "GET", ":path": `${second[":path"] ?? "/"}?other` });
    const app = sidecar.receive(request);
    app.call("db", outcome, first);
    sidecar.proxy.advance(pauseMs);
    return app.call("db", OK, second).absorbed;
  });
}

const [PROVEN, LIKELY, NEVER] = [
  [false, true, true],
  [false, false, true],
  [false, false, false],
];

describe("what is a retry", () => {
  it.each<[string, Pair]>([
    ["an equal GET in the same trace", {}],
    ["an equal HEAD", { first: { ":method": "HEAD" } }],
    [
      "a GET in a new span",
      {
        first: { traceparent: traceparent(1, 1), "x-b3-spanid": "1", "x-request-id": "a" },
        second: { traceparent: traceparent(1, 2), "x-b3-spanid": "2", "x-request-id": "b", ...counted(1) },
      },
    ],
    [
      "a GET linked by x-request-id",
      { request: { ...NO_IDS, "x-request-id": "a" }, first: { "x-request-id": "a" } },
    ],
    ["a GET linked by the token", { config: { sendToken: true }, request: NO_IDS }],
    ["a POST with the same idempotency key", { request: NO_IDS, first: keyed("a") }],
    ["an AWS SDK's retry, signed anew", { first: aws(1), second: aws(2) }],
    ["a GET 16 s later", { pauseMs: 16_000 }],
    ["a GET after one that the app cancelled", { outcome: LEFT }],
    ["a GET that comes before Retry-After", { outcome: waitFor("retry-after", "2"), pauseMs: 1999 }],
    ["a GET within a second of Retry-After: 0", { outcome: waitFor("retry-after", "0"), pauseMs: 999 }],
  ])("%s is proven, and refused when the bucket is empty", (_, pair) =>
    expect(refusals(pair)).toEqual(PROVEN),
  );

  it.each<[string, Pair]>([
    ["a POST to the same URL", { first: POST }],
    ["a gRPC call with a counter", { first: GRPC, second: { ...GRPC, "grpc-previous-rpc-attempts": "1" } }],
    ["a GET with no ids", { request: NO_IDS }],
    [
      "a GET with another value in an unknown header",
      { first: { "x-span": "a" }, second: { "x-span": "b" } },
    ],
    [
      "a GET in a trace that the app starts for each try",
      { first: { traceparent: traceparent(1) }, second: { traceparent: traceparent(2) } },
    ],
    ["a call to a new URL with a counter", { second: { ":path": "/?new", ...counted(1) } }],
    [
      "a call to a new URL for a request that is a retry",
      { request: { [RETRIED]: "1" }, second: { ":path": "/?new" } },
    ],
  ])("%s is likely, and refused only when the destination is down too", (_, pair) => {
    expect(refusals(pair)).toEqual(LIKELY);
  });

  it.each<[string, Pair]>([
    ["a call with another query", { second: { ":path": "/?page=2" } }],
    ["a call with another method", { second: { ":method": "PUT" } }],
    ["a call with a counter of 0", { second: { ":path": "/?new", ...counted(0) } }],
    ["a POST with another idempotency key", { first: keyed("a"), second: keyed("b") }],
    ["a GET more than 16 s later", { pauseMs: 16_001 }],
    ["a GET after a success", { outcome: OK }],
    ["a second upgrade", { first: { upgrade: "websocket" } }],
    ["a GET that waited for Retry-After", { outcome: waitFor("retry-after", "2"), pauseMs: 2000 }],
    ["a GET that waited for retry-after-ms", { outcome: waitFor("retry-after-ms", "1500"), pauseMs: 1500 }],
    ["a GET a second after Retry-After: 0", { outcome: waitFor("retry-after", "0"), pauseMs: 1000 }],
    [
      "a gRPC call that waited for its pushback",
      { first: GRPC, outcome: grpcStatus(8, waitFor("grpc-retry-pushback-ms", "1200")), pauseMs: 1200 },
    ],
  ])("%s is never refused", (_, pair) => expect(refusals(pair)).toEqual(NEVER));

  it.each<[object, boolean[], boolean[]]>([
    [{ absorb: "never" }, NEVER, NEVER],
    [{ absorb: "marked" }, NEVER, PROVEN],
    [{ absorb: "repeats" }, PROVEN, PROVEN],
    [{ mode: "observe" }, NEVER, NEVER],
    [{ preset: "uber" }, NEVER, NEVER],
  ])(
    "%j says whether a repeat may be refused, without a counter and with one",
    (config, plain, withCounter) => {
      expect([refusals({ config }), refusals({ config, second: counted(1) })]).toEqual([plain, withCounter]);
    },
  );

  it("an equal call of another request is none, nor one to another dependency at the same URL", () => {
    const sidecar = traced().takeDown();
    const [one, other] = times(2, () => sidecar.receive());
    const url = { ":authority": "db" };
    one!.call("db", UNRETRIED);
    expect([other!.begin("db").absorbed, one!.begin("standby", url).absorbed]).toEqual([false, false]);
    expect(one!.begin("db").absorbed).toBe(true);
  });

  it.each<[string, Headers, string, boolean]>([
    ["with no ids, to the URL that was last served", NO_IDS, "/", false],
    ["with no ids, to another", NO_IDS, "/?id=7", true],
    ["in a trace, to the URL that was last served", {}, "/", true],
  ])("a second call %s, is refused in an outage: $3", (_, headers, path, isRefused) => {
    const sidecar = traced();
    sidecar.call("db", OK, { ":path": "/" });
    const request = sidecar.takeDown().receive(headers);
    const calls = times(2, () => request.call("db", UNRETRIED, { ":path": path }));
    expect(calls.map((call) => call.absorbed)).toEqual([false, isRefused]);
  });

  it("a failure from before the destination recovered has no repeats", () => {
    const sidecar = traced().takeDown().takeDown();
    const request = sidecar.receive();
    request.call("db", UNRETRIED);
    sidecar.callFor(1, OK);
    sidecar.overdraw();
    expect(times(2, () => request.call("db", UNRETRIED).absorbed)).toEqual([false, true]);
  });

  it("in a hang, a repeat is known though it overtakes the cancel of the try before", () => {
    const sidecar = traced();
    sidecar.callFor(10, OK);
    times(8, () => sidecar.callFor(200, { ...TIMED_OUT, attempts: 10 }));
    const request = sidecar.receive();
    const absorbed = [1, 300, 0].map((pauseMs) => {
      const call = request.begin("db");
      sidecar.proxy.advance(pauseMs);
      return call.absorbed;
    });
    expect(absorbed, "a try, its twin, and a repeat").toEqual([false, false, true]);
  });
});

describe("a refusal", () => {
  function refused(headers: Headers, outcome: Outcome) {
    const sidecar = traced();
    const request = sidecar.receive();
    times(8, () => sidecar.overdraw(headers));
    const first = request.call("db", outcome, headers);
    sidecar.proxy.advance(5001);
    return { sidecar, request, first, repeat: request.call("db", OK, headers) };
  }

  it.each<[string, Headers, Outcome, object]>([
    ["HTTP", {}, { ...UNCLAIMED, status: 502 }, { ":status": "502", "x-should-retry": "false" }],
    [
      "gRPC",
      GRPC,
      grpcStatus(13, UNCLAIMED),
      { ":status": "200", "grpc-status": "13", "grpc-retry-pushback-ms": "-1" },
    ],
  ])(
    "repeats the status and the verdict of the failure, says so, and is no call: %s",
    (_, headers, outcome, reply) => {
      const { sidecar, request, first, repeat } = refused(headers, outcome);
      expect(repeat.headers).toMatchObject({ ...reply, [ABSORBED]: "true", [CLAIM]: "false" });
      expect([repeat.verdict, repeat.reason, repeat.origin]).toEqual(["settled", "absorbed", first.origin]);
      expect(request.respond(503).origin).toMatch(/^owner="disk", reason=passed, hops=2/);
      expect(sidecar.metrics.sum("buckstop_calls_total")).toBe(8 + 1);
    },
  );

  it.each([LEFT, CUT_SHORT])("is a 503 after a try that had no status of failure (%#)", (outcome) => {
    expect(refused({}, outcome).repeat.headers[":status"]).toBe("503");
  });

  it("is not announced one hop up by an app that copies its headers", () => {
    const { request, repeat } = refused({}, UNCLAIMED);
    expect(request.respond(503, repeat.headers).headers).not.toHaveProperty([ABSORBED]);
  });

  it("by the callee's sidecar is shown to the app, unless an earlier attempt arrived", () => {
    const shown = (attempts: number) =>
      new Sidecar().call("db", { status: 503, attempts, headers: { [ABSORBED]: "true" } }).headers[ABSORBED];
    expect([shown(1), shown(2)]).toEqual(["true", undefined]);
  });

  it("does not feed itself: if only retries come, time lets one through, and its success ends the refusals", () => {
    const sidecar = new Sidecar().takeDown();
    const absorbed = times(300, () => sidecar.callFor(100, OK, { [RETRIED]: "1" }).absorbed);
    // From a debt of 9.3 to a balance of 1, at 0.5 a second.
    expect(absorbed.indexOf(false) / 10).toBeCloseTo(20.6, 0);
    expect(absorbed.lastIndexOf(true)).toBe(absorbed.indexOf(false) - 1);
  });

  it("does not outlast the fault, for requests that make two equal calls", () => {
    const sidecar = traced();
    const serve = (outcome: Outcome) => {
      const request = sidecar.receive();
      const calls = times(2, () => request.call("db", outcome));
      request.respond(outcome);
      sidecar.proxy.advance(20);
      return calls.some((call) => call.absorbed);
    };
    expect(times(50, () => serve(UNRETRIED))).toContain(true);
    expect(times(50, () => serve(OK))).not.toContain(true);
  });
});

describe.each<[string, Headers, (item: number) => Headers]>([
  ["to one URL", {}, () => POST],
  ["to one gRPC method", {}, () => GRPC],
  ["with no ids", NO_IDS, () => POST],
  ["in a retry that forwards its counter", counted(1), () => ({ ...POST, ...counted(1) })],
  ["each with an idempotency key, in a retry", counted(1), (item) => keyed(`item-${item}`)],
  [
    "by an AWS SDK, in a retry",
    { [RETRIED]: "1" },
    (item) => ({ ...aws(1), "amz-sdk-invocation-id": `item-${item}` }),
  ],
  [
    "to many URLs, in a retry that forwards its counter",
    counted(1),
    (item) => ({ ...POST, ...counted(1), ":path": `/?item=${item}` }),
  ],
])("a batch of 150 writes %s", (_, received, headersOf) => {
  /** The items that the sidecar answered. */
  function refusedItems(isDead: (item: number) => boolean) {
    const sidecar = traced().overdraw(headersOf(-1));
    sidecar.call("db", OK, headersOf(-2));
    const request = sidecar.receive(received);
    return times(150, (item) => item).filter((item) => {
      sidecar.proxy.advance(1);
      return request.call("db", isDead(item) ? UNRETRIED : OK, headersOf(item)).absorbed;
    });
  }

  it("has none refused while fewer than 8 in a row fail", () => {
    expect(refusedItems((item) => item % 8 !== 7)).toEqual([]);
  });

  it.each([8, 60])("loses at most 10 when the first %i fail", (dead) => {
    const refused = refusedItems((item) => item < dead);
    expect(refused).not.toEqual([]);
    expect(refused.length).toBeLessThanOrEqual(10);
  });
});

describe("a batch of 150 writes, each with an idempotency key and its request's counter, loses at most 10", () => {
  const trace = { traceparent: traceparent(7) };
  const write = (item: number) => ({ ...trace, ...keyed(`item-${item}`), ...counted(1) });

  function expectFewRefused(send: (item: number, outcome: Outcome) => Exchange) {
    const refused = times(150, (item) => send(item, item < 60 ? UNRETRIED : OK).absorbed).filter(Boolean);
    expect(refused.length).toBeGreaterThan(0);
    expect(refused.length).toBeLessThanOrEqual(10);
  }

  it("where requests share its trace id", () => {
    const sidecar = traced().overdraw(write(-1));
    const [request] = times(2, () => sidecar.receive({ ...trace, ...counted(1) }));
    expectFewRefused((item, outcome) => request!.call("db", outcome, write(item)));
  });

  it("at the service's own sidecar, from a caller without the filter", () => {
    const sidecar = traced();
    expectFewRefused((item, outcome) => {
      const request = sidecar.receive({ ...write(item), [CALLER]: undefined });
      return request.absorbed ? request : request.respond(outcome);
    });
  });
});

it("a poll that keeps failing gets one call in 11 through, however empty the bucket", () => {
  const sidecar = traced().takeDown();
  const request = sidecar.receive();
  const isSent = () => (sidecar.proxy.advance(10), !request.call("db", UNRETRIED).absorbed);
  const sent = times(34, (index) => index).filter(isSent);
  expect(sent).toEqual([0, 11, 22, 33]);
});

it.each([0, 1])(
  "of two gRPC calls to one method, one is retried though the other met a dead shard (%i)",
  (dead) => {
    const sidecar = traced().overdraw({ ...GRPC, ":path": "/shop.Cart/Add?other" });
    const request = sidecar.receive();
    const calls = times(2, () => request.begin("db", GRPC));
    sidecar.proxy.advance(1);
    calls.forEach((call, index) => call.respond(grpcStatus(14, index === dead ? UNCLAIMED : UNRETRIED)));
    expect(request.call("db", OK, { ...GRPC, "grpc-previous-rpc-attempts": "1" }).absorbed).toBe(false);
  },
);

it("jobs that look alike, and that a rate limiter paces with Retry-After, are all sent", () => {
  const sidecar = new Sidecar();
  const limited = { status: 429, headers: { "retry-after": "1" } };
  const calls = times(200, () => sidecar.callFor(50, limited, { ...POST, ":path": "/jobs", ...counted(1) }));
  expect(calls.filter((call) => call.absorbed)).toEqual([]);
});

describe("buckstop-retried", () => {
  const isMarked = (call: Exchange) => RETRIED in call.forwarded;

  it("goes on a repeat, but not on one that the callee invited", () => {
    const sidecar = traced();
    const request = sidecar.receive();
    const marks = [1, 1000, 0].map((pauseMs) => {
      const call = request.call("db", waitFor("retry-after", "1"));
      sidecar.proxy.advance(pauseMs);
      return isMarked(call);
    });
    expect(marks).toEqual([false, true, false]);
  });

  describe.each(SETUPS)("$setup", ({ create }) => {
    it.each<[Headers, boolean]>([
      [{}, false],
      [{ [RETRIED]: "1" }, true],
      [{ "x-envoy-attempt-count": "1" }, false],
      [{ "x-envoy-attempt-count": "2" }, true],
      [{ "grpc-previous-rpc-attempts": "1" }, true],
      [counted(0), false],
      [{ "amz-sdk-request": "attempt=2; max=3" }, true],
    ])("goes on the calls of a request with %j: %s", (headers, expected) => {
      const request = create().receive({ ...headers, [CALLER]: undefined });
      expect(isMarked(request.begin("db"))).toBe(expected);
      expect(isMarked(request.respond(200).begin("db")), "after the request closed").toBe(expected);
    });
  });

  it.each([
    [undefined, "PassthroughCluster"],
    [undefined, "AllowAnyDynamicDNSCluster"],
    [undefined, "outbound|443|v2|api.example.com"],
    [["*.example.com"], "outbound|443||api.example.com"],
    [["outbound|443|*"], "outbound|443||api.example.com"],
  ])(
    "and the other marks are kept from outside hosts, even if the app copies them: %j, %s",
    (external, cluster) => {
      const request = traced({ external }).receive({ [RETRIED]: "1" });
      request.call(cluster, UNVETOED);
      const { forwarded } = request.begin(cluster, { [RETRIED]: "1", [LIFT]: "1", ...ASKS });
      expect(Object.keys(forwarded).filter((name) => name.startsWith("buckstop"))).toEqual([]);
    },
  );

  it("is not sent when nothing would be limited by it", () => {
    const request = traced({ retryBucket: false, timeoutGuard: false }).receive({
      "x-envoy-attempt-count": "2",
    });
    expect(isMarked(request.begin("db"))).toBe(false);
  });
});
