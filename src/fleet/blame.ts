import type { Sample } from "../metrics/exposition.ts";
import {
  compareText,
  type Fleet,
  labelOf,
  type MetricKey,
  type Series,
  sum,
  workloadBehind,
} from "./metrics.ts";

export const BLAME_METRICS: MetricKey[] = ["info", "verdicts", "calls", "rootErrors"];

export interface Savings {
  /** Requests that `enforce` kept from the owner. */
  prevented: number;
  /** Requests that reached the owner in `observe`, and that enforcing would keep from it. */
  preventable: number;
}

/** The errors of one owner at one endpoint of a gateway. */
export interface Root extends Savings {
  gateway: string;
  endpoint: string;
  errors: number;
  /** The most calls between the gateway and the owner. */
  hops: number;
  /** The most of them that were retried for one error. */
  layers: number;
}

export interface Owner extends Savings {
  owner: string;
  /** Errors that its own sidecars claimed; null if they are not among the sources. */
  claimed: number | null;
  /** Errors that reached a gateway. */
  rootErrors: number;
  roots: Root[];
}

export interface Blame extends Savings {
  /** Whether any source is a gateway. Without one there are no roots, and no estimate. */
  seesGateway: boolean;
  owners: Owner[];
  /** Failing dependencies that are not among the sources, such as databases. */
  unseenDependencies: { dependency: string; failedCalls: number; callers: string[] }[];
}

function countIn(sample: Sample, label: "hops" | "layers"): number {
  return Number.parseInt(labelOf(sample, label), 10) || 0;
}

/**
 * With n attempts at each of k layers, one error at the root costs its owner n^k requests. Without ownership
 * every hop would be such a layer; with it, one is.
 */
function savingsOf(errors: Series, retries: number): Savings {
  const spared = (from: number, to: number): number =>
    Math.max(0, (1 + retries) ** from - (1 + retries) ** to);
  const over = (mode: string, each: (sample: Sample) => number): number =>
    sum(errors.where({ mode }).samples, (sample) => sample.value * each(sample));
  return {
    prevented: over("enforce", (sample) => spared(countIn(sample, "hops"), countIn(sample, "layers"))),
    preventable: over("observe", (sample) => spared(countIn(sample, "layers"), 1)),
  };
}

function rootsOf(errors: Series, retries: number): Root[] {
  return errors
    .by("workload", "endpoint")
    .filter(([, series]) => series.total > 0)
    .map(([{ workload, endpoint }, series]) => {
      const most = (label: "hops" | "layers"): number =>
        series.samples.reduce(
          (max, sample) => (sample.value > 0 ? Math.max(max, countIn(sample, label)) : max),
          0,
        );
      const depth = { hops: most("hops"), layers: most("layers") };
      return { gateway: workload, endpoint, errors: series.total, ...depth, ...savingsOf(series, retries) };
    })
    .sort((a, b) => b.errors - a.errors);
}

function unseenDependencies(fleet: Fleet, workloads: Set<string>): Blame["unseenDependencies"] {
  return fleet.calls
    .where({ outcome: ["failure", "timeout", "unreached"] })
    .by("dependency")
    .filter(
      ([{ dependency }, calls]) => calls.total > 0 && workloadBehind(dependency, workloads) === undefined,
    )
    .map(([{ dependency }, calls]) => ({
      dependency,
      failedCalls: calls.total,
      callers: calls.by("workload").flatMap(([{ workload }, own]) => (own.total > 0 ? workload : [])),
    }))
    .sort((a, b) => b.failedCalls - a.failedCalls);
}

/** Who owns the errors, the worst first. `retries` is what each hop is taken to allow. */
export function findBlame(fleet: Fleet, retries: number): Blame {
  const workloads = new Set([...fleet.info.values("workload"), ...fleet.verdicts.values("workload")]);
  const verdictsOf = fleet.verdicts.index("workload");
  const errorsOf = fleet.rootErrors.index("owner");

  const owners = [...new Set([...workloads, ...fleet.rootErrors.values("owner")])]
    .map((owner): Owner => {
      const verdicts = verdictsOf(owner);
      const errors = errorsOf(owner);
      return {
        owner,
        claimed: workloads.has(owner) ? verdicts.total - verdicts.where({ reason: "passed" }).total : null,
        rootErrors: errors.total,
        ...savingsOf(errors, retries),
        roots: rootsOf(errors, retries),
      };
    })
    .filter(({ claimed, rootErrors }) => rootErrors > 0 || (claimed ?? 0) > 0)
    .sort(
      (a, b) =>
        b.rootErrors - a.rootErrors || (b.claimed ?? 0) - (a.claimed ?? 0) || compareText(a.owner, b.owner),
    );

  return {
    seesGateway: fleet.info.where({ role: "edge" }).total > 0 || fleet.rootErrors.total > 0,
    ...savingsOf(fleet.rootErrors, retries),
    owners,
    unseenDependencies: unseenDependencies(fleet, workloads),
  };
}
