import { UserError } from "../errors.ts";
import { OWN_LISTENERS } from "../metrics/envoy-activity.ts";
import { HOW_TO_EXTRACT_LABELS, UNEXTRACTED_MARK } from "../metrics/envoy-stats.ts";
import type { Labels, Sample } from "../metrics/exposition.ts";
import { fromIstioSample, ISTIO_JOIN_LABELS, ISTIO_REQUESTS } from "../metrics/istio-services.ts";
import { oneOf, type Prometheus, quote } from "../metrics/prometheus.ts";
import { formatWindow } from "../metrics/window.ts";
import { asBypassed, BYPASSED_FROM, COUNTING_MODES } from "./bypassed.ts";
import { Directory } from "./directory.ts";
import {
  type Fleet,
  type History,
  type MetricKey,
  METRICS,
  type Reading,
  type Selection,
  toFleet,
} from "./metrics.ts";
import { queryFor, selectorOf } from "./queries.ts";

const STEPS_IN_WINDOW = 10;
const WINDOWS_IN_HISTORY = 24;
/** The hour before the window shows how many calls a request makes while all is well. */
const SECONDS_BEFORE = 3600;
const METRICS_BEFORE: MetricKey[] = ["requests", "verdicts", "calls", "attempts"];

export interface PrometheusScope {
  windowSeconds: number;
  /** The end of the window. By default, the server's present. */
  at?: Date;
  /** Labels that every series must have. */
  labels?: Labels;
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

/**
 * The gauges of the pods that served requests between their last two scrapes, while their filter counted none.
 * Envoy's counters have many series, so they are asked only about pods whose filter is silent.
 */
async function findBypassed(prometheus: Prometheus, matchers: string[], at: Date): Promise<Sample[]> {
  const grown = (name: string, ...more: string[]): string =>
    `sum by (job, instance) (idelta(${selectorOf(name, [...more, ...matchers])}[5m]))`;
  const running = `${selectorOf(METRICS.info.name, [oneOf("mode", COUNTING_MODES), ...matchers])} > 0`;
  const silent = [METRICS.requests, METRICS.calls].reduce(
    (pods, { name }) => `${pods} unless on (job, instance) ${grown(name)} > 0`,
    running,
  );
  const pods = await ifAllowed(prometheus.query(`count by (instance) (${silent})`, at));
  if (pods.length === 0) return [];
  const ofPods = oneOf(
    "instance",
    pods.map(({ labels }) => labels.instance ?? ""),
  );
  const byEnvoy = grown(
    "envoy_http_downstream_rq_total",
    ofPods,
    `envoy_http_conn_manager_prefix!~"${OWN_LISTENERS}"`,
  );
  const serving = `(${grown(ISTIO_REQUESTS, ofPods)} or ${byEnvoy}) >= ${BYPASSED_FROM}`;
  const query = queryFor(METRICS.info, matchers, 0, `(${silent}) and on (job, instance) ${serving}`);
  return (await ifAllowed(prometheus.query(query, at))).flatMap((found) => {
    const sample = { ...found, name: METRICS.info.name };
    return [asBypassed(sample), { ...sample, value: -sample.value }];
  });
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

  const read = async (wanted: readonly MetricKey[], seconds: number, end: Date): Promise<Sample[]> => {
    const readOne = async (key: MetricKey): Promise<Sample[]> => {
      const samples = await prometheus.query(queryFor(METRICS[key], matchers, seconds), end);
      return samples.map((sample) => ({ ...sample, name: METRICS[key].name }));
    };
    return (await Promise.all([...new Set(wanted)].map(readOne))).flat();
  };
  const start = new Date(at.getTime() - scope.windowSeconds * 1000);
  const wantedBefore = METRICS_BEFORE.filter((key) => keys.includes(key));
  const mangledInfo = [`__name__=~"buckstop_.*${UNEXTRACTED_MARK}info"`, ...matchers].join(",");
  const [mangled, samples, before, bypassed] = await Promise.all([
    ifAllowed(prometheus.query(`count(count by (job, instance) ({${mangledInfo}}))`, at)),
    read(["info", ...keys], scope.windowSeconds, at),
    read(wantedBefore, SECONDS_BEFORE, start),
    keys.includes("info") ? findBypassed(prometheus, matchers, at) : [],
  ]);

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
    fleet: {
      ...toFleet([...samples, ...bypassed, ...joins]),
      before: { fleet: toFleet(before), windows: SECONDS_BEFORE / scope.windowSeconds },
    },
    period: scope.windowSeconds,
    warnings,
    withoutFilter: [],
    draining: [],
    history: (counter) => readHistory(prometheus, counter, matchers, scope.windowSeconds, at),
  };
}
