/** What the metrics cannot show, where it bears on the answer at hand. */
import { repeatsAfterSignals } from "./attempts.ts";
import type { CallGraph } from "./call-graph.ts";
import { FAILED, type Hop } from "./hop.ts";
import { OVERFLOW } from "./metrics.ts";
import type { Traffic } from "./traffic.ts";

export interface BlindSpot {
  kind:
    | "no-filter" // a failing service's stats are not among the sources
    | "tcp" // the owner's own dependency may not speak HTTP
    | "slow-call" // the owner may be waiting for a call that has not timed out
    | "unseen-callers" // some of the owner's callers are not among the sources
    | "end-clients" // a gateway's release does not count its clients' retries
    | "swallowed" // the app answers with no error after a failed call
    | "ignores-stop-signals";
  service: string;
  dependencies: string[];
  /** The requests or repeats, for the kinds that count any. */
  count: number | null;
}

/** Below this share of a hop's failed calls, a finding is chance. */
const NOTABLE = 0.1;

function isNotable(count: number, hop: Hop): boolean {
  return count > 0 && count >= NOTABLE * hop.calls(...FAILED);
}

function onHops(graph: CallGraph, kind: BlindSpot["kind"], countOf: (hop: Hop) => number): BlindSpot[] {
  return graph.hops
    .filter((hop) => isNotable(countOf(hop), hop))
    .map((hop) => ({ kind, service: hop.caller, dependencies: [hop.callee], count: countOf(hop) }))
    .sort((a, b) => b.count - a.count);
}

/** Apps that pay no heed to stop signals, and whose sidecars refuse none of their repeats. */
export function findDeafApps(traffic: Traffic): BlindSpot[] {
  return onHops(traffic.graph, "ignores-stop-signals", (hop) =>
    hop.refused > 0 ? 0 : repeatsAfterSignals(hop, "enforce", traffic),
  );
}

/** The retries above a service that its amplification leaves out. */
function uncounted(traffic: Traffic, owner: string): BlindSpot[] {
  const top = traffic.graph.failingPathTo(owner)[0]?.caller ?? owner;
  const { proxy, runsOldRelease } = traffic.graph.workload(top);
  if (proxy === "gateway")
    return runsOldRelease ? [{ kind: "end-clients", service: top, dependencies: [], count: null }] : [];
  const { unseen, received } = traffic.loadOn(top);
  if (unseen <= NOTABLE * received) return [];
  return [{ kind: "unseen-callers", service: top, dependencies: [], count: Math.round(unseen) }];
}

function behind(graph: CallGraph, service: string, symptom: string): BlindSpot[] {
  const spot = (kind: BlindSpot["kind"], dependencies: string[] = []): BlindSpot[] => [
    { kind, service, dependencies, count: null },
  ];
  if (symptom === "unreachable" || service === OVERFLOW) return [];
  if (!graph.directory.sees(service)) return spot("no-filter");
  const called = [...new Set(graph.from(service).map((hop) => hop.callee))];
  return [...(symptom === "timeouts" && called.length > 0 ? spot("slow-call", called) : []), ...spot("tcp")];
}

export function findBlindSpots(traffic: Traffic, worst?: { owner: string; symptom: string }): BlindSpot[] {
  const { graph } = traffic;
  const unseen = graph.hops
    .filter((hop) => hop.callee !== worst?.owner && !graph.directory.sees(hop.callee))
    .filter((hop) => hop.calls("failure", "timeout") > 0)
    .map((hop) => hop.callee);
  return [
    ...(worst ? behind(graph, worst.owner, worst.symptom) : []),
    ...[...new Set(unseen)].flatMap((service) => behind(graph, service, "errors")),
    ...(worst ? uncounted(traffic, worst.owner) : []),
    ...findDeafApps(traffic),
    ...onHops(graph, "swallowed", (hop) => hop.survived),
  ];
}
