import { NAMESPACE } from "../traces/conventions.ts";
import { spanKind, type Tags } from "../traces/span.ts";
import { type Fields, fieldsOf, listOf, textOf } from "./fields.ts";
import type { JsonFormat, Sink } from "./format.ts";

/** OTLP/JSON has `resourceSpans`, Tempo `batches`, and protobuf's own printers may keep snake case. */
function batchesOf(item: Fields): unknown {
  return item.resourceSpans ?? item.batches ?? item.resource_spans;
}

function readAttributes(list: unknown): Tags {
  const tags: Tags = new Map();
  for (const attribute of listOf(list)) {
    const { key, value } = fieldsOf(attribute);
    const any = fieldsOf(value);
    const text = textOf(
      any.stringValue ??
        any.intValue ??
        any.doubleValue ??
        any.boolValue ??
        any.string_value ??
        any.int_value,
    );
    if (typeof key === "string" && text !== undefined) tags.set(key, text);
  }
  return tags;
}

function readSpan(span: Fields, resource: Tags, sink: Sink): void {
  const tags = readAttributes(span.attributes);
  const { code } = fieldsOf(span.status);
  const start = Number(span.startTimeUnixNano ?? span.start_time_unix_nano) / 1000;
  sink.span({
    traceId: span.traceId ?? span.trace_id,
    id: span.spanId ?? span.span_id,
    parentId: span.parentSpanId ?? span.parent_span_id,
    service: resource.get("service.name"),
    namespace: resource.get(NAMESPACE),
    name: span.name,
    kind: spanKind(span.kind),
    start,
    duration: Number(span.endTimeUnixNano ?? span.end_time_unix_nano) / 1000 - start,
    error: textOf(code) === "2" || code === "STATUS_CODE_ERROR" || tags.get("error") === "true",
    tags,
  });
}

/** One OTLP export request, as the Collector's file exporter, Tempo and Jaeger's v3 API write them. */
export const otlp: JsonFormat = {
  name: "otlp",
  matches: (item) => Array.isArray(batchesOf(item)),
  read(item, sink) {
    for (const batch of listOf(batchesOf(item)).map(fieldsOf)) {
      const resource = readAttributes(fieldsOf(batch.resource).attributes);
      for (const scope of listOf(
        batch.scopeSpans ?? batch.instrumentationLibrarySpans ?? batch.scope_spans,
      )) {
        for (const span of listOf(fieldsOf(scope).spans)) readSpan(fieldsOf(span), resource, sink);
      }
    }
  },
};
