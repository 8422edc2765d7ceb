/** A small cluster with random routes, for comparing the resolver with Istio. */
import type { Dice } from "../mesh/dice.ts";

const NAMESPACES = ["shop", "front", "batch"];
export const PORTS = [8080, 9090];
export const SERVICES = ["cart.shop", "stock.shop", "tax.batch"];
export const BEHIND_WAYPOINT = "ledger.shop";
export const fullName = (service: string) => `${service}.svc.cluster.local`;

const GATEWAY_NAME = "gateway.networking.k8s.io/gateway-name";
const sidecar = (name: string, namespace: string, version: string) => ({
  type: "sidecar",
  name,
  namespace,
  labels: { app: name, version },
});
export const PROXIES = [
  sidecar("web", "front", "v1"),
  sidecar("admin", "shop", "v2"),
  sidecar("search", "shop", "v1"),
  sidecar("job", "batch", "v2"),
  { type: "router", name: "ingress", namespace: "front", labels: { app: "ingress" } },
  { type: "router", name: "public-istio", namespace: "shop", labels: { [GATEWAY_NAME]: "public" } },
  {
    type: "waypoint",
    name: "waypoint",
    namespace: "shop",
    labels: { [GATEWAY_NAME]: "waypoint", "gateway.istio.io/managed": "istio.io-mesh-controller" },
  },
].map((proxy, index) => ({ ...proxy, address: `10.1.0.${index + 1}` }));

const object = (
  apiVersion: string,
  kind: string,
  name: string,
  namespace: string,
  spec: object,
  more = {},
) => ({
  apiVersion,
  kind,
  metadata: { name, namespace } as Record<string, unknown>,
  spec,
  ...more,
});
const ofIstio = object.bind(null, "networking.istio.io/v1");
const ofGatewayApi = object.bind(null, "gateway.networking.k8s.io/v1");

const SURROUNDINGS = [
  ...NAMESPACES.map((name) => ({ apiVersion: "v1", kind: "Namespace", metadata: { name } })),
  ...[...SERVICES, BEHIND_WAYPOINT].map((service, index) => {
    const [name, namespace] = service.split(".") as [string, string];
    const ports = PORTS.map((port) => ({ name: `http-${port}`, port }));
    const labels = service === BEHIND_WAYPOINT ? { "istio.io/use-waypoint": "waypoint" } : {};
    const spec = { clusterIP: `10.0.0.${index + 1}`, ports };
    return object("v1", "Service", name, namespace, spec, { metadata: { name, namespace, labels } });
  }),
  ofGatewayApi("Gateway", "public", "shop", {
    gatewayClassName: "istio",
    listeners: [
      { name: "http", protocol: "HTTP", port: 80, allowedRoutes: { namespaces: { from: "Same" } } },
    ],
  }),
  ofGatewayApi(
    "Gateway",
    "waypoint",
    "shop",
    { gatewayClassName: "istio-waypoint", listeners: [{ name: "mesh", protocol: "HBONE", port: 15008 }] },
    { status: { addresses: [{ type: "Hostname", value: fullName("waypoint.shop") }] } },
  ),
  ...NAMESPACES.map((namespace) =>
    object("gateway.networking.k8s.io/v1beta1", "ReferenceGrant", "all", namespace, {
      from: NAMESPACES.map((from) => ({
        group: "gateway.networking.k8s.io",
        kind: "HTTPRoute",
        namespace: from,
      })),
      to: [{ group: "", kind: "Service" }],
    }),
  ),
];

/** What Istio finds a gateway's or a waypoint's own Service by. The resolver is not shown these. */
export const RUNNING = PROXIES.filter(({ type }) => type !== "sidecar").flatMap(
  ({ type, name, namespace, labels, address }, index) => {
    const status = {
      phase: "Running",
      podIP: address,
      podIPs: [{ ip: address }],
      conditions: [{ type: "Ready", status: "True" }],
    };
    const metadata = { name, namespace, labels };
    const ports = [
      type === "waypoint"
        ? { name: "mesh", port: 15008, targetPort: 15008 }
        : { name: "http", port: 80, targetPort: 80 },
    ];
    return [
      object("v1", "Pod", name, namespace, {}, { metadata, status }),
      object(
        "v1",
        "Service",
        name,
        namespace,
        { clusterIP: `10.0.1.${index + 1}`, selector: labels, ports },
        { metadata },
      ),
    ];
  },
);

export const DEPLOYMENTS = PROXIES.filter(({ labels }) => "app" in labels).map(
  ({ type, name, namespace, labels }) => {
    const annotations = type === "router" ? { "inject.istio.io/templates": "gateway" } : {};
    return object("apps/v1", "Deployment", name, namespace, {
      template: { metadata: { labels, annotations } },
    });
  },
);

export const ISTIOD = object("apps/v1", "Deployment", "istiod", "istio-system", {
  template: { spec: { containers: [{ name: "discovery", image: "istio/pilot:1.32.0" }] } },
});

export function drawCluster({ pick, chance, maybe, several }: Dice) {
  const anyService = () => pick(...SERVICES, BEHIND_WAYPOINT);
  const namespaceOf = (service: string) => service.split(".")[1]!;
  const exportTo = () => pick(["."], ["*"], ["front"], [".", "other"], ["batch", "shop"]);
  const retries = () =>
    chance(0.15)
      ? { attempts: 0 }
      : {
          attempts: pick(1, 3, 4, 5, 6),
          retryOn: pick("5xx", "5xx", "503,unavailable", "gateway-error", "reset", "409", undefined),
        };
  const retryHeaders = () =>
    pick<Record<string, string>>(
      { "x-envoy-max-retries": pick("0", "7", "8") },
      { "x-envoy-retry-on": "5xx" },
      { "X-Envoy-Retry-On": "gateway-error", "x-envoy-max-retries": "9" },
      { "x-envoy-retry-grpc-on": "internal" },
      { "x-envoy-retriable-status-codes": "500" },
    );
  const headers = () => ({
    request: { [pick("set", "add")]: retryHeaders(), remove: maybe(0.2, () => ["x-envoy-max-retries"]) },
  });
  const match = (gateways: string[]) => ({
    name: "match",
    uri: maybe(0.6, () =>
      pick<object>({ prefix: "/" }, { prefix: "/a" }, { prefix: "/a/b" }, { exact: "/a" }, { prefix: "/c" }),
    ),
    method: maybe(0.2, () => ({ exact: "GET" })),
    headers: maybe(0.15, () => ({ "x-user": { exact: "a" } })),
    port: gateways.length === 1 && gateways[0] === "mesh" ? maybe(0.15, () => pick(...PORTS)) : undefined,
    sourceNamespace: maybe(0.2, () => pick(...NAMESPACES)),
    sourceLabels: maybe(0.2, () => pick<object>({ app: "web" }, { app: "admin" }, { version: "v2" })),
    gateways: maybe(0.1, () => [pick(...gateways)]),
  });
  const httpRoute = (service: string, gateways: string[]) => {
    const destination = { host: fullName(chance(0.03) ? anyService() : service), port: { number: PORTS[0] } };
    const weights = chance(0.8) ? [undefined] : pick([50, 50], [100, 0]);
    return {
      match: maybe(0.65, () => several(1, 2, () => match(gateways))),
      route: weights.map((weight) => ({ destination, weight, headers: maybe(0.1, headers) })),
      retries: maybe(0.7, retries),
      headers: maybe(0.15, headers),
    };
  };

  const virtualServices = several(2, 6, (index) => {
    const service = anyService();
    const namespace = chance(0.65) ? namespaceOf(service) : pick(...NAMESPACES);
    const gateways = pick(["mesh"], ["mesh"], ["mesh"], ["front/ingress"], ["mesh", "front/ingress"]);
    const host = chance(0.1)
      ? fullName(`*.${namespaceOf(service)}`)
      : namespace === namespaceOf(service) && chance(0.5)
        ? service.split(".")[0]
        : fullName(service);
    const delegate = { name: `delegate-${index}`, namespace: pick(...NAMESPACES) };
    const http = several(1, 3, () =>
      chance(0.2)
        ? { ...httpRoute(service, gateways), route: undefined, delegate }
        : httpRoute(service, gateways),
    );
    const inner = { exportTo: maybe(0.2, exportTo), http: several(1, 2, () => httpRoute(service, gateways)) };
    return [
      ofIstio("VirtualService", `routes-${index}`, namespace, {
        hosts: [host],
        gateways,
        exportTo: maybe(0.35, exportTo),
        http,
      }),
      ...(http.some((route) => "delegate" in route)
        ? [ofIstio("VirtualService", delegate.name, delegate.namespace, inner)]
        : []),
    ];
  }).flat();

  const sidecars = several(0, 3, (index) => {
    const hosts = () => [
      ...new Set(
        several(1, 3, () =>
          pick(
            "./*",
            "shop/*",
            "batch/*",
            "front/*",
            `*/${fullName(anyService())}`,
            `shop/${fullName("cart.shop")}`,
          ),
        ),
      ),
    ];
    return ofIstio("Sidecar", `scope-${index}`, pick(...NAMESPACES, "istio-system"), {
      workloadSelector: maybe(0.3, () => ({ labels: pick<object>({ app: "admin" }, { version: "v1" }) })),
      egress: [
        ...(chance(0.2)
          ? [{ port: { number: PORTS[1], protocol: "HTTP", name: "http" }, hosts: hosts() }]
          : []),
        { hosts: hosts() },
      ],
    });
  });

  const httpRoutes = several(0, 3, (index) => {
    const service = anyService();
    const [name, namespace] = service.split(".");
    const filters = () => {
      const set = Object.entries(retryHeaders()).map(([name, value]) => ({ name, value }));
      return [{ type: "RequestHeaderModifier", requestHeaderModifier: { [pick("set", "add")]: set } }];
    };
    const parent = chance(0.35)
      ? { group: "gateway.networking.k8s.io", kind: "Gateway", name: "public", namespace: "shop" }
      : { group: "", kind: "Service", name, namespace, port: maybe(0.3, () => pick(...PORTS)) };
    return ofGatewayApi("HTTPRoute", `rules-${index}`, chance(0.7) ? namespace! : pick(...NAMESPACES), {
      parentRefs: [parent],
      rules: several(1, 3, () => ({
        matches: [
          {
            path: pick(
              { type: "PathPrefix", value: pick("/", "/", "/a", "/a/b") },
              { type: pick("PathPrefix", "Exact", "RegularExpression"), value: "/a" },
            ),
            method: maybe(0.2, () => "GET"),
          },
        ],
        backendRefs: [{ name, namespace, port: PORTS[0], filters: maybe(0.1, filters) }],
        retry: maybe(0.7, () => ({ attempts: pick(undefined, 0, 1, 3, 5), codes: maybe(0.7, () => [503]) })),
        filters: maybe(0.15, filters),
      })),
    });
  });

  const ingress = ofIstio("Gateway", "ingress", "front", {
    selector: { app: "ingress" },
    servers: [{ port: { number: 80, name: "http", protocol: "HTTP" }, hosts: [pick("*", "*", "shop/*")] }],
  });
  const drawn = [...virtualServices, ...sidecars, ...httpRoutes];
  const ages = drawn.map((_, index) => index);
  for (const { metadata } of drawn) {
    const [age] = ages.splice(ages.indexOf(pick(...ages)), 1);
    metadata.creationTimestamp = new Date(Date.UTC(2026, 0, 1 + age!)).toISOString();
  }
  return {
    meshConfig: {
      defaultHttpRetryPolicy: maybe(0.5, retries),
      defaultVirtualServiceExportTo: maybe(0.15, () => ["."]),
    },
    istio: [ingress, ...virtualServices, ...sidecars],
    kubernetes: [...SURROUNDINGS, ...httpRoutes],
  };
}
