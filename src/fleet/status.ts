import { groupBy } from "../io/collections.ts";
import { repeatsAfterSignals } from "./attempts.ts";
import { type BlindSpot, findDeafApps } from "./blind-spots.ts";
import { CALL_GRAPH_METRICS, CallGraph } from "./call-graph.ts";
import { DENYING, type Hop } from "./hop.ts";
import { boundLosses, type Loss } from "./loss.ts";
import { clamp, type Fleet, type MetricKey, OVERFLOW, type Series, sum } from "./metrics.ts";
import { Traffic } from "./traffic.ts";

export const STATUS_METRICS: MetricKey[] = [
  ...CALL_GRAPH_METRICS,
  "requestsAtRest",
  "lifts",
  "ledgerFull",
  "tableFull",
];

export interface Forecast {
  /** Retries that were made, and that enforcing would remove. */
  retriesRemoved: number;
  /** Further retries in the app's own code that came after what would have been a stop signal. */
  appRetriesStopped: number;
  /** Enforcing would lose at most so many requests. */
  lostAtMost: number;
  /** And at most so many more, if the app obeys stop signals and retries in a way that no count shows. */
  lostInAppsAtMost: number;
}

export interface WorkloadStatus {
  workload: string;
  /** Pods that report the filter now. */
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
  /** Retries that its app made or, at a gateway, its end clients. */
  repeats: number;
  /** Those of them that the filter knew for repeats, and so could refuse. */
  repeatsRecognized: number;
  /** Failed calls with which the app repeated a failed call. */
  appRetries: number;
  /** Retries that reached it from callers whose filter is not among the sources. */
  retriesFromUnseen: number;
  /** Calls that asked the callee to leave out its veto, or in `observe` would have. */
  lifts: number;
  /** Calls that succeeded on one of Envoy's retries. */
  cures: number;
  /** Retries that `enforce` is known to have taken from its calls, and retries that its own sidecar refused. */
  retriesRemoved: number;
  ledgerFull: number;
  /** For each other table that was full, the names or records that found no room. */
  tablesFull: Record<string, number>;
  /** What would happen at this workload if the whole fleet enforced; null if it already does. */
  ifEnforced: Forecast | null;
  blindSpots: BlindSpot[];
}

function isObserving({ info, verdicts, retriesRemoved }: Fleet): boolean {
  return [info, verdicts, retriesRemoved].some((series) => series.where({ mode: "observe" }).total > 0);
}

/** Stop signals are left out: they are counted whether or not the app heeds them. */
const wouldRemove = (hop: Hop): number => hop.removed("observe", "veto", ...DENYING, "absorb");

function forecast(workload: string, traffic: Traffic, loss: Loss): Forecast {
  const { graph } = traffic;
  const hops = graph.from(workload);
  const unrefused = (hop: Hop): number =>
    repeatsAfterSignals(hop, "observe", traffic) - hop.removed("observe", "absorb");
  // What its callers would remove never reaches its own sidecar.
  const refused = graph.workload(workload).wouldRefuse - sum(graph.into(workload), wouldRemove);
  const made = (hop: Hop): number => hop.envoyRetries + traffic.repeats(hop);
  return {
    retriesRemoved:
      sum(hops, (hop) => Math.min(made(hop), wouldRemove(hop))) +
      Math.round(clamp(refused, 0, traffic.loadOn(workload).unseenRetries)),
    appRetriesStopped: sum(hops, (hop) => Math.max(0, unrefused(hop))),
    lostAtMost: loss.atMost,
    lostInAppsAtMost: loss.inAppsAtMost,
  };
}

/** The fewest dependencies with which the table of 0.2.0 can be full. Below, `other` is a call with no route. */
const OLD_PLACES = 64;

/** Release 0.2.0 shows a full table only by the name that it gives to what found no room. */
function fullTables(tableFull: Series, calls: Series, runsOldRelease: boolean): Record<string, number> {
  const counts = tableFull.by("kind").map(([{ kind }, { total }]): [string, number] => [kind, total]);
  if (runsOldRelease && calls.values("dependency").length > OLD_PLACES)
    counts.unshift(["dependencies", calls.where({ dependency: OVERFLOW }).total]);
  return Object.fromEntries(counts.filter(([, count]) => count > 0));
}

export function findStatus(fleet: Fleet): WorkloadStatus[] {
  const graph = new CallGraph(fleet);
  const traffic = new Traffic(graph);
  const lossOf = isObserving(fleet) ? boundLosses(fleet, traffic) : undefined;
  const deafApps = groupBy(findDeafApps(traffic), (spot) => spot.service);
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
    const { requests, refused, linked, runsOldRelease } = graph.workload(workload);
    const hops = graph.from(workload);
    const filters = own("info").by("filter", "role");
    return {
      workload,
      pods: Math.max(0, ...filters.map(([, series]) => series.total)),
      versions: running("version"),
      modes: running("mode"),
      roles: running("role"),
      requests,
      atRest: requests > 0 ? Math.min(1, own("requestsAtRest").total / requests) : null,
      calls: own("calls").total,
      linked,
      retries: sum(hops, (hop) => hop.envoyRetries),
      repeats: sum(hops, traffic.repeats),
      repeatsRecognized: sum(hops, (hop) =>
        Math.min(traffic.repeats(hop), hop.recognized("proven", "likely")),
      ),
      appRetries: own("appRetries").total,
      retriesFromUnseen: Math.round(traffic.loadOn(workload).unseenRetries),
      lifts: own("lifts").total,
      cures: own("cures").total,
      retriesRemoved:
        refused + sum(hops, (hop) => traffic.vetoed(hop) + hop.removed("enforce", ...DENYING) + hop.refused),
      ledgerFull: own("ledgerFull").total,
      tablesFull: fullTables(own("tableFull"), own("calls"), runsOldRelease),
      ifEnforced: lossOf ? forecast(workload, traffic, lossOf(workload)) : null,
      blindSpots: deafApps.get(workload) ?? [],
    };
  });
}
