import { UserError } from "../errors.ts";

export type Labels = Record<string, string>;

/** One value of one time series. */
export interface Sample {
  name: string;
  labels: Labels;
  value: number;
}

const NAME = /[a-zA-Z_:][\w:]*/y;
const LABELS_START = /\s*\{/y;
const LABEL = /\s*([a-zA-Z_]\w*)\s*=\s*"((?:[^"\\]|\\.)*)"\s*,?/y;
const LABELS_END = /\s*\}/y;
const VALUE = /\s*(\S+)(?:\s+-?[\d.]+)?(?:\s+#.*)?$/y;
const SPECIAL_VALUES = new Map([
  ["NaN", NaN],
  ["nan", NaN],
  ["Inf", Infinity],
  ["+Inf", Infinity],
  ["-Inf", -Infinity],
]);

/** A sample's value as Prometheus spells it, or undefined for any other text. */
export function parseValue(text: string): number | undefined {
  return /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i.test(text) ? Number(text) : SPECIAL_VALUES.get(text);
}

function unescape(text: string): string {
  return text.replace(/\\([\\"n])/g, (_, character: string) => (character === "n" ? "\n" : character));
}

/** One line of the text format, or undefined if it is not a sample. */
export function parseSample(line: string): Sample | undefined {
  let position = 0;
  const take = (pattern: RegExp): RegExpExecArray | null => {
    pattern.lastIndex = position;
    const match = pattern.exec(line);
    if (match) position = pattern.lastIndex;
    return match;
  };

  const name = take(NAME)?.[0];
  if (name === undefined) return undefined;
  const labels: [string, string][] = [];
  if (take(LABELS_START)) {
    for (let label = take(LABEL); label; label = take(LABEL)) labels.push([label[1]!, unescape(label[2]!)]);
    if (!take(LABELS_END)) return undefined;
  }
  const value = parseValue(take(VALUE)?.[1] ?? "");
  return value === undefined ? undefined : { name, labels: Object.fromEntries(labels), value };
}

/**
 * Parses Prometheus's text format, as Envoy's /stats/prometheus gives it.
 * `source` names the text in errors. Lines that `wanted` turns down are skipped unread.
 */
export function parseExposition(
  text: string,
  source = "metrics",
  wanted: (line: string) => boolean = () => true,
): Sample[] {
  const samples: Sample[] = [];
  for (const [index, raw] of text.split("\n").entries()) {
    const line = raw.trim();
    if (line === "" || line.startsWith("#") || !wanted(line)) continue;
    const sample = parseSample(line);
    if (!sample) {
      throw new UserError(`${source}, line ${index + 1}: not a Prometheus sample: ${line.slice(0, 120)}`);
    }
    samples.push(sample);
  }
  return samples;
}

/** The samples of one metric that have all of the given labels. */
export function select(samples: readonly Sample[], name: string, labels: Labels = {}): Sample[] {
  const required = Object.entries(labels);
  return samples.filter(
    (sample) => sample.name === name && required.every(([key, value]) => sample.labels[key] === value),
  );
}

/** The sum over the samples of one metric that have all of the given labels. */
export function total(samples: readonly Sample[], name: string, labels: Labels = {}): number {
  return select(samples, name, labels).reduce((sum, sample) => sum + sample.value, 0);
}
