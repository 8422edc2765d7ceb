/**
 * An upper bound on the requests that `enforce` would lose, from what `observe` counted.
 *
 * A request is lost only if one of its calls succeeded on a retry that enforcing removes. So the calls that a retry
 * saved bound the loss. Most of them would keep their retry, though: it goes only if it is vetoed, denied or refused,
 * or if the app is told to stop. Those events are a second bound, and the smaller one holds.
 */
import type { CallGraph } from "./call-graph.ts";
import { callsOf, DENYING, FAILED, type Hop, SUCCESSFUL } from "./hop.ts";
import { memoized } from "./memoized.ts";
import { type Fleet, sum } from "./metrics.ts";
import type { Traffic } from "./traffic.ts";

export interface Loss {
  /** Through the retries of its own calls, and through those of its callers that run no filter. */
  atMost: number;
  /** In addition, if its app obeys stop signals and retries in a way that no count shows. */
  inAppsAtMost: number;
}

/** Which calls lose their retries is chance, so `enforce` would hit others: allow three standard deviations. */
function withMargin(events: number): number {
  return Math.ceil(events + 3 * Math.sqrt(2 * events));
}

/**
 * For each workload, at most how many retries of its errors it would newly veto or refuse. In `observe`, lifts are
 * earned by cures that retries further down helped to make. So an error may lose its lift wherever one of those goes.
 */
function ownStops(fleet: Fleet, graph: CallGraph): (workload: string) => number {
  const passedOf = fleet.verdicts.where({ reason: "passed", mode: "observe" }).index("workload");
  const vetoesOf = fleet.vetoes.where({ mode: "observe" }).index("workload");
  const known = new Map<string, number>();

  return function stopsBy(workload: string): number {
    if (known.has(workload)) return known.get(workload)!;
    const { proxy, wouldRefuse } = graph.workload(workload);
    const hops = graph.from(workload);
    const counted = vetoesOf(workload).total;
    const unclaimed = proxy === "relay" ? callsOf(hops, ...FAILED) : passedOf(workload).total;
    known.set(workload, counted + wouldRefuse); // for a cycle
    const below = sum(hops, (hop) => stopsBy(hop.callee) + hop.removed("observe", ...DENYING, "absorb"));
    known.set(workload, Math.max(counted, Math.min(unclaimed, below)) + wouldRefuse);
    return known.get(workload)!;
  };
}

/** At most how many of the errors that its callers got from a service would newly go without a retry. */
function possibleStops(callee: string, graph: CallGraph, stopsBy: (workload: string) => number): number {
  if (!graph.directory.sees(callee)) return Infinity;
  const { proxy, failed } = graph.workload(callee);
  const hops = graph.into(callee).flatMap((hop) => (hop.relay ? [hop, hop.relay.hop] : hop));
  const distinct = [...new Set(hops)];
  const failedAttempts = sum(
    distinct,
    (hop) => hop.attempts("recovered", "failure", "timeout") - hop.calls("recovered"),
  );
  // Errors that callers saw and the callee did not count may come from pods that are not among the sources.
  const counted = proxy === "relay" ? callsOf(graph.from(callee), ...FAILED) : failed;
  // A caller may reach it through a relay without knowing, as through an egress gateway.
  const relays = distinct.filter(({ caller }) => graph.workload(caller).proxy === "relay");
  return (
    stopsBy(callee) + Math.max(0, failedAttempts - counted) + sum(relays, ({ caller }) => stopsBy(caller))
  );
}

function lossOn(hop: Hop, stops: number, traffic: Traffic): Loss {
  const succeeded = hop.calls(...SUCCESSFUL);
  // A repeat that the filter does not know looks like any other successful call.
  const unknown = Math.max(
    0,
    traffic.repeats(hop) - Math.max(hop.recognized("proven", "likely"), hop.appRetries),
  );
  const saved = Math.min(succeeded, Math.max(hop.calls("recovered"), hop.cures()) + unknown);
  const savedByApp = Math.min(saved, hop.curedByRepeat + unknown);
  // After 0.2.0, a success that would have been refused counts among the denied cures.
  const refusals = traffic.graph.workload(hop.caller).runsOldRelease ? ["absorb"] : [];
  const toldToStop = hop.removed("observe", "stop_signal", ...refusals);
  const byApp = Math.min(savedByApp, toldToStop);
  return {
    atMost: Math.min(saved, stops + withMargin(hop.cures("denied")) + byApp),
    inAppsAtMost: Math.min(succeeded, toldToStop) - byApp,
  };
}

/** The bound for each workload. */
export function boundLosses(fleet: Fleet, traffic: Traffic): (workload: string) => Loss {
  const { graph } = traffic;
  const stopsBy = ownStops(fleet, graph);
  const stopsAt = memoized((callee: string) => possibleStops(callee, graph, stopsBy));

  return (workload) => {
    const losses = graph.from(workload).map((hop) => lossOn(hop, stopsAt(hop.callee), traffic));
    // Nothing counts the retries of a caller without the filter, so any success of its may have been one.
    const { proxy, requests, failed } = graph.workload(workload);
    const unseen = proxy === "gateway" ? 0 : Math.min(traffic.loadOn(workload).unseen, requests - failed);
    const ofUnseen = Math.max(0, Math.min(unseen, stopsBy(workload)));
    return {
      atMost: Math.ceil(ofUnseen + sum(losses, (loss) => loss.atMost)),
      inAppsAtMost: Math.ceil(sum(losses, (loss) => loss.inAppsAtMost)),
    };
  };
}
