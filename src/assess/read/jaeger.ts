import { NAMESPACE } from "../traces/conventions.ts";
import { spanKind, type Tags } from "../traces/span.ts";
import { fieldsOf, listOf, textOf } from "./fields.ts";
import type { JsonFormat } from "./format.ts";

function readTags(list: unknown): Tags {
  const tags: Tags = new Map();
  for (const { key, value } of listOf(list).map(fieldsOf)) tags.set(textOf(key) ?? "", textOf(value) ?? "");
  return tags;
}

/** One trace of Jaeger's /api/traces, which its web page also downloads. */
export const jaeger: JsonFormat = {
  name: "jaeger",
  matches: (item) => Array.isArray(item.spans) && ("processes" in item || "traceID" in item),
  read(trace, sink) {
    for (const span of listOf(trace.spans).map(fieldsOf)) {
      const traceId = span.traceID ?? trace.traceID;
      const references = listOf(span.references)
        .map(fieldsOf)
        .filter((reference) => (reference.traceID ?? traceId) === traceId);
      const parent = references.find(({ refType }) => refType !== "FOLLOWS_FROM") ?? references[0];
      const process = span.process ?? fieldsOf(trace.processes)[textOf(span.processID) ?? ""];
      const tags = readTags(span.tags);
      sink.span({
        traceId,
        id: span.spanID,
        parentId: parent?.spanID ?? span.parentSpanID,
        detached: parent?.refType === "FOLLOWS_FROM",
        service: fieldsOf(process).serviceName,
        namespace: readTags(fieldsOf(process).tags).get(NAMESPACE),
        name: span.operationName,
        kind: spanKind(tags.get("span.kind")),
        start: Number(span.startTime),
        duration: Number(span.duration),
        error: tags.get("error") === "true",
        tags,
      });
    }
  },
};
