/** Pieces of PromQL for the dashboard. */

export const OF_WORKLOADS = 'workload=~"$workload"';

export function rate(counter: string, ...matchers: string[]): string {
  const selector = matchers.length > 0 ? `{${matchers.join(", ")}}` : "";
  return `rate(buckstop_${counter}_total${selector}[$__rate_interval])`;
}

export function sumBy(labels: string, series: string): string {
  return `sum by (${labels}) (${series})`;
}

export function copyLabel(series: string, to: string, from: string, pattern = "(.+)", value = "$1"): string {
  return `label_replace(${series}, "${to}", "${value}", "${from}", "${pattern}")`;
}

/** Prometheus renames a label that clashes with a target's own, as `endpoint` does under Prometheus Operator. */
export function restoring(label: string, series: string): string {
  return copyLabel(series, label, `exported_${label}`);
}

/** A share that is 0, and not absent, where the part has no series. */
export function share(part: string, whole: string): string {
  return `(${part} or 0 * ${whole}) / (${whole} > 0)`;
}
