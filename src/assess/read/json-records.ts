import { messageOf } from "../../errors.ts";
import { dependencies } from "./dependencies.ts";
import { fieldsOf, listOf } from "./fields.ts";
import type { JsonFormat, Sink } from "./format.ts";
import { prometheusAnswer } from "./istio-metrics.ts";
import { jaeger } from "./jaeger.ts";
import type { JsonRecord } from "./json-splitter.ts";
import { otlp } from "./otlp.ts";
import { zipkin } from "./zipkin.ts";

const FORMATS: JsonFormat[] = [otlp, jaeger, zipkin, dependencies, prometheusAnswer];

/** What query APIs wrap their answers in: Jaeger's `data`, Tempo's `trace`, Prometheus's `data.result`. */
const ENVELOPES = ["data", "result", "trace", "traces", "dependencies"];

export interface Problem {
  line: number;
  column?: number;
  cause: string;
  /** The text could not be parsed, so it may well have been of a known format. */
  isBroken?: boolean;
}

/** Hands every item in a parsed value to its format's reader, and notes in `found` which formats they were. */
export function readItems(value: unknown, sink: Sink, found: Set<string>): void {
  if (Array.isArray(value)) {
    for (const item of value) readItems(item, sink, found);
    return;
  }
  const item = fieldsOf(value);
  const format = FORMATS.find((candidate) => candidate.matches(item));
  const envelope = ENVELOPES.find((key) => typeof item[key] === "object" && item[key] !== null);
  if (format) {
    found.add(format.name);
    format.read(item, sink);
  } else if (envelope) {
    readItems(item[envelope], sink, found);
  } else {
    sink.skip("record of no known format");
  }
}

/** Says what a value holds, for a user who wonders why it was of no use. */
export function describeValue(value: unknown): string {
  const item = fieldsOf(Array.isArray(value) ? value[0] : value);
  const { error, errors, data } = item;
  if (error ?? errors) return `an error answer: ${JSON.stringify(error ?? errors).slice(0, 200)}`;
  if ("rootServiceName" in fieldsOf(listOf(item.traces)[0]))
    return "the answer to a search in Tempo, which holds no whole trace. Fetch each from /api/traces/ID";
  const list = fieldsOf(data).result ?? data ?? value;
  if (Array.isArray(list) && list.length === 0) return "an empty list";
  const keys = Object.keys(item).slice(0, 6).join(", ").slice(0, 200);
  return keys === "" ? "JSON of no known format" : `JSON of no known format, with the keys ${keys}`;
}

/** Where JSON.parse stopped. V8 gives either an offset or the text around it. */
export function syntaxProblem({ text, line }: JsonRecord, error: unknown): Problem {
  const message = messageOf(error);
  const offset = /at position (\d+)/.exec(message)?.[1];
  const [, token, cut, excerpt] = /^Unexpected token '(.)', (\.\.\.)?"(.*)"/s.exec(message) ?? [];
  let at = Number(offset ?? text.length);
  if (excerpt !== undefined) at = text.indexOf(excerpt) + (cut ? 10 : excerpt.indexOf(token!));
  const lines = text.slice(0, at).split("\n");
  const cause =
    at >= text.trimEnd().length ? "it ends too early" : message.replace(/( in JSON at |, (\.\.\.)?").*/s, "");
  return {
    line: line + lines.length - 1,
    column: lines.at(-1)!.length + 1,
    cause: `not valid JSON: ${cause}`,
    isBroken: true,
  };
}
