import { classOf, type EdgeClass } from "../metrics/edge-class.ts";
import type { Fleet, MetricKey } from "./metrics.ts";

export const EDGES_METRICS: MetricKey[] = ["edgeSamples", "edgeFailures", "edgeScore", "servedBy"];

export interface Edge {
  workload: string;
  endpoint: string;
  dependency: string;
  /** Sampled requests in which the dependency failed. */
  samples: number;
  /** Those of them that failed too. */
  failures: number;
  /** Failures over samples. */
  p: number;
  /** The moving P by which the sidecars blame now, averaged over pods; null once the pods are gone. */
  recentP: number | null;
  class: EdgeClass;
}

/** Every edge whose dependency has failed. With fewer than `minSamples`, its class is unknown. */
export function findEdges(fleet: Fleet, minSamples: number): Edge[] {
  const failuresOf = fleet.edgeFailures.index("workload", "endpoint", "dependency");
  const scoresOf = fleet.edgeScore.index("workload", "endpoint", "dependency");
  return fleet.edgeSamples
    .by("workload", "endpoint", "dependency")
    .filter(([, series]) => series.total > 0)
    .map(([{ workload, endpoint, dependency }, { total: samples }]) => {
      // A scrape is not atomic, and may see a failure before its sample.
      const failures = Math.min(samples, failuresOf(workload, endpoint, dependency).total);
      const scores = scoresOf(workload, endpoint, dependency);
      const p = failures / samples;
      return {
        workload,
        endpoint,
        dependency,
        samples,
        failures,
        p,
        recentP: scores.samples.length > 0 ? scores.total / scores.samples.length / 1000 : null,
        class: samples >= minSamples ? classOf(p) : "unknown",
      };
    });
}
