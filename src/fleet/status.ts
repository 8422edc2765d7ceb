import { groupBy } from "../io/collections.ts";
import { DENYING, repeatsAfterSignals } from "./attempts.ts";
import { type BlindSpot, findDeafApps } from "./blind-spots.ts";
import { CALL_GRAPH_METRICS, CallGraph, type Hop } from "./call-graph.ts";
import { boundLosses, type Loss } from "./loss.ts";
import { type Fleet, type MetricKey, type Series, sum } from "./metrics.ts";

export const STATUS_METRICS: MetricKey[] = [
  "info",
  "requests",
  "requestsAtRest",
  "verdicts",
  "vetoes",
  "lifts",
  "cures",
  "links",
  "ledgerFull",
  ...CALL_GRAPH_METRICS.filter((key) => !key.startsWith("edge")),
];

/** Stop signals are left out: they are counted whether or not the app would have retried. */
const REMOVING = ["veto", ...DENYING, "absorb"];

export interface Forecast {
  /** Retries that were made, and that enforcing would remove. */
  retriesRemoved: number;
  /** Further retries in the app's own code that came after what would have been a stop signal. */
  appRetriesStopped: number;
  /** Enforcing would lose at most so many requests through Envoy's retries. */
  lostAtMost: number;
  /** And at most so many more, if the app retries in its own code. */
  lostInAppsAtMost: number;
}

export interface WorkloadStatus {
  workload: string;
  /** Pods that run the filter now. */
  pods: number;
  versions: string[];
  modes: string[];
  roles: string[];
  requests: number;
  /** The share of them that were handled at rest; null without requests. */
  atRest: number | null;
  calls: number;
  /** The share of calls that a token or a trace id linked to a request; null without calls. */
  linked: number | null;
  /** Retries that Envoy made for this workload's calls. */
  retries: number;
  /** Failed calls with which the app repeated a failed call. */
  appRetries: number;
  /** Calls that asked the callee to leave out its veto, or in `observe` would have. */
  lifts: number;
  /** Calls that succeeded on one of Envoy's retries. */
  cures: number;
  /** Retries that `enforce` took from them, by the filter's estimate. */
  retriesRemoved: number;
  ledgerFull: number;
  /** What would happen to this workload's calls if the whole fleet enforced; null if it already does. */
  ifEnforced: Forecast | null;
  blindSpots: BlindSpot[];
}

function linkedShare(links: Series): number | null {
  const linked = links.where({ kind: ["token", "trace"] }).total;
  const all = linked + links.where({ kind: "none" }).total;
  return all > 0 ? linked / all : null;
}

function isObserving({ info, verdicts, retriesRemoved }: Fleet): boolean {
  return [info, verdicts, retriesRemoved].some((series) => series.where({ mode: "observe" }).total > 0);
}

function forecast(removed: Series, hops: Hop[], loss: Loss | undefined): Forecast {
  const unabsorbed = (hop: Hop): number =>
    repeatsAfterSignals(hop, "observe") - hop.removed("observe", "absorb");
  return {
    retriesRemoved: removed.where({ mode: "observe" }).total,
    appRetriesStopped: sum(hops, (hop) => Math.max(0, unabsorbed(hop))),
    lostAtMost: loss?.envoy ?? 0,
    lostInAppsAtMost: loss?.apps ?? 0,
  };
}

export function findStatus(fleet: Fleet): WorkloadStatus[] {
  const graph = new CallGraph(fleet);
  const losses = isObserving(fleet) ? boundLosses(fleet, graph) : undefined;
  const deafApps = groupBy(findDeafApps(graph), (spot) => spot.service);
  const indexes = new Map(STATUS_METRICS.map((key) => [key, fleet[key].index("workload")]));
  const workloads = new Set(
    STATUS_METRICS.flatMap((key) => (key === "servedBy" ? [] : fleet[key].values("workload"))),
  );

  return [...workloads].sort().map((workload) => {
    const own = (key: MetricKey): Series => indexes.get(key)!(workload);
    const running = (label: string): string[] =>
      own("info")
        .by(label)
        .flatMap(([labels, series]) => (series.total > 0 ? labels[label]! : []));
    const requests = own("requests").total;
    const filters = own("info").by("filter", "role");
    const removed = own("retriesRemoved").where({ mechanism: REMOVING });
    const attemptsOf = own("attempts").index("dependency", "outcome");
    // A call that found no route made no attempt, and must not cancel another call's retry.
    const retries = own("calls")
      .by("dependency", "outcome")
      .map(([{ dependency, outcome }, calls]) =>
        Math.max(0, attemptsOf(dependency, outcome).total - calls.total),
      );
    return {
      workload,
      pods: Math.max(0, ...filters.map(([, series]) => series.total)),
      versions: running("version"),
      modes: running("mode"),
      roles: running("role"),
      requests,
      atRest: requests > 0 ? Math.min(1, own("requestsAtRest").total / requests) : null,
      calls: own("calls").total,
      linked: linkedShare(own("links")),
      retries: retries.reduce((a, b) => a + b, 0),
      appRetries: own("appRetries").total,
      lifts: own("lifts").total,
      cures: own("cures").total,
      retriesRemoved: removed.where({ mode: "enforce" }).total,
      ledgerFull: own("ledgerFull").total,
      ifEnforced: losses ? forecast(removed, graph.from(workload), losses.get(workload)) : null,
      blindSpots: deafApps.get(workload) ?? [],
    };
  });
}
