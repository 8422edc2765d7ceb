/** The PromQL that adds a metric up over pods. */
import { formatWindow } from "../metrics/window.ts";
import type { Metric } from "./metrics.ts";

/** The labels by which the usual scrape configs name a pod. A collector in between adds `exported_`. */
const POD = ["pod", "pod_name", "kubernetes_pod_name", "k8s_pod_name"];
const PLACE = ["cluster", "namespace", "exported_namespace", "exported_pod", "exported_instance", ...POD];

/**
 * How much each counter grew. The filter creates a counter at its first event, and `increase` alone misses all
 * that a series counted before it was first scraped: the start of every incident. It also extrapolates. So it is
 * kept for the series that were reset, and the others are subtracted, a new one from zero.
 */
function growthOf(selector: string, seconds: number): string {
  const range = `${selector}[${formatWindow(seconds)}]`;
  const last = `last_over_time(${range})`;
  const before = `last_over_time(${selector}[10m] offset ${formatWindow(seconds)})`;
  return `(increase(${range}) and resets(${range}) > 0) or (${last} - ${before} >= 0) or ${last}`;
}

function copyLabel(series: string, to: string, from: string, pattern = "(.+)"): string {
  return `label_replace(${series}, "${to}", "$1", "${from}", "${pattern}")`;
}

/**
 * One series for each Envoy, though several replicas or jobs scrape it, or one job does at two ports. A pod that came
 * back under its name at another address is added up. Without a pod's name, only Istio's ports are known to be alike.
 */
function oncePerEnvoy(series: string, labels: readonly string[]): string {
  // Prometheus renames a label that clashes with a target's own, which one job may have and another not.
  const restored = labels.reduce((inner, label) => copyLabel(inner, label, `exported_${label}`), series);
  const joined = `label_join(${restored}, "_target", "|", "instance", ${POD.map((label) => `"${label}"`).join(", ")})`;
  const ofUnnamed = copyLabel(
    joined,
    "_unnamed",
    "_target",
    `(.*?)(:15000|:15020|:15090)?[|]{${POD.length}}`,
  );
  const withHost = copyLabel(ofUnnamed, "_host", "instance", "(.*?)(:[0-9]+)?");
  const envoy = [...labels, ...PLACE, "_unnamed"].join(", ");
  return `max by (${envoy}) (sum by (${envoy}, job) (max by (${envoy}, job, _host) (${withHost})))`;
}

export function selectorOf(name: string, matchers: readonly string[]): string {
  return `${name}{${matchers.join(",")}}`;
}

/** `series` stands in for a gauge's selector, to take only some of its pods. */
export function queryFor(
  metric: Metric,
  matchers: readonly string[],
  seconds: number,
  series?: string,
): string {
  const { name, kind, labels } = metric;
  const selector = selectorOf(name, matchers);
  const pods = oncePerEnvoy(kind === "counter" ? growthOf(selector, seconds) : (series ?? selector), labels);
  const combined = `${kind === "mean" ? "avg" : "sum"} by (${labels.join(", ")}) (${pods})`;
  return kind === "counter" ? `round(${combined})` : combined;
}
