/** What tags mean, in OpenTelemetry's conventions old and new, OpenTracing's, Zipkin's and Envoy's. */
import { nameFrom, type Protocol } from "../graph.ts";
import { type Address, addressOf, addressOfUrl, nameOfHost, namesOfHost } from "../hosts.ts";
import { LIMITS } from "../limits.ts";
import { isUnnamed } from "../names.ts";
import {
  addressOfCluster,
  clusterOf,
  isRouterSpan,
  isWaypoint,
  namespaceOfProxy,
  roleOf,
  routeOfCluster,
  sideOf,
} from "./proxies.ts";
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
const PEER_HOST = ["server.address", "net.peer.name", "peer.hostname", "http.host", "grpc.authority"];
const PEER_PORT = ["server.port", "net.peer.port", "peer.port"];
const FULL_URL = ["url.full", "http.url"];
const TARGET = [
  ...FULL_URL,
  "http.target",
  "url.path",
  "http.path",
  "db.query.text",
  "db.statement",
  "sql.query",
];
/** OpenTelemetry's counter under its three names, gRPC's, and that of the AWS SDK for Python. */
const RESENDS = [
  "http.request.resend_count",
  "http.resend_count",
  "http.retry_count",
  "previous-rpc-attempts",
  "retry_attempts",
];
export const NAMESPACE = "k8s.namespace.name";

/** The filter's default `failures.grpc`, by code and by name. */
const GRPC_FAILURE =
  /^(1|2|4|8|13|14|15|CANCELL?ED|UNKNOWN|DEADLINE_EXCEEDED|RESOURCE_EXHAUSTED|INTERNAL|UNAVAILABLE|DATA_LOSS)$/i;
const ID_SEGMENT = /(?<=\/)(\d+|(?=[a-f-]*\d)[\da-f-]{16,})(?=\/|$)/gi;
/** Datastores that speak nothing but HTTP, whether or not the span says so. */
const OVER_HTTP = /^(elasticsearch|opensearch|couchdb|influxdb)$/;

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

function isHttps(tags: Tags): boolean {
  return /^https:/i.test(first(tags, FULL_URL) ?? "");
}

function transportOf(tags: Tags): Protocol | undefined {
  // Other RPC systems use the same status tags.
  if ((first(tags, RPC_SYSTEM) ?? (first(tags, GRPC_STATUS) && "grpc")) === "grpc") return "grpc";
  return (first(tags, HTTP_STATUS) ?? first(tags, HTTP_METHOD)) ? "http" : undefined;
}

function protocolOf({ tags, kind, detached }: RawSpan): Protocol | undefined {
  if (detached || kind === "producer" || kind === "consumer" || first(tags, QUEUE)) return "queue";
  if (!first(tags, DATASTORE)) return transportOf(tags);
  // Envoy retries a datastore like any service, if it can read the calls.
  if (isHttps(tags)) return "datastore";
  return transportOf(tags) ?? (OVER_HTTP.test(first(tags, DATASTORE_KIND) ?? "") ? "http" : "datastore");
}

function calledAddress(span: RawSpan): Address | undefined {
  const { tags } = span;
  const cluster = clusterOf(tags);
  // A gateway's URL holds the public name, and not the backend's.
  if (roleOf(span) === "gateway") return addressOfCluster(cluster);
  const address =
    addressOfCluster(cluster) ?? addressOf(first(tags, PEER_HOST)) ?? addressOfUrl(first(tags, FULL_URL));
  return address && { ...address, port: address.port ?? (Number(first(tags, PEER_PORT)) || undefined) };
}

function peerOf({ tags }: RawSpan, host: string | undefined): string | undefined {
  const name = first(tags, PEER_NAME);
  if (name !== undefined && !isUnnamed(name)) return nameFrom(name);
  return nameFrom(host ?? routeOfCluster(clusterOf(tags)) ?? first(tags, DATASTORE_KIND));
}

function resendsOf({ tags, kind }: RawSpan): number {
  const count = kind === "client" ? Math.trunc(Number(first(tags, RESENDS))) : 0;
  return count > 0 ? Math.min(count, LIMITS.retries) : 0;
}

/** All that is equal in a call and its retry, and differs between the calls of a batch. */
export function targetOf({ tags, name }: RawSpan): string {
  return `${nameFrom(name)} ${first(tags, HTTP_METHOD)} ${first(tags, TARGET)}`;
}

function endpointName({ tags, name }: RawSpan): string {
  const [route, method] = [tags.get("http.route"), first(tags, HTTP_METHOD)];
  const given = nameFrom(route && method ? `${method} ${route}` : name) ?? "unnamed";
  return given.includes("/") ? given.replace(/\?.*/s, "").replace(ID_SEGMENT, "{id}") : given;
}

export function shapeOf(span: RawSpan, service: string): Shape {
  const { kind, tags } = span;
  const [proxy, waypoint] = [sideOf(span), isWaypoint(span)];
  // Without the router's spans, a gateway's one span is its request and its call.
  const isCall = kind === "client" || roleOf(span) === "gateway";
  const address = isCall || waypoint ? calledAddress(span) : undefined;
  const host = nameFrom(address?.host);
  const namespace = waypoint
    ? namesOfHost(host ?? "")[1]?.split(".")[1]
    : (namespaceOfProxy(span) ?? span.namespace ?? tags.get(NAMESPACE));
  return {
    // One waypoint serves many services, under a name of its own.
    service: waypoint && host !== undefined ? nameOfHost(host) : service,
    name: endpointName(span),
    kind,
    proxy,
    role: roleOf(span),
    waypoint,
    isRouterSpan: isRouterSpan(span),
    namespace: nameFrom(namespace),
    protocol: protocolOf(span),
    redirects: isRedirect(span),
    peer: isCall ? peerOf(span, host) : undefined,
    host,
    port: address?.port,
    cluster: isCall ? nameFrom(clusterOf(tags)) : undefined,
    tls: kind === "client" && !proxy && isHttps(tags),
    resends: resendsOf(span),
  };
}
