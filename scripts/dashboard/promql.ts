/** Pieces of PromQL for the dashboard. */
import { METRICS } from "../../src/fleet/metrics.ts";

export const OF_WORKLOADS = 'workload=~"$workload"';

const LABELS = new Map(Object.values(METRICS).map(({ name, labels }) => [name, labels]));

/** One series for each pod, though several jobs or replicas scrape it. Without a pod's name, each target is one. */
export function perPod(name: string, series: string): string {
  const labels = LABELS.get(name)!;
  const clashing = labels.filter((label) => ["endpoint", "version"].includes(label));
  const restored = clashing.reduce((inner, label) => restoring(label, inner), series);
  const marked = copyLabel(copyLabel(restored, "unnamed", "instance"), "unnamed", "pod", ".+", "");
  return `max by (${labels.join(", ")}, cluster, namespace, pod, unnamed) (${marked})`;
}

export function rate(counter: string, ...matchers: string[]): string {
  const name = `buckstop_${counter}_total`;
  return perPod(name, `rate(${name}{${matchers.join(", ")}}[$__rate_interval])`);
}

export function sumBy(labels: string, series: string): string {
  return `sum by (${labels}) (${series})`;
}

export function copyLabel(series: string, to: string, from: string, pattern = "(.+)", value = "$1"): string {
  return `label_replace(${series}, "${to}", "${value}", "${from}", "${pattern}")`;
}

/** Prometheus renames a label that clashes with a target's own, as `endpoint` does under Prometheus Operator. */
function restoring(label: string, series: string): string {
  return copyLabel(series, label, `exported_${label}`);
}

/** A share that is 0, and not absent, where the part has no series. */
export function share(part: string, whole: string): string {
  return `(${part} or 0 * ${whole}) / (${whole} > 0)`;
}
