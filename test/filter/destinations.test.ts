import { beforeAll, describe, expect, it } from "vitest";
import { EXHAUSTED, LEFT, OK, ORIGIN, RETRIED, Sidecar, TIMED_OUT, times, traceparent } from "./sidecar.ts";

it.each([
  ["inbound-vip|80|http|cart.shop.svc.cluster.local", "cart.shop.svc.cluster.local"],
  ["inbound-vip|80|http/v2|cart.shop.svc.cluster.local", "cart.shop.svc.cluster.local"],
  ["httproute/shop/cart/rule/0", "cart.shop"],
  ["grpcroute/shop/cart/rule/2", "cart.shop.rule-2"],
  ["httproute/odd", "httproute_odd"],
])("the cluster %s is the dependency %s", (cluster, name) => {
  const sidecar = new Sidecar();
  sidecar.call(cluster, OK);
  expect(sidecar.metrics.sumBy("buckstop_calls_total", "dependency")).toEqual({ [name]: 1 });
});

describe("after one host has hung", () => {
  const CART = "outbound|80||cart.shop.svc.cluster.local";
  const EGRESS = "outbound|80||egress.istio-system.svc.cluster.local";

  it.each([
    ["another spelling of it is denied", CART, "cart", CART, "cart.shop:80", true],
    ["one of its addresses is denied", CART, "cart", CART, "10.0.0.7", true],
    ["another subset is not", CART, "cart", CART.replace("||", "|v2|"), "cart", false],
    ["another host behind the same gateway is not", EGRESS, "a.example", EGRESS, "b.example", false],
  ])("%s", (_, cluster, host, otherCluster, otherHost, isDenied) => {
    const sidecar = new Sidecar();
    times(20, () => sidecar.call(cluster, TIMED_OUT, { ":authority": host }));
    expect(sidecar.begin(otherCluster, { ":authority": otherHost }).denied).toBe(isDenied);
  });
});

it.each([
  [{}, "shop.front.0", "GET /users/{more}"],
  [{}, "httproute/shop/front/rule/0/match/0/*", "GET /users/{more}"],
  [{ nameByPath: true }, "shop.front.0", "GET /users/ann"],
  [{}, "checkout.v2", "checkout.v2"],
  [{ nameByPath: false }, "shop.front.0", "shop.front.0"],
  [{ nameByPath: false }, "default", "other"],
])("with %j, a request on the route %s has the endpoint %s", (config, name, endpoint) => {
  const sidecar = new Sidecar(config);
  sidecar.receive({ ":path": "/users/ann" }, { name }).respond(503);
  expect(sidecar.metrics.sumBy("buckstop_verdicts_total", "endpoint")).toEqual({ [endpoint]: 1 });
});

it("learns who serves a Service from its own inbound cluster, and from an owner's origin", () => {
  const sidecar = new Sidecar();
  sidecar.receive({}, { service: "prod-cart.shop.svc.cluster.local" });
  const from = (origin: string) => ({ ...EXHAUSTED, headers: { [ORIGIN]: origin } });
  sidecar.call("prod-db", from('owner="db", reason=own, hops=0, layers=0'));
  sidecar.call("pay", from('owner="bank", reason=passed, hops=1, layers=1'));
  expect(
    sidecar.metrics.select("buckstop_served_by").map(({ labels }) => [labels.dependency, labels.owner]),
  ).toEqual([
    ["prod-cart.shop.svc.cluster.local", "cart"],
    ["prod-db", "db"],
  ]);
});

it("forgets a closed request after 30 s, though its room is not needed", () => {
  const sidecar = new Sidecar();
  const request = sidecar.serve({}, LEFT, { [RETRIED]: "1", traceparent: traceparent(1) });
  const isRemembered = (pause: number) => {
    sidecar.proxy.advance(pause);
    return RETRIED in request.begin("db").forwarded;
  };
  expect([isRemembered(29_000), isRemembered(2000)]).toEqual([true, false]);
});

describe("among 2,000 destinations", () => {
  const sidecar = new Sidecar();
  const clusters = times(2000, (index) => `outbound|80||s${index}.shop.svc.cluster.local`);
  const full = () => sidecar.metrics.sumBy("buckstop_table_full_total", "kind");
  beforeAll(() => clusters.forEach((cluster) => sidecar.call(cluster, OK)));

  it("each has a name and a bucket of its own", () => {
    expect(Object.keys(sidecar.metrics.sumBy("buckstop_calls_total", "dependency"))).toHaveLength(2000);
    expect([0, 289, 1999].map((index) => sidecar.allowed(30, EXHAUSTED, clusters[index]))).toEqual([
      13, 13, 13,
    ]);
    expect(full()).toEqual({});
  });

  it("those past the table of names are `other`, which is counted, and still have their own buckets", () => {
    times(100, (index) => sidecar.call(`late-${index}`, OK));
    expect(sidecar.metrics.sum("buckstop_calls_total", { dependency: "other" })).toBe(2100 - 2047);
    expect(Object.keys(full())).toEqual(["dependencies"]);
    expect(["late-98", "late-99"].map((cluster) => sidecar.allowed(30, EXHAUSTED, cluster))).toEqual([
      13, 13,
    ]);
  });
});
