/**
 * The mesh under test: gateway -> a -> b -> c -> d, and `cache`, which c can do without and which has no
 * sidecar. Each pod has a loopback address of its own, so all can use the same ports, as in a cluster.
 */
import { randomInt } from "node:crypto";

export const CHAIN = ["a", "b", "c", "d"];
export const NAMESPACE = "shop";
export const HTTP_PORT = 21080;
export const GRPC_PORT = 21090;

const SUBNET = `127.${randomInt(1, 255)}.${randomInt(1, 255)}`;
const PODS = ["pilot", "gateway", ...CHAIN, "cache"];
const PORTS = [
  { number: HTTP_PORT, name: "http", protocol: "HTTP" },
  { number: GRPC_PORT, name: "grpc", protocol: "GRPC" },
];

export const addressOf = (pod: string) => `${SUBNET}.${10 + PODS.indexOf(pod)}`;
/** With no iptables to redirect its calls, an app sends them here. */
export const egressOf = (pod: string) => `${SUBNET}.${110 + PODS.indexOf(pod)}`;
export const hostOf = (service: string) => `${service}.${NAMESPACE}.svc.cluster.local`;
/** The port of the app behind a sidecar's port. */
export const appPort = (port: number) => port + 100;

export function resource(kind: string, name: string, spec: object, group = "networking") {
  return { apiVersion: `${group}.istio.io/v1`, kind, metadata: { name, namespace: NAMESPACE }, spec };
}

function serviceEntry(name: string, endpoint: object) {
  return resource("ServiceEntry", name, {
    hosts: [hostOf(name)],
    location: "MESH_INTERNAL",
    resolution: "STATIC",
    ports: PORTS,
    endpoints: [{ address: addressOf(name), ...endpoint }],
  });
}

function sidecar(name: string) {
  const listener = (port: object, bind: string) => ({ port, bind, captureMode: "NONE" });
  return resource("Sidecar", name, {
    workloadSelector: { labels: { app: name } },
    outboundTrafficPolicy: { mode: "REGISTRY_ONLY" },
    // To Istio, 0.0.0.0 here means the pod's own address. Nothing binds to it.
    ingress: PORTS.map((port) => ({
      ...listener(port, addressOf(name)),
      defaultEndpoint: `0.0.0.0:${appPort(port.number)}`,
    })),
    egress: PORTS.map((port) => ({ ...listener(port, egressOf(name)), hosts: ["./*"] })),
  });
}

/** HTTP is retried twice on 5xx at every hop. gRPC keeps Istio's default policy. */
function routesTo(name: string) {
  const to = (number: number) => [{ destination: { host: hostOf(name), port: { number } } }];
  return [
    { match: [{ port: HTTP_PORT }], route: to(HTTP_PORT), retries: { attempts: 2, retryOn: "5xx" } },
    { route: to(GRPC_PORT) },
  ];
}

/** Everything but buckstop. Selectors see an endpoint's labels in place of the pod's, so they go there too. */
export function meshResources(podLabels: object) {
  const servers = [{ port: PORTS[0], bind: addressOf("gateway"), hosts: ["*"] }];
  return [
    resource("PeerAuthentication", "plain-text", { mtls: { mode: "DISABLE" } }, "security"),
    resource("Gateway", "ingress", { selector: { app: "gateway" }, servers }),
    resource("VirtualService", "ingress", { hosts: ["*"], gateways: ["ingress"], http: [routesTo("a")[0]] }),
    ...CHAIN.flatMap((name) => [serviceEntry(name, { labels: { app: name, ...podLabels } }), sidecar(name)]),
    serviceEntry("cache", { ports: { http: appPort(HTTP_PORT) } }),
    ...[...CHAIN, "cache"].map((name) =>
      resource("VirtualService", name, { hosts: [hostOf(name)], http: routesTo(name) }),
    ),
  ];
}
