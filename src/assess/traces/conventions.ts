/** What tags mean, in OpenTelemetry's conventions old and new, OpenTracing's, Zipkin's and Envoy's. */
import { nameFrom, type Protocol, type ProxyRole } from "../graph.ts";
import { hostOf } from "../hosts.ts";
import { isUnnamed } from "../names.ts";
import type { RawSpan, Shape, Tags } from "./span.ts";

const HTTP_STATUS = ["http.response.status_code", "http.status_code"];
const HTTP_METHOD = ["http.request.method", "http.method"];
const GRPC_STATUS = [
  "rpc.grpc.status_code",
  "rpc.status_code",
  "rpc.response.status_code",
  "grpc.status_code",
];
const RPC_SYSTEM = ["rpc.system.name", "rpc.system"];
const DATASTORE_KIND = ["db.system.name", "db.system", "db.type"];
const DATASTORE = [
  ...DATASTORE_KIND,
  "db.statement",
  "db.query.text",
  "db.instance",
  "db.name",
  "db.namespace",
  "sql.query",
  "cassandra.query",
  "mongodb.command",
];
const QUEUE = [
  "messaging.system",
  "messaging.destination",
  "messaging.destination.name",
  "jms.queue",
  "jms.topic",
  "rabbit.exchange",
  "rabbit.routing_key",
  "message_bus.destination",
  "kafka.topic",
  "kafka.partition",
];
const PEER_NAME = ["service.peer.name", "peer.service"];
const PEER_HOST = ["server.address", "net.peer.name", "peer.hostname"];

/** The filter's default `failures.grpc`, by code and by name. */
const GRPC_FAILURE =
  /^(1|2|4|8|13|14|15|CANCELL?ED|UNKNOWN|DEADLINE_EXCEEDED|RESOURCE_EXHAUSTED|INTERNAL|UNAVAILABLE|DATA_LOSS)$/i;
const ID_SEGMENT = /(?<=\/)(\d+|(?=[a-f-]*\d)[\da-f-]{16,})(?=\/|$)/gi;
const LOOPBACK = /^(127\.|\[?::1\b)/;

function first(tags: Tags, keys: string[]): string | undefined {
  for (const key of keys) {
    const value = tags.get(key);
    if (value) return value;
  }
  return undefined;
}

/** A failure as the filter counts them: a 404 is none, even if the tracer marks it as an error. */
export function hasFailed({ tags, error }: RawSpan): boolean {
  const grpc = first(tags, GRPC_STATUS);
  if (grpc !== undefined && grpc !== "0" && grpc !== "OK") return GRPC_FAILURE.test(grpc);
  const http = Number(first(tags, HTTP_STATUS));
  if (http >= 400) return http >= 500 || http === 429;
  return error || tags.get("otel.status_code") === "ERROR";
}

function isRedirect({ tags }: RawSpan): boolean {
  return /^30[12378]$/.test(first(tags, HTTP_STATUS) ?? "");
}

function protocolOf({ tags, kind, detached }: RawSpan): Protocol | undefined {
  if (detached || kind === "producer" || kind === "consumer" || first(tags, QUEUE)) return "queue";
  if (first(tags, DATASTORE)) return "datastore";
  // Other RPC systems use the same status tags.
  if ((first(tags, RPC_SYSTEM) ?? (first(tags, GRPC_STATUS) && "grpc")) === "grpc") return "grpc";
  return (first(tags, HTTP_STATUS) ?? first(tags, HTTP_METHOD)) ? "http" : undefined;
}

/** Istio starts a proxy's id with its type. */
function roleOf({ tags }: RawSpan): ProxyRole | undefined {
  const id = tags.get("node_id");
  if (id?.startsWith("router~")) return "gateway";
  return id?.startsWith("sidecar~") ? "sidecar" : undefined;
}

function proxyOf(span: RawSpan): Shape["proxy"] {
  const { tags, kind } = span;
  if (tags.get("component") !== "proxy") return undefined;
  if (roleOf(span) === "gateway") return "unknown";
  const cluster = tags.get("upstream_cluster") ?? "";
  if (cluster.startsWith("inbound|")) return "inbound";
  if (cluster.startsWith("outbound|")) return "outbound";
  if (kind !== "client") return "unknown";
  // Only the router's own span names the upstream's address.
  return LOOPBACK.test(tags.get("upstream_address") ?? "") ? "inbound" : "outbound";
}

function peerOf({ tags }: RawSpan): string | undefined {
  const cluster = tags.get("upstream_cluster");
  const isNamed = cluster !== undefined && !/^(inbound\||PassthroughCluster|BlackHoleCluster)/.test(cluster);
  const host = hostOf(isNamed ? cluster : first(tags, PEER_HOST));
  const name = first(tags, PEER_NAME);
  return nameFrom(name === undefined || isUnnamed(name) ? (host ?? first(tags, DATASTORE_KIND)) : name);
}

function endpointName({ tags, name }: RawSpan): string {
  const [route, method] = [tags.get("http.route"), first(tags, HTTP_METHOD)];
  const given = nameFrom(route && method ? `${method} ${route}` : name) ?? "unnamed";
  return given.includes("/") ? given.replace(/\?.*/s, "").replace(ID_SEGMENT, "{id}") : given;
}

export function shapeOf(span: RawSpan, service: string): Shape {
  return {
    service,
    name: endpointName(span),
    kind: span.kind,
    proxy: proxyOf(span),
    role: roleOf(span),
    protocol: protocolOf(span),
    redirects: isRedirect(span),
    peer: span.kind === "client" ? peerOf(span) : undefined,
  };
}
