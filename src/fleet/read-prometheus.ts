import { UserError } from "../errors.ts";
import { HOW_TO_EXTRACT_LABELS, UNEXTRACTED_MARK } from "../metrics/envoy-stats.ts";
import type { Labels } from "../metrics/exposition.ts";
import { type Metric, type MetricKey, METRICS, type Reading, toFleet } from "./metrics.ts";
import { type Prometheus, quote } from "../metrics/prometheus.ts";
import { formatWindow } from "../metrics/window.ts";

export interface PrometheusScope {
  windowSeconds: number;
  /** The end of the window. By default, the server's present. */
  at?: Date;
  /** Labels that every series must have. */
  labels?: Labels;
}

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

function queryFor({ name, kind, labels }: Metric, matchers: string[], seconds: number): string {
  const selector = `${name}{${matchers.join(",")}}`;
  const grouping = labels.flatMap((label) => [label, `exported_${label}`]).join(", ");
  if (kind === "counter") return `round(sum by (${grouping}) (${growthOf(selector, seconds)}))`;
  return `${kind === "sum" ? "sum" : "avg"} by (${grouping}) (${selector})`;
}

/** For a query that only adds to a report. Managed services refuse some, such as a pattern for a metric's name. */
export async function ifAllowed<T>(answer: Promise<T[]>): Promise<T[]> {
  try {
    return await answer;
  } catch (error) {
    if (error instanceof UserError) return [];
    throw error;
  }
}

async function serverTime(prometheus: Prometheus): Promise<Date> {
  const [now] = await prometheus.query("vector(time())");
  return now ? new Date(Math.round(now.value * 1000)) : new Date();
}

/** Reads some of the filter's metrics from Prometheus, summed over pods by the server. */
export async function readPrometheus(
  prometheus: Prometheus,
  keys: readonly MetricKey[],
  scope: PrometheusScope,
): Promise<Reading> {
  // One instant for all queries, or a scrape between two of them could put more failures than samples on an edge.
  const at = scope.at ?? (await serverTime(prometheus));
  const matchers = Object.entries(scope.labels ?? {}).map(([label, value]) => `${label}=${quote(value)}`);

  const read = async (key: MetricKey) => {
    const samples = await prometheus.query(queryFor(METRICS[key], matchers, scope.windowSeconds), at);
    return samples.map((sample) => ({ ...sample, name: METRICS[key].name }));
  };
  const mangledInfo = [`__name__=~"buckstop_.*${UNEXTRACTED_MARK}info"`, ...matchers].join(",");
  const [mangled, ...results] = await Promise.all([
    ifAllowed(prometheus.query(`count(count by (job, instance) ({${mangledInfo}}))`, at)),
    ...[...new Set<MetricKey>(["info", ...keys])].map(read),
  ]);

  const samples = results.flat();
  const warnings = mangled.map(
    ({ value }) =>
      `${prometheus.name}: ${value} of its targets did not extract the labels. ${HOW_TO_EXTRACT_LABELS}`,
  );
  warnings.push(...prometheus.warnings);
  if (samples.length === 0) {
    const narrowed = matchers.length > 0 ? ` with ${matchers.join(", ")}` : "";
    throw new UserError(
      [`${prometheus.name}: no buckstop metrics${narrowed}. Does it scrape the sidecars?`, ...warnings].join(
        "\n",
      ),
    );
  }
  return { fleet: toFleet(samples), period: scope.windowSeconds, warnings };
}
