import { spanKind, type Tags } from "../traces/span.ts";
import { fieldsOf, textOf } from "./fields.ts";
import type { JsonFormat } from "./format.ts";

/** One span of Zipkin's v2 API. */
export const zipkin: JsonFormat = {
  name: "zipkin",
  matches: (item) => "traceId" in item && "id" in item && !("binaryAnnotations" in item),
  read(span, sink) {
    const tags: Tags = new Map();
    for (const [key, value] of Object.entries(fieldsOf(span.tags))) tags.set(key, textOf(value) ?? "");
    const peer = textOf(fieldsOf(span.remoteEndpoint).serviceName);
    if (peer) tags.set("peer.service", peer);
    sink.span({
      traceId: span.traceId,
      id: span.id,
      parentId: span.parentId,
      service: fieldsOf(span.localEndpoint).serviceName,
      name: span.name,
      kind: spanKind(span.kind ?? (span.shared === true ? "server" : undefined)),
      start: Number(span.timestamp),
      duration: Number(span.duration),
      // The tag holds a message, which may be empty.
      error: tags.has("error") && tags.get("error") !== "false",
      tags,
    });
  },
};
