/** What Envoy's spans say about the proxy that wrote them, under Istio and Envoy Gateway. */
import type { ProxyRole } from "../graph.ts";
import { type Address, addressOf } from "../hosts.ts";
import type { RawSpan, Shape, Tags } from "./span.ts";

const LOOPBACK = /^(127\.|\[?::1\b)/;
/** Envoy Gateway's clusters: `httproute/NAMESPACE/NAME/rule/0`. */
const ROUTE_CLUSTER = /^(?:http|grpc)route\/([^/]+)\/([^/]+)\//;
/** Envoy Gateway's pods: `envoy-NAMESPACE-GATEWAY-HASH-...`. */
const GATEWAY_POD = /^envoy-.+-[\da-f]{8}-/;
const NAMES_NO_HOST =
  /^(inbound\||(Inbound)?PassthroughCluster|BlackHoleCluster|encap$|main_internal$|connect_originate$)/;

export function isProxy({ tags }: RawSpan): boolean {
  return tags.get("component") === "proxy";
}

export function clusterOf(tags: Tags): string | undefined {
  return tags.get("upstream_cluster") ?? tags.get("upstream_cluster.name");
}

/** Istio starts a proxy's id with its type. The router's spans have no id. */
export function isWaypoint({ tags }: RawSpan): boolean {
  return /^waypoint~/.test(tags.get("node_id") ?? "") || /^inbound-vip\|/.test(clusterOf(tags) ?? "");
}

export function roleOf({ tags }: RawSpan): ProxyRole | undefined {
  const id = tags.get("node_id") ?? "";
  if (id.startsWith("sidecar~")) return "sidecar";
  const isGateway =
    id.startsWith("router~") || GATEWAY_POD.test(id) || ROUTE_CLUSTER.test(clusterOf(tags) ?? "");
  return isGateway ? "gateway" : undefined;
}

/** Istio's ids end in `~NAMESPACE.svc.cluster.local`. */
export function namespaceOfProxy({ tags }: RawSpan): string | undefined {
  return /~([^~.]+)\.svc\.[^~]*$/.exec(tags.get("node_id") ?? "")?.[1];
}

export function sideOf(span: RawSpan): Shape["proxy"] {
  const { tags, kind } = span;
  if (!isProxy(span)) return undefined;
  // A waypoint stands in front of the callee, as an inbound sidecar does.
  if (isWaypoint(span)) return "inbound";
  if (roleOf(span) === "gateway") return "unknown";
  const cluster = clusterOf(tags) ?? "";
  if (cluster.startsWith("inbound|")) return "inbound";
  if (cluster.startsWith("outbound|")) return "outbound";
  if (kind !== "client") return "unknown";
  // Only the router's own span names the upstream's address.
  return LOOPBACK.test(tags.get("upstream_address") ?? "") ? "inbound" : "outbound";
}

/** The router writes one span for each attempt, if it is told to. */
export function isRouterSpan(span: RawSpan): boolean {
  return isProxy(span) && (span.tags.has("retry.count") || /^router .* egress$/.test(String(span.name)));
}

export function addressOfCluster(cluster: string | undefined): Address | undefined {
  if (cluster === undefined || NAMES_NO_HOST.test(cluster) || ROUTE_CLUSTER.test(cluster)) return undefined;
  return addressOf(cluster);
}

/** `ROUTE.NAMESPACE`, the best name there is for a backend of Envoy Gateway that leaves no span. */
export function routeOfCluster(cluster: string | undefined): string | undefined {
  const [, namespace, route] = ROUTE_CLUSTER.exec(cluster ?? "") ?? [];
  return route && `${route}.${namespace}`;
}
