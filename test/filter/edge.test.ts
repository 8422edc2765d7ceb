import { describe, expect, it } from "vitest";
import type { Route } from "../../src/host/index.ts";
import {
  ABSORBED,
  ASKS,
  EXHAUSTED,
  type Headers,
  LEFT,
  LIFT,
  OK,
  type Outcome,
  POST,
  RECOVERED,
  REFUSED,
  RETRIED,
  Sidecar,
  TIMED_OUT,
  times,
  traceparent,
  UNCLAIMED,
  UNRETRIED,
  VETO,
} from "./sidecar.ts";

const gateway = (config: object = {}) => new Sidecar(config, { gateway: true });
const from = (client: number): Route => ({ cluster: "shop", source: `192.0.2.${client}:50000` });

describe.each([
  ["enforce", {}],
  ["observe", { mode: "observe" }],
  ["an exempt path", { exempt: [{ path: "/" }] }],
  ["ownership off", { ownership: false }],
])("the edge role, under %s,", (_, config) => {
  it("drops our marks from an outsider's request", () => {
    const sent = (baggage: string) =>
      gateway({ ...config, sendToken: true }).begin("shop", { baggage, [RETRIED]: "1", [LIFT]: "1", ...ASKS })
        .forwarded;
    expect(sent("a=1,buckstop=forged").baggage).toBe("a=1");
    expect(Object.keys(sent("buckstop=forged")).filter((name) => !name.startsWith(":"))).toEqual([]);
  });

  it("hides our marks in headers and trailers", () => {
    const marks = { ...UNCLAIMED.headers, "buckstop-absorbed": "true" };
    const respond = (outcome: Outcome) => gateway(config).call("shop", outcome);
    expect(respond({ status: 503, headers: marks }).headers).toEqual({ ":status": "503" });
    expect(respond({ status: 200, headers: marks }).headers).toEqual({ ":status": "200" });
    expect(respond({ status: 200, trailers: { "grpc-status": "14", ...marks } }).trailers).toEqual({
      "grpc-status": "14",
    });
  });
});

describe("the edge role", () => {
  it("passes a real rate limiter's header", () => {
    expect(gateway().call("shop", { status: 429, headers: { [VETO]: "true" } }).headers[VETO]).toBe("true");
  });

  it.each([
    [UNCLAIMED, { owner: "disk", hops: "2", layers: "1" }],
    [
      { ...UNCLAIMED, attempts: 2 },
      { owner: "disk", hops: "2", layers: "2" },
    ],
    [UNRETRIED, { owner: "shop", hops: "1", layers: "0" }],
    [REFUSED, { owner: "shop", hops: "1", layers: "1" }],
  ])("counts a root error: case %# is $1", (outcome, labels) => {
    const sidecar = gateway();
    for (const each of [OK, outcome])
      sidecar.call("outbound|80||shop.web.svc.cluster.local", each, { ":path": "/orders/7" });
    expect(sidecar.metrics.select("buckstop_root_errors_total")).toMatchObject([
      { value: 1, labels: { endpoint: "GET /orders/{id}", mode: "enforce", ...labels } },
    ]);
    expect(sidecar.metrics.sum("buckstop_requests_total")).toBe(2);
    expect(sidecar.metrics.sum("buckstop_links_total")).toBe(0);
  });

  it.each([
    ["bucket", {}, EXHAUSTED],
    ["budget", { retryBucket: false, retryBudget: { percent: 0 } }, EXHAUSTED],
    ["timeout_guard", { retryBucket: false }, TIMED_OUT],
  ])("applies the %s", (mechanism, config, outcome) => {
    const sidecar = gateway(config);
    const denied = times(30, (client) => sidecar.call(from(client), outcome)).filter(
      (call) => call.denied,
    ).length;
    expect(denied).toBeGreaterThanOrEqual(18);
    expect(sidecar.removed()).toEqual({ [mechanism]: denied });
  });
});

describe("end clients", () => {
  const CART = { ":path": "/cart" };

  /** 100 clients each try five times. */
  function outage(sidecar: Sidecar, headers: Headers = {}) {
    return times(100, (client) =>
      times(5, (attempt) => {
        // A browser starts a trace for each try.
        const sent = { ...CART, ...headers, traceparent: traceparent(5 * client + attempt + 1) };
        return sidecar.call(from(client), UNRETRIED, sent);
      }),
    );
  }

  it.each([{}, POST])("that try five times get every first try through, and few others: %j", (headers) => {
    const sidecar = gateway();
    const tries = outage(sidecar, headers);
    const sent = tries.flat().filter((call) => !call.absorbed).length;
    expect(tries.filter(([first]) => first!.absorbed)).toEqual([]);
    expect(sent).toBeLessThanOrEqual(130);
    expect(sidecar.metrics.sum("buckstop_root_errors_total")).toBe(sent);
  });

  it.each<[string, Route, Headers, boolean]>([
    ["the same client on a new connection", { source: "192.0.2.99:50001" }, {}, true],
    ["another address", { source: "192.0.2.200:50000" }, {}, false],
    ["another cookie", {}, { cookie: "session=2" }, false],
    ["another authorization", {}, { authorization: "Bearer 2" }, false],
    ["another URL", {}, { ":path": "/cart?page=2" }, false],
    [
      "a new client that says it is retrying",
      { source: "[2001:db8::1]:1" },
      { [RETRIED]: "1", "x-stainless-retry-count": "1" },
      false,
    ],
  ])("are told apart: a call from %s is refused: $3", (_, route, headers, isRefused) => {
    const sidecar = gateway();
    outage(sidecar);
    expect(sidecar.begin({ ...from(99), ...route }, { ...CART, ...headers }).absorbed).toBe(isRefused);
  });

  it("learn from a refusal that it is one, and no name", () => {
    const sidecar = gateway();
    outage(sidecar);
    expect(sidecar.begin(from(99), CART).headers).toEqual({ ":status": "503", [ABSORBED]: "true" });
  });

  it.each<[string, Outcome]>([
    ["fails", EXHAUSTED],
    ["times out", TIMED_OUT],
    ["cancels", { late: { ...LEFT.late, attempts: 2 } }],
  ])("keep their retries beside one that %s and repeats on purpose", (_, outcome) => {
    const sidecar = gateway();
    const spoiled = times(300, () => {
      const call = sidecar.begin(from(0), CART);
      sidecar.proxy.advance(150);
      return call.route(outcome);
    });
    expect(spoiled.filter((call) => !call.absorbed && !call.denied).length).toBeLessThan(60);
    const tries = [UNRETRIED, RECOVERED].map((end) => sidecar.call(from(1), end, CART));
    expect(tries.map((call) => [call.absorbed, call.denied])).toEqual(times(2, () => [false, false]));
  });
});
