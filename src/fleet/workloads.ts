import { memoized } from "./memoized.ts";
import type { Fleet, MetricKey, Series } from "./metrics.ts";

export const WORKLOAD_METRICS: MetricKey[] = [
  "info",
  "requests",
  "retriedRequests",
  "refusedRequests",
  "verdicts",
  "vetoes",
  "links",
];

/** What a workload's own filter has counted, whatever the dependency. */
export interface Workload {
  proxy: "sidecar" | "gateway" | "relay";
  /** Whether a pod runs 0.2.0, which knows a repeat only if it is linked and fails, and never refuses a request. */
  runsOldRelease: boolean;
  requests: number;
  /** Those that the filter knew for retries, and those of them that it answered itself, or in `observe` would have. */
  retried: number;
  refused: number;
  wouldRefuse: number;
  /** Requests that the app answered with an error. */
  failed: number;
  /** Whether it vetoed retries of its errors. */
  vetoes: boolean;
  /** The share of calls that a token or a trace id linked to a request; null without calls. */
  linked: number | null;
  /** The same before the window, and how many such windows that took. */
  before?: Workload & { windows?: number };
}

function linkedShare(links: Series): number | null {
  const linked = links.where({ kind: ["token", "trace"] }).total;
  const all = linked + links.where({ kind: "none" }).total;
  return all > 0 ? linked / all : null;
}

export function workloadsOf(fleet: Fleet): (name: string) => Workload {
  const indexes = new Map(WORKLOAD_METRICS.map((key) => [key, fleet[key].index("workload")]));
  const before = fleet.before && workloadsOf(fleet.before.fleet);
  return memoized((name: string): Workload => {
    const own = (key: MetricKey): Series => indexes.get(key)!(name);
    const roles = own("info").values("role");
    const versions = own("info").by("version");
    return {
      proxy: roles.includes("edge") ? "gateway" : roles.includes("relay") ? "relay" : "sidecar",
      runsOldRelease:
        versions.length === 0 ||
        versions.some(([{ version }, pods]) => version === "0.2.0" && pods.total > 0),
      requests: own("requests").total,
      retried: own("retriedRequests").total,
      refused: own("refusedRequests").where({ mode: "enforce" }).total,
      wouldRefuse: own("refusedRequests").where({ mode: "observe" }).total,
      failed: own("verdicts").total,
      vetoes: own("vetoes").where({ mode: "enforce" }).total > 0,
      linked: linkedShare(own("links")),
      before: before && { ...before(name), windows: fleet.before?.windows },
    };
  });
}
