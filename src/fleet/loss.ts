/**
 * An upper bound on the requests that `enforce` would lose, from what `observe` counted.
 *
 * A request is lost only if one of its calls succeeded on a retry that enforcing removes. So the recovered calls
 * bound the loss. Most of them would keep their retry, though: it goes only if the callee vetoed it, or if a
 * bucket, the budget or the timeout guard denied it. Those events are a second bound, and the smaller one holds.
 */
import { groupBy } from "../io/collections.ts";
import { DENYING } from "./attempts.ts";
import { CallGraph, callsOf, FAILED, type Hop } from "./call-graph.ts";
import { type Fleet, type Series, sum } from "./metrics.ts";

export interface Loss {
  /** Through retries that Envoy would no longer make. */
  envoy: number;
  /** In addition, if apps retry in their own code and would be stopped. */
  apps: number;
}

/** Releases before 0.2 count no vetoes, and send one with every error that they unclaim. */
function countsVetoes(info: Series): boolean {
  const versions = info.values("version");
  return versions.length > 0 && versions.every((version) => !/^0\.[01]\./.test(version));
}

/**
 * For each workload, at most how many of its errors would newly carry a veto. In `observe`, lifts are earned by cures
 * that retries further down helped to make. So an error may lose its lift wherever one of those would be removed.
 */
function ownVetoes(fleet: Fleet, graph: CallGraph, relays: Set<string>): (workload: string) => number {
  const infoOf = fleet.info.index("workload");
  const passedOf = fleet.verdicts.where({ reason: "passed", mode: "observe" }).index("workload");
  const vetoesOf = fleet.vetoes.where({ mode: "observe" }).index("workload");
  const known = new Map<string, number>();

  return function vetoesBy(workload: string): number {
    if (known.has(workload)) return known.get(workload)!;
    const hops = graph.from(workload);
    const counted = vetoesOf(workload).total;
    const unclaimed = relays.has(workload)
      ? Math.max(counted, callsOf(hops, ...FAILED))
      : passedOf(workload).total;
    if (!countsVetoes(infoOf(workload))) return unclaimed;
    known.set(workload, counted); // for a cycle
    const below = sum(hops, (hop) => vetoesBy(hop.callee) + hop.removed("observe", ...DENYING));
    known.set(workload, Math.min(unclaimed, Math.max(counted, below)));
    return known.get(workload)!;
  };
}

/** For each callee, at most how many of the errors that its callers got would newly carry a veto. */
function possibleVetoes(fleet: Fleet, graph: CallGraph): Map<string, number> {
  const verdictsOf = fleet.verdicts.index("workload");
  const relays = new Set(fleet.info.where({ role: "relay" }).values("workload"));
  const vetoesBy = ownVetoes(fleet, graph, relays);
  const failedAttempts = (hop: Hop): number =>
    hop.attempts("recovered", "failure", "timeout") - hop.calls("recovered");

  const vetoes = new Map<string, number>();
  for (const [callee, hops] of groupBy(graph.hops, (hop) => hop.callee)) {
    if (!graph.directory.sees(callee)) continue;
    // Errors that callers saw and the callee did not count may come from pods that are not among the sources.
    const counted = relays.has(callee) ? callsOf(graph.from(callee), ...FAILED) : verdictsOf(callee).total;
    const unexplained = Math.max(0, sum(hops, failedAttempts) - counted);
    // A caller may reach it through a relay without knowing, as through an egress gateway.
    const onTheWay = sum(hops, ({ caller }) => (relays.has(caller) ? vetoesBy(caller) : 0));
    vetoes.set(callee, vetoesBy(callee) + unexplained + onTheWay);
  }
  return vetoes;
}

/** The calls that succeeded on a retry which the caller's own filter would have denied. */
function deniedCures(hop: Hop, cures: Series): number {
  // A pod of 0.1 counts no cures, so any of its recovered calls may be one whose retries it would deny.
  const uncounted = Math.max(0, hop.calls("recovered") - cures.total);
  const denials = hop.removed("observe", "budget", "timeout_guard");
  const denied = cures.where({ kind: "denied" }).total;
  // Which calls are denied is chance, so `enforce` would deny others: allow three standard deviations of the difference.
  return Math.ceil(denied + 3 * Math.sqrt(2 * denied)) + Math.min(uncounted, denials);
}

/** The bound for the calls of each workload. */
export function boundLosses(fleet: Fleet, graph = new CallGraph(fleet)): Map<string, Loss> {
  const vetoes = possibleVetoes(fleet, graph);
  const curesOf = fleet.cures.index("workload", "dependency");
  const losses = new Map<string, Loss>();

  for (const hop of graph.hops) {
    const denied = deniedCures(hop, curesOf(hop.caller, hop.dependency));
    const loss = losses.get(hop.caller) ?? { envoy: 0, apps: 0 };
    loss.envoy += Math.min(hop.calls("recovered"), (vetoes.get(hop.callee) ?? Infinity) + denied);
    // An app's retry that is not linked, or has another URL, looks like any other successful call.
    loss.apps += Math.min(hop.removed("observe", "stop_signal", "absorb"), hop.calls("success", "recovered"));
    losses.set(hop.caller, loss);
  }
  return losses;
}
