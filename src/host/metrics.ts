import { MetricType, Status } from "./abi.ts";

export type Labels = Readonly<Record<string, string>>;

export interface Metric {
  /** As at `/stats/prometheus`, such as `buckstop_calls_total`. */
  readonly name: string;
  readonly labels: Labels;
  /** As the module defined it, labels included. */
  readonly rawName: string;
  readonly type: number;
  value: number;
}

/** The pattern of the stats tags that the filter's labels are written for. */
const LABEL = /(\w+)=\.=(.*?);\.;/gs;

/** A proxy's counters and gauges. Every VM that defines a name gets the same metric. */
export class Metrics {
  private readonly metrics: Metric[] = [];
  private readonly ids = new Map<string, number>();

  /** The metrics of this name, or of any name, that have all of these labels. */
  select(name?: string, labels: Labels = {}): Metric[] {
    const wanted = Object.entries(labels);
    return this.metrics.filter(
      (metric) =>
        (name === undefined || metric.name === name) &&
        wanted.every(([label, value]) => metric.labels[label] === value),
    );
  }

  /** The sum over `select`; 0 if nothing matches. */
  sum(name: string, labels: Labels = {}): number {
    return this.select(name, labels).reduce((total, metric) => total + metric.value, 0);
  }

  /** The sums that are not 0, by the value of one label. */
  sumBy(name: string, label: string, labels: Labels = {}): Record<string, number> {
    const sums = new Map<string, number>();
    for (const metric of this.select(name, labels)) {
      const key = metric.labels[label] ?? "";
      if (metric.value !== 0) sums.set(key, (sums.get(key) ?? 0) + metric.value);
    }
    return Object.fromEntries(sums);
  }

  /** Returns the metric's id. Envoy's ids hold the type in their two low bits, so a counter's can be 0. */
  define(type: number, rawName: string): number {
    const key = `${type}${rawName}`;
    let id = this.ids.get(key);
    if (id === undefined) {
      id = (this.metrics.length << 2) | type;
      this.ids.set(key, id);
      const labels = Object.fromEntries(
        [...rawName.matchAll(LABEL)].map(([, label = "", value = ""]) => [label, value]),
      );
      const name = rawName.replace(LABEL, "").replace(/\W/g, "_");
      this.metrics.push({ name, labels, rawName, type, value: 0 });
    }
    return id;
  }

  increment(id: number, by: number): number {
    const metric = this.metrics[id >> 2];
    if (metric?.type !== (id & 3)) return Status.notFound;
    if (metric.type !== MetricType.gauge && (by <= 0 || metric.type !== MetricType.counter)) {
      return Status.badArgument;
    }
    // A gauge is unsigned: below 0 it wraps.
    metric.value += metric.value + by < 0 ? by + 2 ** 64 : by;
    return Status.ok;
  }

  record(id: number, value: number): number {
    const metric = this.metrics[id >> 2];
    if (metric?.type !== (id & 3)) return Status.notFound;
    metric.value = metric.type === MetricType.counter ? metric.value + value : value;
    return Status.ok;
  }
}
