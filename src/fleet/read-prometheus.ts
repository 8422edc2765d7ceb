import { UserError } from "../errors.ts";
import { HOW_TO_EXTRACT_LABELS, UNEXTRACTED_MARK } from "../metrics/envoy-stats.ts";
import type { Labels, Sample } from "../metrics/exposition.ts";
import { fromIstioSample, ISTIO_JOIN_LABELS, ISTIO_REQUESTS } from "../metrics/istio-services.ts";
import { oneOf, type Prometheus, quote } from "../metrics/prometheus.ts";
import { formatWindow } from "../metrics/window.ts";
import { Directory } from "./directory.ts";
import {
  type Fleet,
  type History,
  type Metric,
  type MetricKey,
  METRICS,
  type Reading,
  type Selection,
  toFleet,
} from "./metrics.ts";

const STEPS_IN_WINDOW = 10;
const WINDOWS_IN_HISTORY = 24;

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
async function ifAllowed<T>(answer: Promise<T[]>): Promise<T[]> {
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

/** Istio's counter has many series, so it is asked only about Services that nothing else joins to a workload. */
async function askIstio(
  prometheus: Prometheus,
  fleet: Fleet,
  matchers: string[],
  at: Date,
): Promise<Sample[]> {
  const directory = new Directory(fleet);
  const unjoined = [...fleet.calls.values("dependency"), ...fleet.edgeSamples.values("dependency")].filter(
    (name) => name.includes(".svc") && !directory.sees(directory.serviceOf(name)),
  );
  if (unjoined.length === 0) return [];
  const selector = ['reporter="destination"', oneOf("destination_service", unjoined), ...matchers].join(",");
  const query = `count by (${ISTIO_JOIN_LABELS.join(", ")}) (${ISTIO_REQUESTS}{${selector}})`;
  return (await ifAllowed(prometheus.query(query, at))).flatMap(fromIstioSample);
}

async function readHistory(
  prometheus: Prometheus,
  { key, labels }: Selection,
  matchers: string[],
  windowSeconds: number,
  end: Date,
): Promise<History> {
  const stepSeconds = Math.ceil(windowSeconds / STEPS_IN_WINDOW);
  const stepsInWindow = Math.ceil(windowSeconds / stepSeconds);
  const own = Object.entries(labels).map(([label, values]) => oneOf(label, values));
  const now = `${METRICS[key].name}{${[...own, ...matchers].join(",")}}`;
  // Not `increase`, which gives nothing for a step that is shorter than the time between scrapes.
  const query = `sum((${now} - ${now} offset ${formatWindow(stepSeconds)} >= 0) or ${now})`;
  const growth = await ifAllowed(
    prometheus.history(query, end, stepSeconds, stepsInWindow * WINDOWS_IN_HISTORY),
  );
  return { end, stepSeconds, stepsInWindow, growth: growth.map((value) => value ?? 0) };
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
  const joins = await askIstio(prometheus, toFleet(samples), matchers, at);
  warnings.push(...prometheus.warnings);
  if (samples.length === 0) {
    const narrowed = matchers.length > 0 ? ` with ${matchers.join(", ")}` : "";
    throw new UserError(
      [`${prometheus.name}: no buckstop metrics${narrowed}. Does it scrape the sidecars?`, ...warnings].join(
        "\n",
      ),
    );
  }
  return {
    fleet: toFleet([...samples, ...joins]),
    period: scope.windowSeconds,
    warnings,
    withoutFilter: [],
    history: (counter) => readHistory(prometheus, counter, matchers, scope.windowSeconds, at),
  };
}
