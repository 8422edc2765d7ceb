/**
 * An upper bound on the requests that `enforce` would lose, from what `observe` counted.
 *
 * A request is lost only if one of its calls succeeded on a retry that enforcing removes. So the recovered calls
 * bound the loss. Most of them would keep their retry, though: it goes only if the callee unclaimed the error, or
 * if the budget or the timeout guard stepped in. Those events are a second bound, and the smaller one holds.
 */
import { type Fleet, groupBy, sum, workloadBehind } from "./metrics.ts";

export interface Loss {
  /** Through retries that Envoy would no longer make. */
  envoy: number;
  /** In addition, if apps retry in their own code and would be stopped. */
  apps: number;
}

/** For each dependency, at most how many of the errors that it sent would newly carry a veto. */
function possibleVetoes(fleet: Fleet): Map<string, number> {
  const workloads = new Set(fleet.verdicts.values("workload"));
  const verdictsOf = fleet.verdicts.index("workload");
  const attemptsTo = fleet.attempts.index("dependency");
  const callsTo = fleet.calls.index("dependency");
  const failedAttempts = (dependency: string): number =>
    attemptsTo(dependency).where({ outcome: ["recovered", "failure", "timeout"] }).total -
    callsTo(dependency).where({ outcome: "recovered" }).total;

  const vetoes = new Map<string, number>();
  const byCallee = groupBy(fleet.calls.values("dependency"), (name) => workloadBehind(name, workloads) ?? "");
  byCallee.delete("");
  for (const [callee, dependencies] of byCallee) {
    const verdicts = verdictsOf(callee);
    const unclaimed = verdicts.where({ reason: "passed", mode: "observe" }).total;
    // Errors that callers saw and the callee did not count may come from pods that are not among the sources.
    const unexplained = Math.max(0, sum(dependencies, failedAttempts) - verdicts.total);
    for (const dependency of dependencies) vetoes.set(dependency, unclaimed + unexplained);
  }
  return vetoes;
}

/** The bound for the calls of each workload. */
export function boundLosses(fleet: Fleet): Map<string, Loss> {
  const vetoes = possibleVetoes(fleet);
  const removedFrom = fleet.retriesRemoved.where({ mode: "observe" }).index("workload", "dependency");
  const losses = new Map<string, Loss>();

  for (const [{ workload, dependency }, calls] of fleet.calls.by("workload", "dependency")) {
    const removed = removedFrom(workload, dependency);
    const denied = removed.where({ mechanism: ["budget", "timeout_guard"] }).total;
    const stopped = removed.where({ mechanism: ["stop_signal", "absorb"] }).total;
    const recovered = calls.where({ outcome: "recovered" }).total;
    // An app's retry that is not linked, or has another URL, looks like any other successful call.
    const succeeded = calls.where({ outcome: ["success", "recovered"] }).total;

    const loss = losses.get(workload) ?? { envoy: 0, apps: 0 };
    loss.envoy += Math.min(recovered, (vetoes.get(dependency) ?? Infinity) + denied);
    loss.apps += Math.min(stopped, succeeded);
    losses.set(workload, loss);
  }
  return losses;
}
