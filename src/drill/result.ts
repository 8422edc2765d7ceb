import type { Sample } from "../metrics/exposition.ts";

export const REASONS = ["own", "passed", "unretried", "unreached", "calm", "coincidence", "resting"] as const;
export type Reason = (typeof REASONS)[number];

export interface ServiceTally {
  /** Requests that reached the app, retries included. */
  received: number;
  /** `received` per request sent. */
  load: number;
  /** The verdicts of its inbound filter. */
  verdicts: Partial<Record<Reason, number>>;
}

/** What became of some of the requests sent. All the work that a request causes counts with it, however late. */
export interface Tally {
  sent: number;
  succeeded: number;
  /** `succeeded` per request sent. */
  served: number;
  services: Record<string, ServiceTally>;
}

/** Counts for each step of time. Requests count when they were sent, `received` when they arrived. */
export interface Timeline {
  stepMs: number;
  sent: number[];
  succeeded: number[];
  /** Leaves out services that received nothing. */
  received: Record<string, number[]>;
}

/** One variant, run once. */
export interface VariantResult {
  name: string;
  /** From the first request to the end of the last work. */
  durationMs: number;
  /** Set to the cap if the services received that many requests, and the run was stopped. */
  cappedAt?: number;
  /** In real time, the most that a timer of the apps or the load was late. A lot means too little CPU. */
  lagMs?: number;
  /**
   * From the end of the last fault, or the last change of rate, until 95% of each second's requests were served for
   * good. In whole seconds; null for never. Absent unless requests were sent after that end.
   */
  recoveryMs?: number | null;
  overall: Tally;
  phases: Record<string, Tally>;
  timeline: Timeline;
  /** The filter's metrics from every Envoy at the end of the run, named as at /stats/prometheus. */
  metrics: Sample[];
}

export interface Check {
  variant: string;
  phase?: string;
  /** Such as "load on D". */
  measure: string;
  /** For people, as is `found`. */
  expected: string;
  found: string;
  /** Null where there was nothing to measure, which is a miss. A time is in seconds; "never" is null in JSON. */
  actual: number | null;
  met: boolean;
}

/** The output of `buckstop drill --json`. */
export interface DrillResult {
  version: 1;
  scenario: string;
  seed: number;
  /** Such as "Envoy 1.40.2". */
  runner: string;
  variants: VariantResult[];
  checks: Check[];
  /** Every expectation was met, and no run was capped. */
  passed: boolean;
}
