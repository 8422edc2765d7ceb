import { describe, expect, it } from "vitest";
import type { Route } from "../../src/host/index.ts";
import { SCALE, TIMEOUT_MS } from "./robustness/property.ts";
import { CALLER, EXHAUSTED, GRPC, type Headers, OK, Sidecar, times, traced } from "./sidecar.ts";

function endpointOf(headers: Headers, route: Route = {}, config: object = {}): string {
  const sidecar = new Sidecar(config, { workers: 1 });
  sidecar.receive(headers, route).respond(503);
  return Object.keys(sidecar.metrics.sumBy("buckstop_verdicts_total", "endpoint")).join();
}

describe("an endpoint", () => {
  it.each([
    ["/", "/"],
    ["/checkout?user=ann", "/checkout"],
    ["/api/v1/orders", "/api/v1/orders"],
    ["/orders/81", "/orders/{id}"],
    ["/users/81/orders/7", "/users/{id}/{more}"],
    ["/patients/jane-doe/results", "/patients/{more}"],
    ["/reset/kqzvhwmxtrplnsyd", "/reset/{more}"],
    ["/api/v2/users/ann", "/api/v2/users/{more}"],
    ["/v1/jobs/81:ann", "/v1/jobs/{id}"],
    ["//users//ann", "/users/{more}"],
  ])("at %s shows no more than %s", (path, label) =>
    expect(endpointOf({ ":path": path })).toBe(`GET ${label}`),
  );

  it.each([
    ["/", "/"],
    ["/orders?page=2#top", "/orders"],
    ["/users/81/orders/7", "/users/{id}/orders/{id}"],
    ["/orders/7f3c1d52-9b0e-4c11-8a44-5d2f6e7b901a", "/orders/{id}"],
    ["/orders/7F3C1D52-9B0E-4C11-8A44-5D2F6E7B901A", "/orders/{id}"],
    ["/commits/9fceb02", "/commits/{id}"],
    ["/blobs/da39a3ee5e6b4b0d3255bfef95601890afd80709", "/blobs/{id}"],
    ["/events/01ARZ3NDEKTSV4RRFFQ69G5FAV", "/events/{id}"],
    ["/customers/cus_NffrFeUfNV2Hib", "/customers/{id}"],
    ["/users/ann@example.com", "/users/{id}"],
    ["/hosts/192.0.2.7", "/hosts/{id}"],
    ["/reports/2026-03-14", "/reports/{id}"],
    ["/search/caf%C3%A9", "/search/{id}"],
    ["/v1/jobs/81:cancel", "/v1/jobs/{id}:cancel"],
    ["/api/v2/oauth2/s3/getUserProfile", "/api/v2/oauth2/s3/getUserProfile"],
    ["/apis/v1beta1/shipping-addresses/feed", "/apis/v1beta1/shipping-addresses/feed"],
    ["/a;.;reason=.=forged;.;", "/{id}"],
  ])("at %s is %s, with `nameByPath: true`", (path, folded) =>
    expect(endpointOf({ ":path": path }, {}, { nameByPath: true })).toBe(`GET ${folded}`),
  );

  it("comes from a template, else the gRPC method, else the route's name, else method and path", () => {
    const route = { name: "checkout" };
    expect(endpointOf(GRPC, route, { endpoints: ["/shop.Cart/*"] })).toBe("/shop.Cart/*");
    expect(endpointOf(GRPC, route)).toBe("shop.Cart/Add");
    expect(endpointOf({}, route)).toBe("checkout");
    for (const name of ["default", "allow_any"])
      expect(endpointOf({ ":method": "PUT" }, { name })).toBe("PUT /");
  });

  it.each([
    ["GET", "/users/ann/orders?all", "GET /users/{name}/orders"],
    ["PUT", "/users/ann/orders", "/users/*/orders"],
    ["GET", "/users/ann/bob/orders", "GET /users/{more}"],
    ["GET", "/users/ann/orders/new", "GET /users/{more}"],
    ["GET", "/static/css/site.css", "/static/**"],
    ["GET", "/statics/a", "GET /statics/{more}"],
  ])("of %s %s, given templates, is %s", (method, path, name) => {
    const templates = ["GET /users/{name}/orders", "/users/*/orders", "/static/**"];
    expect(endpointOf({ ":method": method, ":path": path }, {}, { endpoints: templates })).toBe(name);
  });
});

describe("a dependency", () => {
  it.each([
    ["db", "ignored", "db"],
    ["outbound|80||cart.shop.svc.cluster.local", "cart", "cart.shop.svc.cluster.local"],
    ["outbound|9090|v2|cart.shop.svc.cluster.local", "cart", "cart.shop.svc.cluster.local"],
    ["PassthroughCluster", "API.example.com:443", "api.example.com"],
    [undefined, "api.example.com", "api.example.com"],
  ])("in the cluster %s, at %s, is %s", (cluster, authority, name) => {
    const sidecar = new Sidecar();
    sidecar.call({ cluster }, OK, { ":authority": authority });
    expect(sidecar.metrics.sumBy("buckstop_calls_total", "dependency")).toEqual({ [name]: 1 });
  });
});

/** Distinct, and with nothing in it to fold. */
const word = (index: number) =>
  index.toString(20).replace(/./g, (digit) => "ghijklmnopqrstuvwxyz"[parseInt(digit, 20)]!);

/** The million is for `npm run fuzz`. */
const CRAWLED = SCALE > 1 ? 1_000_000 : 4000;

let users = 0;

describe.each<{
  what: string;
  label: string;
  gateway?: boolean;
  visit: (sidecar: Sidecar, name: string) => unknown;
}>([
  {
    what: "paths",
    label: "endpoint",
    visit: (sidecar, name) => sidecar.serve({ db: EXHAUSTED }, 503, { ":path": `/${name}` }),
  },
  {
    what: "paths at a gateway",
    label: "endpoint",
    gateway: true,
    visit: (sidecar, name) =>
      sidecar.call("db", EXHAUSTED, { ":path": `/${name}`, cookie: `user=${++users}` }),
  },
  {
    what: "authorities",
    label: "dependency",
    visit: (sidecar, name) => sidecar.call("PassthroughCluster", EXHAUSTED, { ":authority": name }),
  },
])("a crawler of distinct $what", ({ label, gateway, visit }) => {
  it(
    "adds no metric, needs little memory, pushes out no name, and leaves room for real names",
    { timeout: TIMEOUT_MS },
    () => {
      const sidecar = traced({ retryBudget: { percent: 10 } }, { gateway, workers: 2 });
      const { metrics, workers } = sidecar;
      const series = () => metrics.select().filter(({ name }) => name !== "buckstop_table_full_total").length;
      const crawl = (from: number, to: number) => {
        for (let index = from; index < to; index++) visit(sidecar, word(index));
      };
      const counted = (name: string) =>
        metrics
          .select()
          .reduce((sum, { labels, value }) => sum + (labels[label]?.endsWith(name) ? value : 0), 0);
      visit(sidecar, "regular");

      crawl(0, 1000);
      const early = series();
      crawl(1000, CRAWLED);
      expect(series()).toBe(early);
      for (const { inbound } of workers) expect(inbound.vm.memory.size).toBeLessThanOrEqual(2 * 2 ** 20);
      expect(counted("other")).toBeGreaterThan(CRAWLED / 2);

      const before = counted("regular");
      visit(sidecar, "regular");
      expect(counted("regular")).toBeGreaterThan(before);

      times(40, (index) => {
        visit(sidecar, "newcomer");
        crawl(CRAWLED + 10 * index, CRAWLED + 10 * index + 10);
      });
      expect(counted("newcomer")).toBeGreaterThan(0);
    },
  );
});

it("a crawler does not make the sidecar forget an edge, nor keep a configured endpoint out", () => {
  const sidecar = traced({ endpoints: ["/checkout"] });
  const home = { ":path": "/home" };
  sidecar.learnOptional("ads", home);
  times(2000, (index) => sidecar.serve({ ads: EXHAUSTED }, 503, { ":path": `/${word(index)}` }));
  expect(sidecar.serve({ ads: EXHAUSTED }, 503, home).reason).toBe("coincidence");
  sidecar.serve({}, 503, { ":path": "/checkout" });
  expect(sidecar.metrics.sum("buckstop_verdicts_total", { endpoint: "/checkout" })).toBe(1);
});

it("a host that can get no place costs no read of the table of names", () => {
  const sidecar = new Sidecar({}, { workers: 1 });
  const call = (host: string) => sidecar.call("PassthroughCluster", OK, { ":authority": host });
  const readsOfNames = (host: string) => {
    let reads = 0;
    sidecar.proxy.beforeHostCall = ({ key }) => void (reads += Number(key?.startsWith("buckstop1N") ?? 0));
    call(host);
    return reads;
  };
  expect(readsOfNames("early")).toBeGreaterThan(0);
  times(300, (index) => times(12, () => call(word(index))));
  expect(readsOfNames("late")).toBe(0);
});

it("hosts without a place are each external or exempt as the config says", () => {
  const sidecar = new Sidecar({ external: ["out*"], exempt: [{ dependency: "*free" }] });
  times(100, (index) => sidecar.call("PassthroughCluster", EXHAUSTED, { ":authority": word(index) }));
  const counted = () => sidecar.metrics.sum("buckstop_calls_total", { dependency: "other" });
  const treatment = (host: string) => {
    const before = counted();
    const { forwarded } = sidecar.call("PassthroughCluster", EXHAUSTED, {
      ":authority": host,
      "x-forwarded-for": "192.0.2.7",
    });
    return { isExternal: !(CALLER in forwarded), isExempt: counted() === before };
  };
  expect(["inside", "inside-free", "out", "out-free"].map(treatment)).toEqual([
    { isExternal: false, isExempt: false },
    { isExternal: false, isExempt: true },
    { isExternal: true, isExempt: false },
    { isExternal: true, isExempt: true },
  ]);
});
