/**
 * How many of a hop's calls are repeats: retries made by app code or, at a gateway, by end clients.
 *
 * The filter proves some. Others it cannot tell from first attempts, above all if the app forwards no ids. For those
 * the counts decide: a call is a repeat if the caller's requests do not account for it.
 * The alerts have the same rule in PromQL (envoy/monitoring/alerts.yaml).
 */
import type { CallGraph } from "./call-graph.ts";
import { type Hop, SUCCESSFUL, UNSUCCESSFUL } from "./hop.ts";
import { clamp, sum } from "./metrics.ts";
import type { Workload } from "./workloads.ts";

/** No common client library tries more often. Counts that say otherwise have another cause, such as a background job. */
export const MOST_TRIES = 12;
/** Fewer requests say nothing of how many calls a request makes. */
const FEWEST_REQUESTS = 20;

/** The calls that a request makes while all is well: by the time before the window, or else by the window. */
function usualCalls(hop: Hop | undefined, caller: Workload | undefined): number | undefined {
  if (!hop || !caller) return undefined;
  const served = caller.requests - caller.refused - caller.failed;
  const succeeded = hop.calls(...SUCCESSFUL);
  const own = Math.min(served, succeeded) >= FEWEST_REQUESTS ? succeeded / served : undefined;
  return usualCalls(hop.before, caller.before) ?? own;
}

/** The requests that ended with a failed call of this hop, at most. */
function failedRequests(hop: Hop, graph: CallGraph): number {
  const { requests, refused, failed } = graph.workload(hop.caller);
  const callers = graph.into(hop.caller);
  // A request whose caller left gets no verdict. A caller without the filter may have left any that met a hang.
  const unanswered =
    sum(callers, (above) => above.attempts() - above.calls(...SUCCESSFUL)) - refused - failed;
  const unseen = requests - sum(callers, (above) => above.attempts());
  const left = Math.max(0, unanswered) + clamp(unseen, 0, hop.calls("timeout", "cancelled"));
  const withoutSuccess = requests - refused - failed - hop.calls(...SUCCESSFUL);
  return failed + hop.survived + clamp(withoutSuccess, 0, left);
}

/** The calls that the caller's requests account for, or all of them if the counts make no sense. Refused ones too. */
function expectedCalls(hop: Hop, graph: CallGraph): number {
  const caller = graph.workload(hop.caller);
  const [calls, succeeded] = [hop.calls() + hop.refused, hop.calls(...SUCCESSFUL)];
  const failed = failedRequests(hop, graph);
  // With hardly a failed request, the app does without the call or its retries cure. Each request may have made one.
  const usual = usualCalls(hop, caller) ?? Number(calls - succeeded > MOST_TRIES * failed);
  const expected = Math.max(succeeded + failed, usual * (caller.requests - caller.refused));
  return calls > MOST_TRIES * expected ? calls : expected;
}

/** The filter knows the repeats of calls that are linked and fail. A repeat may overtake the cancel before it. */
function repeatsAtMost(hop: Hop, { linked }: Workload): number {
  const failed = hop.calls(...UNSUCCESSFUL);
  const known = Math.max(hop.recognized("proven", "likely"), hop.appRetries + hop.curedByRepeat);
  return Math.min(failed, known + hop.calls("cancelled") + (1 - (linked ?? 0)) * failed);
}

/** Whether the `repeats` among so many `failed` calls are too many to be retries: all look like one client's. */
export function areAllAlike(repeats: number, failed: number, cured = 0): boolean {
  return failed > MOST_TRIES * (failed - repeats + cured);
}

/** Where a gateway cannot tell its clients apart, only the rise in its requests shows their retries. */
function clientRepeats(hop: Hop, { requests, before }: Workload): number {
  const repeats = hop.recognized("proven", "likely");
  if (!areAllAlike(repeats, hop.calls(...UNSUCCESSFUL), hop.calls("recovered"))) return repeats;
  if (!before?.windows || !hop.before || requests === 0) return hop.recognized("proven");
  return clamp(hop.calls() - hop.before.calls() / before.windows, hop.recognized("proven"), repeats);
}

export interface Calls {
  /** Those that were sent and repeat another. */
  repeats: number;
  /** Those that repeat none. Some may have been refused, for serving a request that was itself a retry. */
  first: number;
}

export function splitCalls(hop: Hop, graph: CallGraph): Calls {
  const caller = graph.workload(hop.caller);
  if (caller.proxy !== "sidecar") {
    // A proxy inside the mesh only carries the repeats that its callers have counted.
    const isEntry = caller.proxy === "gateway" && graph.into(hop.caller).length === 0;
    const repeats = isEntry ? Math.round(clientRepeats(hop, caller)) : 0;
    return { repeats, first: hop.calls() - repeats };
  }
  const expected = expectedCalls(hop, graph);
  const linked = caller.runsOldRelease ? hop.appRetries + hop.curedByRepeat : 0;
  const proven = Math.max(linked, hop.recognized("proven"));
  const repeats = Math.round(Math.max(proven, Math.min(hop.calls() - expected, repeatsAtMost(hop, caller))));
  const sent = Math.max(0, hop.calls() - repeats);
  return { repeats, first: clamp(expected, sent, sent + hop.refused) };
}
