import { nameFrom, tooMany } from "../graph.ts";
import { LIMITS } from "../limits.ts";
import { textOf } from "../read/fields.ts";
import { hasFailed, shapeOf, targetOf } from "./conventions.ts";
import type { RawSpan, Shape, Span } from "./span.ts";

/** In microseconds. A time outside these was written in another unit, or not at all. */
const [EARLIEST, LATEST] = [Date.UTC(2000, 0) * 1000, Date.UTC(2200, 0) * 1000];
const BASE64_ID = /^([\w+/-]{11}=|[\w+/-]{22}==)$/;

/** One spelling for an id that may be hex of any width, or base64. "" is no id. */
function canonicalId(value: unknown): string {
  const text = textOf(value) ?? "";
  const hex = text.endsWith("=") && BASE64_ID.test(text) ? Buffer.from(text, "base64").toString("hex") : text;
  return hex.toLowerCase().replace(/^0+/, "");
}

/** 53 bits that stand for a text. They need to differ only within one trace. */
function fingerprint(id: string): number {
  if (id === "") return 0;
  let [low, high] = [0x811c9dc5, 0x9e3779b9];
  for (let at = 0; at < id.length; at++) {
    low = Math.imul(low ^ id.charCodeAt(at), 0x01000193);
    high = Math.imul(high ^ (high >>> 15) ^ id.charCodeAt(at), 0x85ebca6b);
  }
  return (high >>> 11) * 2 ** 32 + (low >>> 0) || 1;
}

/**
 * Holds spans until all input is read, because the spans of one trace may lie anywhere in it.
 * Each is a row in eight columns of numbers, about 70 bytes.
 */
export class SpanStore {
  readonly #ids: number[] = [];
  readonly #parentIds: number[] = [];
  readonly #starts: number[] = [];
  readonly #ends: number[] = [];
  readonly #failed: boolean[] = [];
  readonly #targets: number[] = [];
  readonly #shapes: Shape[] = [];
  /** The row of the span before it in the same trace, or -1. */
  readonly #previous: number[] = [];
  readonly #lastRowOfTrace = new Map<string, number>();
  readonly #knownShapes = new Map<string, Shape>();
  readonly #knownNames = new Map<string, Set<string>>();
  readonly services = new Set<string>();

  get size(): number {
    return this.#ids.length;
  }

  get traceCount(): number {
    return this.#lastRowOfTrace.size;
  }

  /** When the first span and the last began. Undefined if none has a time that could be one. */
  get period(): { from: string; to: string } | undefined {
    let [first, last] = [Infinity, -Infinity];
    for (const start of this.#starts) {
      if (start < EARLIEST || start > LATEST) continue;
      first = Math.min(first, start);
      last = Math.max(last, start);
    }
    const text = (micros: number): string => new Date(micros / 1000).toISOString();
    return first <= last ? { from: text(first), to: text(last) } : undefined;
  }

  /** Returns what the span lacks, if it cannot be used. */
  add(span: RawSpan): string | undefined {
    const [traceId, id, service] = [canonicalId(span.traceId), canonicalId(span.id), nameFrom(span.service)];
    if (traceId === "" || id === "") return "span without a trace id or span id";
    if (service === undefined) return "span without a service name";
    if (this.size === LIMITS.spans) throw tooMany("spans", LIMITS.spans);
    const shape = shapeOf(span, service);
    if (this.services.add(shape.service).size > LIMITS.services) throw tooMany("services", LIMITS.services);

    this.#previous.push(this.#lastRowOfTrace.get(traceId) ?? -1);
    this.#lastRowOfTrace.set(traceId, this.size);
    this.#ids.push(fingerprint(id));
    this.#parentIds.push(fingerprint(canonicalId(span.parentId)));
    this.#starts.push(span.start || 0);
    this.#ends.push(span.duration > 0 ? span.start + span.duration : NaN);
    this.#failed.push(hasFailed(span));
    this.#targets.push(fingerprint(targetOf(span)));
    this.#shapes.push(this.#intern(shape));
    return undefined;
  }

  /** Each trace's spans, in the order read. */
  *traces(): Generator<Span[]> {
    for (const last of this.#lastRowOfTrace.values()) {
      const spans: Span[] = [];
      for (let row = last; row >= 0; row = this.#previous[row]!) {
        spans.push({
          id: this.#ids[row]!,
          parentId: this.#parentIds[row]!,
          start: this.#starts[row]!,
          end: this.#ends[row]!,
          failed: this.#failed[row]!,
          target: this.#targets[row]!,
          shape: this.#shapes[row]!,
        });
      }
      yield spans.reverse();
    }
  }

  #intern(shape: Shape): Shape {
    const key = keyOf(shape);
    const known = this.#knownShapes.get(key);
    if (known) return known;
    if (!this.#admit(`${shape.kind} ${shape.service}`, shape.name)) shape.name = "other";
    for (const key of ["peer", "host", "port", "cluster", "namespace"] as const) {
      if (shape[key] !== undefined && !this.#admit(`${key} ${shape.service}`, String(shape[key])))
        shape[key] = undefined;
    }
    const pooledKey = keyOf(shape);
    if (!this.#knownShapes.has(pooledKey)) this.#knownShapes.set(pooledKey, shape);
    return this.#knownShapes.get(pooledKey)!;
  }

  /** Some tracers put SQL or user ids into names. Those must not grow memory or the graph. */
  #admit(group: string, name: string): boolean {
    const names = this.#knownNames.get(group) ?? new Set();
    this.#knownNames.set(group, names);
    if (names.size < LIMITS.spanNames) names.add(name);
    return names.has(name);
  }
}

function keyOf(shape: Shape): string {
  return Object.values(shape).join("\0");
}
