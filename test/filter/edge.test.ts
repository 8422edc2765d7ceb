import { describe, expect, it } from "vitest";
import {
  EXHAUSTED,
  OK,
  type Outcome,
  REFUSED,
  RETRIED,
  Sidecar,
  TIMED_OUT,
  times,
  UNCLAIMED,
  UNRETRIED,
  VETO,
} from "./sidecar.ts";

const gateway = (config: object = {}) => new Sidecar(config, { gateway: true });

describe.each([
  ["enforce", {}],
  ["observe", { mode: "observe" }],
  ["an exempt path", { exempt: [{ path: "/" }] }],
  ["ownership off", { ownership: false }],
])("the edge role, under %s,", (_, config) => {
  it("drops our marks from an outsider's request", () => {
    const sent = (baggage: string) => gateway(config).begin("shop", { baggage, [RETRIED]: "1" }).forwarded;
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
    ["budget", { retryBudget: { percent: 0 } }, EXHAUSTED, 10],
    ["timeout_guard", {}, TIMED_OUT, 9],
  ])("applies the %s", (mechanism, config, outcome, denied) => {
    const sidecar = gateway(config);
    expect(times(20, () => sidecar.call("shop", outcome)).filter((call) => call.denied)).toHaveLength(denied);
    expect(sidecar.removed()).toEqual({ [mechanism]: denied });
  });

  it("does not let an outsider's buckstop-retried trip the guard", () => {
    const sidecar = gateway();
    sidecar.call("shop", TIMED_OUT);
    expect(sidecar.begin("shop", { [RETRIED]: "1" }).denied).toBe(false);
  });
});
