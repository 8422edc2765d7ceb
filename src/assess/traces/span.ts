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
  protocol?: Protocol;
  /** It was answered with a redirect. */
  redirects: boolean;
  /** Whom a client span called, for when the callee has no span. */
  peer?: string;
}

export interface Span {
  id: number;
  /** 0 for none. */
  parentId: number;
  start: number;
  /** NaN if the span does not say. */
  end: number;
  failed: boolean;
  shape: Shape;
}

const KINDS: SpanKind[] = ["internal", "internal", "server", "client", "producer", "consumer"];

/** From OTLP's number or name, Zipkin's `kind` or Jaeger's `span.kind`. */
export function spanKind(value: unknown): SpanKind {
  if (typeof value !== "string") return KINDS[Number(value)] ?? "internal";
  const name = value.toLowerCase().replace("span_kind_", "");
  return KINDS.find((kind) => kind === name) ?? KINDS[Number(value)] ?? "internal";
}
