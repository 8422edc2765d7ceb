/**
 * Where timeouts end. A caller that gives up gets no origin, and takes its callee for the owner, so in a hang every
 * service on the way looks guilty. The guilty one is the first that is not itself waiting for a call.
 * The dashboard has the same rule in PromQL (scripts/dashboard/timeouts.ts).
 */
import type { CallGraph } from "./call-graph.ts";
import type { Hop } from "./hop.ts";
import { memoized } from "./memoized.ts";
import { sum } from "./metrics.ts";

/** A service is waiting when its own stalled calls come to this share of those to it. */
export const WAITING_FROM = 0.5;
/** Clients leave and hedges are cancelled all day. Only past this share of a hop's calls does it mean a deadline. */
export const DEADLINE_FROM = 0.05;
/** An optional call holds nobody up if the caller still answered in time after this share of its timeouts. */
export const HARMLESS_FROM = 0.25;

export class Timeouts {
  constructor(private readonly graph: CallGraph) {}

  /** Calls that the caller gave up on: Envoy's timeouts, and the app's own deadlines. */
  of(hop: Hop): number {
    return hop.calls("timeout") + this.deadlines(hop);
  }

  into(service: string): number {
    return sum(this.graph.into(service), (hop) => this.of(hop));
  }

  /** The dependencies that a service is waiting for, each with a weight. None if the timeouts end there. */
  readonly awaitedBy = memoized((service: string): [Hop, number][] => {
    const stalls = this.graph
      .from(service)
      .map((hop): [Hop, number] => [hop, hop.callee === service ? 0 : this.#stalls(hop)])
      .filter(([, count]) => count > 0);
    return sum(stalls, ([, count]) => count) >= WAITING_FROM * this.into(service) ? stalls : [];
  });

  /** The calls to a service that timed out through its own fault. */
  endingAt(service: string): number {
    return this.awaitedBy(service).length > 0 ? 0 : this.into(service);
  }

  /** Calls that the app gave up on. Those that it cancelled beside one that failed are left out. */
  readonly deadlines = memoized((hop: Hop): number => {
    const cancelled = hop.calls("cancelled");
    if (cancelled <= DEADLINE_FROM * hop.calls()) return 0;
    const siblings = this.graph.from(hop.caller).filter((other) => other !== hop);
    const left = cancelled - sum(siblings, (other) => other.calls("failure", "unreached", "timeout"));
    return left >= DEADLINE_FROM * hop.calls() ? left : 0;
  });

  /** Calls that may have kept the caller from answering in time. */
  #stalls(hop: Hop): number {
    const timeouts = hop.calls("timeout");
    const errors = hop.calls("failure", "unreached");
    // Where the failures are timeouts, so were the first attempts of the calls that a retry saved.
    const late = timeouts > errors ? hop.calls("recovered") : 0;
    const isHarmless = hop.survived - errors > HARMLESS_FROM * timeouts;
    return hop.calls("cancelled") + (isHarmless ? 0 : timeouts + late);
  }
}
