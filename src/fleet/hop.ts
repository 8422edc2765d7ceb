import type { Sample } from "../metrics/exposition.ts";
import { labelOf, type MetricKey, type Series, sum } from "./metrics.ts";

export const HOP_METRICS: MetricKey[] = [
  "calls",
  "attempts",
  "appRetries",
  "repeats",
  "cures",
  "retriesRemoved",
  "edgeSamples",
  "edgeFailures",
  "edgeScore",
];

export const FAILED = ["failure", "timeout", "unreached"];
export const UNSUCCESSFUL = [...FAILED, "cancelled"];
export const SUCCESSFUL = ["success", "recovered"];
/** The mechanisms that take Envoy's retries away before the call is sent. */
export const DENYING = ["budget", "timeout_guard", "bucket"];

/** All calls of one workload to one dependency. */
export class Hop {
  /** The hop of the relay that carries these calls, and the share of its own that they are. */
  relay?: { hop: Hop; share: number };
  /** The same hop before the window. */
  before?: Hop;

  constructor(
    readonly caller: string,
    readonly dependency: string,
    /** The service behind the dependency. */
    readonly callee: string,
    private readonly series: (key: MetricKey) => Series,
  ) {}

  /** A relay answers its own timeout with an error, which counts here as the timeout that it was. */
  calls(...outcomes: string[]): number {
    const count = this.#count("calls", outcomes);
    if (!this.relay) return count;
    const { hop, share } = this.relay;
    const timeouts = Math.min(this.#count("calls", ["failure"]), Math.round(share * hop.calls("timeout")));
    return count + timeouts * (Number(outcomes.includes("timeout")) - Number(outcomes.includes("failure")));
  }

  attempts(...outcomes: string[]): number {
    return this.#count("attempts", outcomes);
  }

  removed(mode: string, ...mechanism: string[]): number {
    return this.series("retriesRemoved").where({ mode, mechanism }).total;
  }

  /** Calls that the caller's own proxy answered. They are not among `calls`. */
  get refused(): number {
    return this.removed("enforce", "absorb");
  }

  /** A call that found no route made no attempt, and must not cancel another call's retry. */
  get envoyRetries(): number {
    const retriesOf = (outcome: string): number => this.attempts(outcome) - this.#count("calls", [outcome]);
    return sum([...SUCCESSFUL, ...UNSUCCESSFUL], (outcome) => Math.max(0, retriesOf(outcome)));
  }

  /** Failed calls that repeated a failed call of the same request. */
  get appRetries(): number {
    return this.series("appRetries").total;
  }

  /** Calls that the filter took for repeats. Release 0.2.0 counts none. */
  recognized(...kind: ("proven" | "likely")[]): number {
    return this.series("repeats").where({ kind }).total;
  }

  /** Calls that succeeded on one of Envoy's retries, or in `observe` though they would have been refused. */
  cures(kind?: "denied"): number {
    return this.series("cures").where(kind ? { kind } : {}).total;
  }

  /** Calls that succeeded as a repeat, and needed no retry of Envoy's. */
  get curedByRepeat(): number {
    return Math.max(0, this.calls("recovered") - this.cures());
  }

  /** Whether Envoy has been seen to retry this dependency's errors, or to be about to. A veto shows neither. */
  get retriesErrors(): boolean {
    const hasRetried = this.attempts("failure") > this.#count("calls", ["failure"]);
    return hasRetried || this.removed("enforce", ...DENYING) > 0 || (this.before?.retriesErrors ?? false);
  }

  /** Requests that the caller answered after such a call had failed. */
  get samples(): number {
    return this.series("edgeSamples").total;
  }

  /** Those of them that it answered with no error. */
  get survived(): number {
    return Math.max(0, this.samples - this.series("edgeFailures").total);
  }

  /** The chance that a request fails when such a call does. Without samples, as at rest, by what was learned before. */
  get needed(): number {
    if (this.samples > 0) return 1 - this.survived / this.samples;
    const scores = this.series("edgeScore").samples.map(({ value }) => value / 1000);
    return scores.length > 0 ? scores.reduce((a, b) => Math.max(a, b)) : 1;
  }

  #count(key: MetricKey, outcomes: string[]): number {
    const isWanted = (sample: Sample): boolean =>
      outcomes.length === 0 || outcomes.includes(labelOf(sample, "outcome"));
    return sum(this.series(key).samples, (sample) => (isWanted(sample) ? sample.value : 0));
  }
}

export function callsOf(hops: readonly Hop[], ...outcomes: string[]): number {
  return sum(hops, (hop) => hop.calls(...outcomes));
}
