import { boundLosses, type Loss } from "./loss.ts";
import type { Fleet, MetricKey, Series } from "./metrics.ts";

export const STATUS_METRICS: MetricKey[] = [
  "info",
  "requests",
  "verdicts",
  "calls",
  "attempts",
  "retriesRemoved",
  "links",
  "ledgerFull",
];

/** Stop signals are left out: they are counted whether or not the app would have retried. */
const REMOVING = ["veto", "budget", "timeout_guard", "absorb"];

export interface Forecast {
  /** Retries that were made, and that enforcing would remove. */
  retriesRemoved: number;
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
  calls: number;
  /** The share of calls that a token or a trace id linked to a request; null without calls. */
  linked: number | null;
  /** Retries that Envoy made for this workload's calls. */
  retries: number;
  /** Retries that `enforce` took from them, by the filter's estimate. */
  retriesRemoved: number;
  ledgerFull: number;
  /** What would happen to this workload's calls if the whole fleet enforced; null if it already does. */
  ifEnforced: Forecast | null;
}

function linkedShare(links: Series): number | null {
  const linked = links.where({ kind: ["token", "trace"] }).total;
  const all = linked + links.where({ kind: "none" }).total;
  return all > 0 ? linked / all : null;
}

function isObserving({ info, verdicts, retriesRemoved }: Fleet): boolean {
  return [info, verdicts, retriesRemoved].some((series) => series.where({ mode: "observe" }).total > 0);
}

function forecast(removed: Series, loss: Loss | undefined): Forecast {
  return {
    retriesRemoved: removed.where({ mode: "observe" }).total,
    lostAtMost: loss?.envoy ?? 0,
    lostInAppsAtMost: loss?.apps ?? 0,
  };
}

export function findStatus(fleet: Fleet): WorkloadStatus[] {
  const losses = isObserving(fleet) ? boundLosses(fleet) : undefined;
  const indexes = new Map(STATUS_METRICS.map((key) => [key, fleet[key].index("workload")]));
  const workloads = new Set(STATUS_METRICS.flatMap((key) => fleet[key].values("workload")));

  return [...workloads].sort().map((workload) => {
    const own = (key: MetricKey): Series => indexes.get(key)!(workload);
    const running = (label: string): string[] =>
      own("info")
        .by(label)
        .flatMap(([labels, series]) => (series.total > 0 ? labels[label]! : []));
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
      requests: own("requests").total,
      calls: own("calls").total,
      linked: linkedShare(own("links")),
      retries: retries.reduce((a, b) => a + b, 0),
      retriesRemoved: removed.where({ mode: "enforce" }).total,
      ledgerFull: own("ledgerFull").total,
      ifEnforced: losses ? forecast(removed, losses.get(workload)) : null,
    };
  });
}
