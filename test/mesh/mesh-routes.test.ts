import { describe, expect, test } from "vitest";
import { multipliesOn, NO_RETRIES, retriesTimeouts } from "../../src/mesh/retry-policy.ts";
import { object } from "../check/samples.ts";
import { CAUSES, resolved, retriesStatus, routesOf } from "./support.ts";

const ISTIO_DEFAULT_POLICY = { retries: 2, retryOn: CAUSES };
const route = [{ destination: { host: "cart" } }];
const service = (http: object[], spec = {}, name = "cart") =>
  object("VirtualService", name, { spec: { hosts: ["cart"], http, ...spec } });

test.each([
  [undefined, ISTIO_DEFAULT_POLICY],
  [{ attempts: 3 }, { ...ISTIO_DEFAULT_POLICY, retries: 3 }],
  [{ attempts: 0, retryOn: "5xx" }, NO_RETRIES],
  [{ retryOn: "5xx" }, NO_RETRIES],
  [
    { attempts: 1, retryOn: 503 },
    { retries: 1, retryOn: ["503"] },
  ],
  [
    { attempts: 2, retryOn: "reset, 5xx", perTryTimeout: "1s" },
    { retries: 2, retryOn: ["reset", "5xx"], perTryTimeout: "1s" },
  ],
])("retries: %j", (retries, policy) => {
  expect(routesOf(service([{ route, retries }])).routes[0]?.policy).toEqual(policy);
});

test("Istio's default policy multiplies on gRPC alone", () => {
  expect(routesOf().fallbacks.map(({ policy }) => multipliesOn(policy))).toEqual([["grpc"]]);
});

test.each([
  object("ConfigMap", "istio-1-31", { data: { mesh: "defaultHttpRetryPolicy: { attempts: 4 }" } }),
  object("IstioOperator", "mesh", { spec: { meshConfig: { defaultHttpRetryPolicy: { attempts: 4 } } } }),
])("the mesh default stands in for a route's policy (%#)", (mesh) => {
  const { routes, fallbacks } = routesOf(service([{ route }]), mesh);
  expect([...routes, ...fallbacks]).toMatchObject(
    Array(2).fill({ from: "mesh default", policy: { retries: 4 } }),
  );
});

test("a delegate's routes inherit the policy of the route that names it", () => {
  const root = service([{ delegate: { name: "inner" }, retries: { attempts: 5 } }]);
  const inner = service(
    [{ match: [{ uri: { prefix: "/a" } }], route, retries: { attempts: 1 } }, { route }],
    { hosts: [] },
    "inner",
  );
  expect(routesOf(root, inner).routes.map(({ policy }) => policy.retries)).toEqual([1, 5]);
});

test("an HTTPRoute's retry adds its codes to Istio's conditions", () => {
  const rules = [{ backendRefs: [{ name: "cart" }], retry: { codes: [500] } }];
  const routes = routesOf(
    object("HTTPRoute", "cart", { spec: { parentRefs: [{ kind: "Service", name: "cart" }], rules } }),
  );
  expect(routes.routes).toMatchObject([
    { policy: { retries: 2, retryOn: [...ISTIO_DEFAULT_POLICY.retryOn, "500"] } },
  ]);
});

test("a call gets the policies of the routes to its service that apply in its caller", () => {
  const documents = [
    service([{ route, retries: { attempts: 3 } }]),
    service([{ route, retries: { attempts: 5 } }], { hosts: ["*"], gateways: ["ingress"] }, "public"),
  ];
  const retries = (host: string, proxy?: "gateway") =>
    resolved(documents, { host, protocol: "grpc", caller: { name: "web", proxy } }).retries;
  for (const name of ["cart", "cart.shop", "cart.shop.svc.cluster.local"]) expect(retries(name)).toBe(3);
  for (const name of ["cart.other", "car", "stock"]) expect(retries(name)).toBe(2);
  expect(retries("cart", "gateway")).toBe(5);
});

describe("a route's host", () => {
  const takes = (host: string, called: string) =>
    resolved(
      [
        service([{ route: [{ destination: { host } }], retries: { attempts: 1, retryOn: "5xx" } }], {
          hosts: [host],
        }),
      ],
      { host: called },
    ).retries > 0;

  test.each([
    ["cart", "Cart.shop.svc.cluster.local."],
    ["cart.shop.svc.corp.example", "cart.shop:8080"],
    ["cart.shop.svc", "cart"],
    ["*.shop.svc.cluster.local", "cart.shop"],
    ["*.local", "cart"],
    ["*.tax.example", "eu.tax.example"],
    ["eu.tax.example", "eu.tax.example:443"],
  ])("%s takes calls to %s", (host, called) => expect(takes(host, called)).toBe(true));

  test.each([
    ["eu.tax.example", "eu"],
    ["eu.tax.example", "eu.tax"],
    ["stripe.com", "stripe"],
    ["stripe", "stripe.com"],
    ["cart", "cart.shop.example.com"],
    ["cart.shop.svc", "cart.other"],
    ["*.shop.svc.cluster.local", "cart.other"],
  ])("%s takes none to %s", (host, called) => expect(takes(host, called)).toBe(false));
});

describe("Istio's default", () => {
  const workload = (name: string, container: object, metadata = {}) =>
    object("Deployment", name, { spec: { template: { spec: { containers: [container] } } } }, metadata);
  const istiod = (image: string, env: object[] = [], metadata = {}) =>
    workload("istiod", { name: "discovery", image, env }, metadata);
  const proxy = (tag: string) => workload("gateway", { image: `example.com:5000/istio/proxyv2:${tag}` });
  const operator = (spec: object) => object("IstioOperator", "mesh", { spec });
  const back = [{ name: "EXCLUDE_UNSAFE_503_FROM_DEFAULT_RETRY", value: "false" }];

  test.each([
    ["istiod 1.23", true, [istiod("istio/pilot:1.23.6-distroless@sha256:00")]],
    ["istiod 1.9", true, [istiod("istio/pilot:1.9.0")]],
    ["istiod 1.24", false, [istiod("istio/pilot:1.24.0")]],
    ["a vendor's istiod", true, [istiod("example.com/mesh/istio-pilot-rhel9:v1.20.1")]],
    [
      "a label",
      true,
      [istiod("istio/pilot@sha256:00", [], { labels: { "app.kubernetes.io/version": "1.22.1" } })],
    ],
    ["an operator", true, [operator({ values: { global: { tag: "1.21.2" } } })]],
    ["the Sail operator", true, [object("Istio", "default", { spec: { version: "v1.23.2" } })]],
    ["old proxies", true, [proxy("1.22.0")]],
    ["old proxies beside new ones", false, [proxy("1.22.0"), proxy("1.24.0")]],
    ["old proxies under a new istiod", false, [proxy("1.23.0"), istiod("istio/pilot:1.24.0")]],
    ["1.25 switched back", true, [istiod("istio/pilot:1.25.0", back)]],
    ["1.27, which has no switch", false, [istiod("istio/pilot:1.27.0", back)]],
    [
      "a compatibility version",
      true,
      [operator({ tag: "1.24.1", values: { compatibilityVersion: "1.23" } })],
    ],
    ["someone's autopilot", false, [workload("drone", { name: "app", image: "example.com/pilot:1.2.0" })]],
  ])("under %s retries 503: %s", (_, expected, documents) => {
    const routes = routesOf(...documents, service([{ route, retries: { attempts: 1 } }]));
    const policies = [...routes.routes, ...routes.fallbacks];
    expect(policies.map(({ policy }) => retriesStatus(policy, 503))).toEqual([expected, expected]);
  });

  test("differs by revision during an upgrade, but a route's own conditions do not", () => {
    const revision = (name: string, tag: string) =>
      istiod(`istio/pilot:${tag}`, [{ name: "REVISION", value: name }]);
    const own = service([{ route, retries: { attempts: 1, retryOn: "5xx" } }]);
    const { routes, fallbacks } = routesOf(revision("old", "1.23.0"), revision("new", "1.24.0"), own);
    expect(fallbacks.map(({ policy, revisions }) => [revisions, multipliesOn(policy)])).toEqual([
      [["old"], ["http", "grpc"]],
      [["new"], ["grpc"]],
    ]);
    expect(routes.map(({ revisions }) => revisions)).toEqual([undefined]);
  });

  test("yields to the shared mesh config that istiod names", () => {
    const { fallbacks } = routesOf(
      istiod("istio/pilot:1.28.0", [{ name: "SHARED_MESH_CONFIG", value: "istio-common" }]),
      object("ConfigMap", "istio", { data: { mesh: "trustDomain: shop" } }),
      object("ConfigMap", "istio-common", { data: { mesh: "defaultHttpRetryPolicy: { attempts: 6 }" } }),
    );
    expect(fallbacks).toMatchObject([{ from: "mesh default", policy: { retries: 6 } }]);
  });
});

test.each([
  [{ retryOn: "reset", perTryTimeout: "1s" }, true],
  [{ retryOn: "gateway-error", perTryTimeout: "0.5s" }, true],
  [{ retryOn: "reset", perTryTimeout: "0s" }, false],
  [{ retryOn: "reset" }, false],
  [{ retryOn: "reset-before-request,503", perTryTimeout: "1s" }, false],
  [{ perTryTimeout: "1s" }, false],
  [{ retryOn: "reset", perTryTimeout: "90s" }, false],
])("%j retries timeouts: %s", (retries, expected) => {
  const { routes } = routesOf(service([{ route, timeout: "1m30s", retries: { attempts: 1, ...retries } }]));
  expect(routes.map(({ policy }) => retriesTimeouts(policy))).toEqual([expected]);
});

test.each([
  ["delegate is not among", service([{ delegate: { name: "inner" } }])],
  ["nothing here delegates", service([{ route }], { hosts: [] })],
  ["placeholder", service([{ route, retries: { attempts: "${RETRIES}" } }])],
  ["placeholder", service([{ route, retries: { attempts: "__RETRIES__" } }])],
  [
    "for each request",
    service([{ route, headers: { request: { set: { "x-envoy-max-retries": "%REQ(a)%" } } } }]),
  ],
])("a route whose policy cannot be told is given none: %s", (reason, document) => {
  expect(routesOf(document)).toMatchObject({
    routes: [],
    unknown: [{ reason: expect.stringContaining(reason) }],
  });
});

test("another project's kind of the same name is no route of Istio's", () => {
  expect(
    routesOf(service([{ route }]).replace("apiVersion: v1", "apiVersion: mesh.example/v1")).routes,
  ).toEqual([]);
});

test("a route behind a catch-all is not listed, unless that holds only for some callers", () => {
  const behind = (match?: object[]) =>
    routesOf(
      service([
        { match, route },
        { name: "late", route },
      ]),
    );
  for (const match of [undefined, [{ uri: { prefix: "/" } }], [{ uri: { regex: ".*" } }]])
    expect(behind(match)).toMatchObject({ routes: [{ name: "http[0]" }], unreached: [{ name: "late" }] });
  expect(behind([{ sourceNamespace: "batch" }]).routes).toHaveLength(2);
});
