import type { Protocol, ProxyRole } from "../graph.ts";

export type SpanKind = "server" | "client" | "producer" | "consumer" | "internal";

export type Tags = Map<string, string>;

/** A span as every trace format has it. */
export interface RawSpan {
  traceId: unknown;
  id: unknown;
  parentId: unknown;
  /** The parent did not wait for it. */
  detached?: boolean;
  service: unknown;
  /** Where the format keeps it apart from the span's own tags. */
  namespace?: string;
  name: unknown;
  kind: SpanKind;
  /** In microseconds. */
  start: number;
  /** In microseconds; NaN if the span does not say. */
  duration: number;
  error: boolean;
  tags: Tags;
}

/** What a span says about the graph. Spans of one shape share one object. */
export interface Shape {
  service: string;
  name: string;
  kind: SpanKind;
  /** Set on Envoy's spans. `inbound` is a sidecar in front of its app; `unknown` may be a gateway too. */
  proxy?: "inbound" | "outbound" | "unknown";
  role?: ProxyRole;
  /** A waypoint wrote it, and `service` is the one that it stands in front of. */
  waypoint: boolean;
  /** It is one of Envoy's attempts. */
  isRouterSpan: boolean;
  namespace?: string;
  protocol?: Protocol;
  /** It was answered with a redirect. */
  redirects: boolean;
  /** Whom a client span called, for when the callee has no span. */
  peer?: string;
  /** What it addressed, which `peer` may only be a label for. */
  host?: string;
  port?: number;
  cluster?: string;
  /** An app sent it to an https URL. */
  tls: boolean;
  /** How often the client says that it has sent this call before. */
  resends: number;
}

export interface Span {
  id: number;
  /** 0 for none. */
  parentId: number;
  start: number;
  /** NaN if the span does not say. */
  end: number;
  failed: boolean;
  /** Stands for its name and its whole URL or statement, which a retry has in common with its first attempt. */
  target: number;
  shape: Shape;
}

const KINDS: SpanKind[] = ["internal", "internal", "server", "client", "producer", "consumer"];

/** From OTLP's number or name, Zipkin's `kind` or Jaeger's `span.kind`. */
export function spanKind(value: unknown): SpanKind {
  if (typeof value !== "string") return KINDS[Number(value)] ?? "internal";
  const name = value.toLowerCase().replace("span_kind_", "");
  return KINDS.find((kind) => kind === name) ?? KINDS[Number(value)] ?? "internal";
}
