/** What the property tests against Istio and Envoy do not draw: other controllers, patches, templates and gaps. */
import { describe, expect, test } from "vitest";
import { toYaml } from "../../src/deploy/yaml-output.ts";
import type { Call } from "../../src/mesh/call.ts";
import { Resolver } from "../../src/mesh/resolve/resolver.ts";
import { readMeshSource } from "../../src/mesh/sources.ts";
import { checked, meshConfig, object } from "../check/samples.ts";
import { resolved, sourceOf } from "./support.ts";

const istiod = (tag = "1.31.0") =>
  object("Deployment", "istiod", {
    spec: { template: { spec: { containers: [{ name: "discovery", image: `istio/pilot:${tag}` }] } } },
  });
const often = (attempts: number) => ({ attempts, retryOn: "5xx" });
const service = (attempts: number, spec = {}, metadata = {}, host = "cart.shop.svc.cluster.local") =>
  object(
    "VirtualService",
    "cart",
    {
      spec: {
        hosts: [host],
        http: [{ route: [{ destination: { host } }], retries: often(attempts) }],
        ...spec,
      },
    },
    metadata,
  );
const DEFAULT_OF_3 = meshConfig({ defaultHttpRetryPolicy: often(3) });
const foreign = (apiVersion: string, kind: string, spec: object) =>
  object(kind, "cart", { apiVersion, spec });

/** The retries where they are known, else the least and the causes. */
function answer(documents: string[], call: Partial<Call> = {}) {
  const { retries, unknown } = resolved(documents, call);
  return unknown.length === 0 ? retries : `at least ${retries}: ${unknown.map(({ cause }) => cause)}`;
}

describe("Istio's version", () => {
  test("is unknown only where it changes the answer", () => {
    const other = service(4, {}, {}, "stock");
    expect(answer([other])).toBe("at least 0: version");
    expect(answer([other], { protocol: "grpc" })).toBe(2);
    expect(answer([service(4)])).toBe(4);
  });

  test("is unknown during an upgrade, until the caller's namespace names its revision", () => {
    const planes = ["1.23.0", "1.24.0"].map((tag, index) =>
      istiod(tag).replace("name: istiod", `name: istiod\n  labels: { istio.io/rev: r${index} }`),
    );
    const caller = [
      object("Namespace", "front", {}, { labels: { "istio.io/rev": "r0" } }),
      object("Deployment", "web", { spec: { template: {} } }, { namespace: "front" }),
    ];
    expect([answer(planes), answer([...planes, ...caller])]).toEqual(["at least 0: version", 2]);
  });
});

describe("a patch", () => {
  const POLICY = { route: { retry_policy: { retry_on: "5xx" } } };
  const patch = ({
    namespace = "istio-system",
    applyTo = "HTTP_ROUTE",
    value = POLICY as object,
    operation = "MERGE",
    match = {},
    spec = {},
  }) =>
    object(
      "EnvoyFilter",
      "more",
      { spec: { configPatches: [{ applyTo, match, patch: { operation, value } }], ...spec } },
      { namespace },
    );
  const merging = (retry_policy: object) => ({ value: { route: { retry_policy } } });
  const vhost = (name: string) => ({ routeConfiguration: { vhost: { name } } });

  test.each([
    {},
    { namespace: "front" },
    { match: vhost("cart.shop.svc.cluster.local:80") },
    { namespace: "shop", match: { context: "SIDECAR_INBOUND" } },
    { spec: { workloadSelector: { labels: { tier: "a" } } } },
    merging({ num_retries: 7 }),
    { applyTo: "VIRTUAL_HOST", value: { hedge_policy: { hedge_on_per_try_timeout: true } } },
    merging({ retry_back_off: { base_interval: "1s" } }),
  ])("like %j leaves the call unknown, in check too", (changes) => {
    expect(answer([service(2), patch(changes)])).toBe("at least 2: patch");
    expect(checked(service(2), patch(changes)).routes[0]?.unknown).toMatchObject([{ cause: "patch" }]);
  });

  test.each([
    [merging({ num_retries: 1 }), 1],
    [merging({ num_retries: 0 }), 0],
    [merging({ num_retries: "${N}" }), 0],
    [merging({ retry_on: "reset", num_retries: 7 }), 0],
    [{ operation: "REMOVE", value: {} }, 0],
    [{ applyTo: "CLUSTER", value: { circuit_breakers: { thresholds: [{ max_retries: 0 }] } } }, 0],
    [{ operation: "INSERT_FIRST", value: { route: { cluster: "other" } } }, 0],
    [
      { applyTo: "HTTP_FILTER", value: { typed_config: { inline_code: 'add("x-envoy-max-retries", "5")' } } },
      0,
    ],
  ])("like %j is sure to leave only %i of 2 retries", (changes, left) => {
    // The harmless one is named alike, and must not stand for both.
    expect(answer([service(2), patch({}), patch(changes)])).toBe(`at least ${left}: patch`);
    expect(checked(service(2), patch(changes)).routes[0]?.unknown).toMatchObject([{ cause: "patch" }]);
  });

  test.each([
    { namespace: "batch" },
    { match: { context: "GATEWAY" } },
    { match: vhost("stock.shop.svc.cluster.local:80") },
    { value: { route: { idle_timeout: "1s" } } },
    { applyTo: "HTTP_FILTER", value: { typed_config: { grpc_service: { retry_policy: {} } } } },
  ])("like %j does not", (changes) => expect(answer([service(2), patch(changes)])).toBe(2));

  test("that caps concurrent retries is named on the calls to its cluster", () => {
    const value = { circuit_breakers: { thresholds: [{ retry_budget: {} }] } };
    const capped = (cluster: object) =>
      resolved([service(2), patch({ applyTo: "CLUSTER", match: { cluster }, value })]).limitedBy.length;
    expect(
      [{}, { name: "outbound|80||cart.shop.svc.cluster.local" }, { service: "stock.shop" }].map(capped),
    ).toEqual([1, 1, 0]);
  });
});

describe("another controller's object", () => {
  const canary = (name: string) =>
    foreign("flagger.app/v1beta1", "Canary", { targetRef: { name }, service: { retries: often(3) } });
  const release = (chart: string, more: object) =>
    foreign("helm.toolkit.fluxcd.io/v2", "HelmRelease", {
      chart: { spec: { chart, version: "1.31.x" } },
      install: { remediation: { retries: 3 } },
      ...more,
    });
  const values = { meshConfig: { defaultHttpRetryPolicy: often(5) } };

  test.each<[string, string | number, string[]]>([
    ["Flagger's Canary", "at least 0: operator", [istiod(), canary("cart")]],
    ["a Canary of another service", 0, [istiod(), canary("stock")]],
    ["a Canary beside the route that it made", 3, [canary("cart"), service(3)]],
    [
      "Kuma's MeshRetry",
      "at least 0: operator",
      [istiod(), foreign("kuma.io/v1alpha1", "MeshRetry", { to: [{ numRetries: 5 }] })],
    ],
    [
      "Linkerd's annotation",
      "at least 0: operator",
      [istiod(), object("Service", "cart", {}, { annotations: { "retry.linkerd.io/http": "5xx" } })],
    ],
    [
      "a pipeline with retries of its own",
      0,
      [istiod(), foreign("tekton.dev/v1", "Pipeline", { tasks: [{ retries: 2 }] })],
    ],
    ["Flux's release of istiod", 5, [release("istiod", { values })]],
    ["one with values from elsewhere", "at least 0: operator", [release("istiod", { valuesFrom: [{}] })]],
    [
      "which may lower its default",
      "at least 0: operator",
      [release("istiod", { values, valuesFrom: [{}] })],
    ],
    ["but not a route's own", "at least 2: operator", [service(2), release("istiod", { valuesFrom: [{}] })]],
    [
      "Argo CD's",
      5,
      [
        foreign("argoproj.io/v1alpha1", "Application", {
          source: { chart: "istiod", helm: { values: toYaml(values) } },
        }),
      ],
    ],
    [
      "an app's chart with retries",
      "at least 0: template",
      [istiod(), release("app", { values: { mesh: { retries: 2 } } })],
    ],
    ["a chart with none", 0, [istiod(), release("app", { values: { replicas: 2 } })]],
    [
      "a Kustomization that patches routes",
      "at least 0: patch",
      [
        service(2),
        toYaml({
          kind: "Kustomization",
          patches: [{ path: "more.yaml", target: { kind: "VirtualService" } }],
        }),
      ],
    ],
  ])("%s: %s", (_, expected, documents) => expect(answer(documents)).toBe(expected));
});

test.each<[string, string | number, string[], Partial<Call>?]>([
  ["a placeholder in a host", "at least 0: template", [istiod(), service(4, {}, {}, "${HOST}")]],
  [
    "one in the mesh's default",
    "at least 0: template",
    [istiod(), meshConfig({ defaultHttpRetryPolicy: { attempts: "${N}" } })],
  ],
  ["one for the namespace", 4, [service(4, {}, { namespace: "${NAMESPACE}" }, "cart")]],
  [
    "an Envoy's config in a ConfigMap",
    "at least 4: unreadable",
    [
      service(4),
      object("ConfigMap", "proxy", { data: { "a.yaml": "virtual_hosts: [{ retry_policy: {} }]" } }),
    ],
  ],
  ["two overlays of one route", "at least 1: conflict", [service(4), service(1)]],
  ["two copies of it", 4, [service(4), service(4)]],
  [
    "a caller of no known namespace",
    "at least 0: missing",
    [istiod(), service(4, { exportTo: ["."] })],
    { caller: { name: "web" } },
  ],
  [
    "a callee of none",
    "at least 1: missing",
    [service(4), service(1, {}, { namespace: "test" }, "cart")],
    { host: "cart" },
  ],
  ["a host outside the cluster", "at least 0: missing", [DEFAULT_OF_3], { host: "api.example.com" }],
  [
    "one that is reached over TLS",
    0,
    [
      DEFAULT_OF_3,
      object("ServiceEntry", "api", {
        spec: { hosts: ["*.example.com"], ports: [{ number: 443, protocol: "HTTPS" }] },
      }),
    ],
    { host: "api.example.com" },
  ],
  [
    "a port that is named as TCP",
    0,
    [service(4), object("Service", "cart", { spec: { ports: [{ name: "tcp-web", port: 80 }] } })],
  ],
  [
    "a version behind its service",
    4,
    [service(4, { hosts: ["cart"] }, {}, "cart-v2")],
    { host: "cart-v2.shop" },
  ],
  ["a route under another host", "at least 0: missing", [istiod(), service(4, { hosts: ["basket"] })]],
  [
    "a mesh whose sidecars retry their apps",
    "at least 4: patch",
    [istiod("1.32.0"), service(4), meshConfig({ defaultInboundHttpRetryPolicy: often(1) })],
  ],
])("%s: %s", (_, expected, documents, call) => expect(answer(documents, call)).toBe(expected));

test("a cap on concurrent retries is named", () => {
  const capped = (trafficPolicy: object) =>
    resolved([service(3), object("DestinationRule", "cart", { spec: { host: "cart", trafficPolicy } })])
      .limitedBy;
  expect(
    [{ retryBudget: {} }, { connectionPool: { http: { maxRetries: 5 } } }, { tls: {} }].map(capped),
  ).toEqual([["DestinationRule shop/cart"], ["DestinationRule shop/cart"], []]);
});

describe("in an ambient mesh", () => {
  const namespace = (name: string, labels = {}) =>
    object("Namespace", name, {}, { labels: { "istio.io/dataplane-mode": "ambient", ...labels } });
  const WAYPOINT = namespace("shop", { "istio.io/use-waypoint": "waypoint" });

  test.each<[string, string | number, string[]]>([
    ["the callee's waypoint retries", 4, [WAYPOINT, service(4)]],
    ["without a waypoint nothing does", 0, [namespace("shop"), object("Service", "cart", {}), service(4)]],
    ["a waypoint may be out of sight", "at least 0: missing", [service(4)]],
    ["a waypoint of 1.30 ignores the mesh's default", 0, [WAYPOINT, istiod("1.30.2"), DEFAULT_OF_3]],
    ["one of 1.31 takes it", 3, [WAYPOINT, istiod("1.31.0"), DEFAULT_OF_3]],
    ["one of no known version may", "at least 0: version", [WAYPOINT, DEFAULT_OF_3]],
  ])("%s: %s", (_, expected, documents) => expect(answer([namespace("front"), ...documents])).toBe(expected));
});

describe("a gateway", () => {
  const gateway = (name: string, gatewayClassName: string) =>
    object("Gateway", name, { spec: { gatewayClassName } });
  const rule = (attempts: number, path = "/") => ({
    matches: [{ path: { value: path } }],
    backendRefs: [{ name: "cart" }],
    retry: { attempts, codes: [503] },
  });
  const route = (name: string, ...rules: object[]) =>
    object("HTTPRoute", name, { spec: { parentRefs: [{ name }], rules } });
  const documents = [
    gateway("door", "istio"),
    route("door", rule(3)),
    gateway("side", "eg"),
    route("side", rule(5), rule(1, "/a")),
  ];

  test.each<[Partial<Call>, string | number]>([
    [{ caller: { name: "door-istio.shop" } }, 3],
    [{ caller: { name: "side.shop" } }, 5],
    [{ caller: { name: "side.shop", proxy: "gateway" }, cluster: "httproute/shop/side/rule/1" }, 1],
    [{ caller: { name: "proxy.shop", proxy: "gateway" } }, "at least 3: missing"],
    [{ caller: { name: "door-istio.shop" }, host: "stock.shop" }, "at least 0: missing"],
  ])("is told by its name: %j gets %s", (call, expected) => expect(answer(documents, call)).toBe(expected));

  test("with only a redirect in sight has its policy named as passed over", () => {
    const policy = foreign("gateway.envoyproxy.io/v1alpha1", "BackendTrafficPolicy", {
      targetRefs: [{ kind: "Gateway", name: "side" }],
      retry: { numRetries: 3 },
    });
    const named = (one: object) =>
      checked(gateway("side", "eg"), route("side", one), policy).passedOver.map(({ what }) => what);
    expect([{ filters: [{ type: "RequestRedirect" }] }, rule(1)].map(named)).toEqual([
      ["retries of BackendTrafficPolicy shop/cart"],
      [],
    ]);
  });
});

describe("a proxy's own config", () => {
  const routes = (num_retries: number | string) => ({
    name: "80",
    virtual_hosts: [
      {
        name: "cart.shop.svc.cluster.local:80",
        domains: ["cart.shop.svc.cluster.local"],
        routes: [
          {
            match: { prefix: "/" },
            route: {
              cluster: "outbound|80||cart.shop.svc.cluster.local",
              retry_policy: { retry_on: "5xx", num_retries },
            },
          },
        ],
      },
    ],
  });
  const dump = (cluster: string, retries: number) => ({
    configs: [
      { "@type": "dump", bootstrap: { node: { cluster } } },
      { "@type": "dump", dynamic_route_configs: [{ route_config: routes(retries) }] },
    ],
  });
  const PATCHED = [service(1), toYaml({ kind: "Kustomization", patches: [{ patch: "retries" }] })];

  test.each<[string, Record<string, object>, string[], [number, string[]]]>([
    ["outweighs the manifests and their doubts", { "a.json": dump("web.front", 6) }, PATCHED, [6, []]],
    ["may be told by its file's name", { "dumps/web-6d4cf56db6-x2b4q.json": [routes(6)] }, PATCHED, [6, []]],
    ["is not another caller's", { "a.json": dump("job.batch", 6) }, [service(1)], [1, []]],
    ["stands in for another's as a guess", { "a.json": dump("job.batch", 6) }, [], [6, ["missing"]]],
    ["casts doubt when it may be the caller's", { "a.json": [routes(6)] }, [service(1)], [1, ["missing"]]],
    [
      "and then may lower them",
      { "a.json": [routes(6)], "b.json": [routes(2)] },
      [service(4)],
      [2, ["missing"]],
    ],
    ["is not counted with a placeholder in it", { "web.json": [routes("${N}")] }, [], [0, ["template"]]],
    [
      "may differ between pods",
      { "a.json": dump("web.front", 6), "b.json": dump("web.front", 2) },
      [],
      [2, ["conflict"]],
    ],
  ])("%s", (_, files, documents, expected) => {
    const sources = Object.entries(files).map(([name, config]) =>
      readMeshSource(JSON.stringify(config), name),
    );
    const resolver = new Resolver([...sources, sourceOf(...documents)]);
    const { retries, unknown } = resolver.resolve({ caller: { name: "web.front" }, host: "cart.shop" })!;
    expect([retries, unknown.map(({ cause }) => cause)]).toEqual(expected);
  });
});
