import type { Sample } from "../../metrics/exposition.ts";
import type { RawSpan } from "../traces/span.ts";

/** Where a reader puts what it finds. */
export interface Sink {
  span(span: RawSpan): void;
  dependency(caller: string, callee: string, calls: number): void;
  sample(sample: Sample): void;
  skip(reason: string): void;
}

export interface JsonFormat {
  /** As it appears in the JSON output. */
  name: string;
  /** Whether an item (a document, or one element of a list) is of this format. */
  matches(item: Record<string, unknown>): boolean;
  read(item: Record<string, unknown>, sink: Sink): void;
}

export const ACCEPTED_FORMATS =
  "Accepted formats: Jaeger query JSON, Jaeger or Zipkin dependency lists, Zipkin v2 JSON, OTLP JSON and " +
  "JSON Lines (also Tempo's), istio_requests_total as Prometheus text or query JSON, Kubernetes manifests, and Envoy configs; " +
  "each plain or gzipped.";
