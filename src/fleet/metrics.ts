import { groupBy } from "../io/collections.ts";
import type { Sample } from "../metrics/exposition.ts";

export interface Metric {
  name: string;
  /** All the labels that tell its series apart, `workload` included. */
  labels: readonly string[];
  /** How pods combine: counters and `sum` gauges add up, a `mean` gauge is averaged. */
  kind: "counter" | "sum" | "mean";
}

function metric(name: string, kind: Metric["kind"], ...labels: string[]): Metric {
  return { name: `buckstop_${name}`, kind, labels: ["workload", ...labels] };
}

/** The metrics that the commands and the dashboard read. docs/metrics.md says what each counts. */
export const METRICS = {
  info: metric("info", "sum", "filter", "role", "mode", "version"),
  requests: metric("requests_total", "counter"),
  requestsAtRest: metric("requests_at_rest_total", "counter"),
  wakes: metric("wakes_total", "counter", "kind"),
  verdicts: metric("verdicts_total", "counter", "endpoint", "reason", "mode"),
  calls: metric("calls_total", "counter", "dependency", "outcome"),
  attempts: metric("attempts_total", "counter", "dependency", "outcome"),
  appRetries: metric("app_retries_total", "counter", "dependency"),
  repeats: metric("repeats_total", "counter", "dependency", "kind"),
  retriedRequests: metric("retried_requests_total", "counter"),
  refusedRequests: metric("refused_requests_total", "counter", "mode"),
  lifts: metric("lifts_total", "counter", "dependency", "mode"),
  cures: metric("cures_total", "counter", "dependency", "kind", "mode"),
  vetoes: metric("vetoes_total", "counter", "mode"),
  servedBy: metric("served_by", "sum", "dependency", "owner"),
  retriesRemoved: metric("retries_removed_total", "counter", "dependency", "mechanism", "mode"),
  links: metric("links_total", "counter", "kind"),
  ledgerFull: metric("ledger_full_total", "counter"),
  tableFull: metric("table_full_total", "counter", "kind"),
  edgeSamples: metric("edge_samples_total", "counter", "endpoint", "dependency"),
  edgeFailures: metric("edge_failures_total", "counter", "endpoint", "dependency"),
  edgeScore: metric("edge_score_permille", "mean", "endpoint", "dependency"),
  rootErrors: metric("root_errors_total", "counter", "endpoint", "owner", "hops", "layers", "mode"),
} as const;

export type MetricKey = keyof typeof METRICS;

/** The name under which the filter counts whatever its tables have no room for. */
export const OVERFLOW = "other";

/** A sample's label. Prometheus renames one that clashes with a target's own, such as `endpoint`. */
export function labelOf(sample: Sample, label: string): string {
  return sample.labels[`exported_${label}`] ?? sample.labels[label] ?? "";
}

export function sum<T>(items: readonly T[], valueOf: (item: T) => number): number {
  return items.reduce((total, item) => total + valueOf(item), 0);
}

export function clamp(value: number, least: number, most: number): number {
  return Math.max(least, Math.min(value, most));
}

/** Orders text the same way in every locale. */
export function compareText(a: string, b: string): number {
  return a < b ? -1 : Number(a > b);
}

/** Samples of one metric, to be narrowed, split and added up. */
export class Series {
  constructor(readonly samples: readonly Sample[]) {}

  /** Those that have each given label, or one of its listed values. */
  where(labels: Record<string, string | readonly string[]>): Series {
    const required = Object.entries(labels).map(([label, values]) => [label, [values].flat()] as const);
    return new Series(
      this.samples.filter((sample) =>
        required.every(([label, values]) => values.includes(labelOf(sample, label))),
      ),
    );
  }

  /** Splits by some labels. The groups come in the order of those labels' values. */
  by<Label extends string>(...labels: Label[]): [Record<Label, string>, Series][] {
    const groups = groupBy(this.samples, (sample) => keyOf(sample, labels));
    return [...groups]
      .sort(([a], [b]) => compareText(a, b))
      .map(([, samples]) => {
        const values = Object.fromEntries(labels.map((label) => [label, labelOf(samples[0], label)]));
        return [values as Record<Label, string>, new Series(samples)];
      });
  }

  /** Splits by some labels, for look-up by their values in the same order. */
  index(...labels: string[]): (...values: string[]) => Series {
    const groups = groupBy(this.samples, (sample) => keyOf(sample, labels));
    return (...values) => new Series(groups.get(values.join("\0")) ?? []);
  }

  values(label: string): string[] {
    return [...new Set(this.samples.map((sample) => labelOf(sample, label)))].sort();
  }

  get total(): number {
    return sum(this.samples, (sample) => sample.value);
  }
}

function keyOf(sample: Sample, labels: readonly string[]): string {
  return labels.map((label) => labelOf(sample, label)).join("\0");
}

/** The filter's metrics over a fleet, whatever they were read from. */
export interface Fleet extends Record<MetricKey, Series> {
  /** The workload behind a Service, where the user has said so. */
  services: ReadonlyMap<string, string>;
  /** What was counted before the window, where the source knows, and how many such windows that took. */
  before?: { fleet: Fleet; windows?: number };
}

export function toFleet(samples: readonly Sample[]): Fleet {
  const byName = groupBy(samples, (sample) => sample.name);
  const series = Object.entries(METRICS).map(([key, { name }]) => [key, new Series(byName.get(name) ?? [])]);
  return { ...(Object.fromEntries(series) as Record<MetricKey, Series>), services: new Map() };
}

/** The series of a counter that have one of the listed values for each label. */
export interface Selection {
  key: MetricKey;
  labels: Record<string, string[]>;
}

/** A counter's growth in each step of time, from well before the window to its end. */
export interface History {
  end: Date;
  stepSeconds: number;
  stepsInWindow: number;
  growth: number[];
}

/** What the counters cover: so many seconds, the pods' whole lives, or the time between two saved files. */
export type Period = number | "since-start" | "between-files";

/** What a source gave. */
export interface Reading {
  fleet: Fleet;
  period: Period;
  /** Why the reading is incomplete, if it is. */
  warnings: string[];
  /** Pods whose Envoy answered, and runs no filter. */
  withoutFilter: string[];
  /** Sources whose Envoy is draining listeners, and so may still report a filter that has been removed. */
  draining: string[];
  /** Only Prometheus has one. */
  history?: (counter: Selection) => Promise<History>;
}
