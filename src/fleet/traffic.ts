/**
 * How much of each service's load comes of retries, whoever made them and however far above it. A call is a first
 * attempt only if nobody repeated it, and if the request that it serves is a first attempt too.
 * The alerts have the same rule in PromQL (envoy/monitoring/alerts.yaml).
 */
import type { CallGraph } from "./call-graph.ts";
import { callsOf, type Hop, SUCCESSFUL } from "./hop.ts";
import { memoized } from "./memoized.ts";
import { clamp, sum } from "./metrics.ts";
import { areAllAlike, MOST_TRIES, splitCalls } from "./repeats.ts";

/** From this multiple of its first attempts, a service is in a retry storm. One retry of every call stays below it. */
export const STORM_FROM = 2.5;

/** The requests that reached a service's app, or would have if it were up. */
export interface Load {
  received: number;
  /** Those that it would have got if nobody retried. */
  first: number;
  failed: number;
  /** Those from callers whose filter is not among the sources. */
  unseen: number;
  /** Those of the unseen that its own sidecar knew for retries. */
  unseenRetries: number;
}

const NO_LOAD: Load = { received: 0, first: 0, failed: 0, unseen: 0, unseenRetries: 0 };

/** A relay adds its own retries to those of its callers. */
function attemptsArriving(hop: Hop): number {
  return hop.relay ? hop.relay.share * hop.relay.hop.attempts() : hop.attempts();
}

export class Traffic {
  readonly #loads = new Map<string, Load>();

  constructor(readonly graph: CallGraph) {}

  readonly #calls = memoized((hop: Hop) => splitCalls(hop, this.graph));
  readonly repeats = (hop: Hop): number => this.#calls(hop).repeats;

  /** The calls that failed and were not repeated. */
  givenUp(hop: Hop): number {
    return Math.max(0, this.#calls(hop).first - hop.calls(...SUCCESSFUL));
  }

  /** Retries that `enforce` took from Envoy. Release 0.2.0 counts one for each veto, even on a route that has none. */
  vetoed(hop: Hop): number {
    const isGuess = this.graph.workload(hop.caller).runsOldRelease && !hop.retriesErrors;
    return isGuess ? 0 : hop.removed("enforce", "veto");
  }

  loadOn(service: string): Load {
    if (!this.#loads.has(service)) {
      this.#loads.set(service, NO_LOAD); // for a cycle
      this.#loads.set(service, this.#measure(service));
    }
    return this.#loads.get(service)!;
  }

  #measure(service: string): Load {
    const own = this.graph.workload(service);
    const hops = this.graph.into(service);
    const sent = sum(hops, attemptsArriving);
    const first = sum(hops, (hop) => this.#firstAttempts(hop));
    const failed = Math.max(0, sent - callsOf(hops, ...SUCCESSFUL));

    const unseen = Math.max(0, own.requests - sent);
    const unseenFailed = clamp(own.failed + own.refused - failed, 0, unseen);
    const retried = clamp(own.retried - Math.max(0, sent - first), 0, unseen);
    const unseenRetries = areAllAlike(retried, own.failed > 0 ? unseenFailed : unseen) ? 0 : retried;
    const received = Math.max(0, sent + unseen - own.refused);
    return {
      received,
      first: Math.min(received, first + unseen - unseenRetries),
      failed: Math.max(0, failed + Math.max(unseenFailed, unseenRetries) - own.refused),
      unseen,
      unseenRetries,
    };
  }

  #firstAttempts(hop: Hop): number {
    const calls = this.#calls(hop).first;
    const above = this.loadOn(hop.caller);
    const retries = above.received - above.first;
    const sent = Math.min(calls, hop.calls());
    if (retries <= 0) return sent;
    // A retry redoes a request that failed. Where few endpoints need this dependency, it makes more calls than most.
    const perFailure = Math.min(
      MOST_TRIES,
      (hop.needed * this.givenUp(hop)) / Math.max(above.failed, retries),
    );
    const perRetry = Math.max(calls / above.received, perFailure);
    return clamp(calls - retries * perRetry, Math.min(1, sent), sent);
  }
}
