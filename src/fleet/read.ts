import { UserError } from "../errors.ts";
import { isAddress } from "../io/http.ts";
import type { Labels } from "../metrics/exposition.ts";
import type { MetricKey, Reading } from "./metrics.ts";
import { Prometheus } from "../metrics/prometheus.ts";
import { readPods, readPodsSince, watchPods } from "./read-pods.ts";
import { readPrometheus } from "./read-prometheus.ts";
import { formatWindow } from "../metrics/window.ts";

const MAX_WATCH_SECONDS = 3600;

/** The options that status, blame and edges share. */
export interface SourceOptions {
  prometheus?: string;
  /** In seconds. */
  window?: number;
  since?: string[];
  sinceStart?: boolean;
  at?: Date;
  label?: Labels;
  header?: string[];
}

/** What a command needs, and the windows that suit it when the user gives none. */
export interface Question {
  metrics: readonly MetricKey[];
  prometheusSeconds: number;
  /** Without it, admin addresses are read once. */
  watchSeconds?: number;
}

/** Reads the fleet's metrics from wherever the command line says. */
export async function readFleet(
  sources: string[],
  options: SourceOptions,
  question: Question,
  onProgress: (text: string) => void,
): Promise<Reading> {
  if (options.prometheus !== undefined) {
    if (sources.length > 0)
      throw new UserError("Give --prometheus or other sources: both would count pods twice.");
    const prometheus = new Prometheus(options.prometheus, { headers: options.header });
    return readPrometheus(prometheus, question.metrics, {
      windowSeconds: options.window ?? question.prometheusSeconds,
      at: options.at,
      labels: options.label,
    });
  }
  if (sources.length === 0) {
    throw new UserError(
      "Give Envoy admin addresses, saved stats files (- for standard input), or --prometheus.",
    );
  }
  if (options.at || options.label || options.header) {
    throw new UserError("--at, --label and --header need --prometheus.");
  }
  if (options.sinceStart) return readPods(sources);
  if (options.since) return readPodsSince(sources, options.since);

  const file = sources.find((source) => !isAddress(source));
  if (file !== undefined && options.window !== undefined) {
    throw new UserError(`${file}: a file has no window. Give an earlier file to --since instead.`);
  }
  const seconds = options.window ?? question.watchSeconds;
  if (file !== undefined || seconds === undefined) return readPods(sources);
  if (seconds > MAX_WATCH_SECONDS) {
    throw new UserError("Admin addresses keep no history, and are watched for at most 1h. Use --prometheus.");
  }
  onProgress(`Watching for ${formatWindow(seconds)}...`);
  return watchPods(sources, seconds);
}
