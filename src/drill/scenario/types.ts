/** A scenario with every default filled in and every name checked. Times are in milliseconds, shares from 0 to 1. */
import type { Labels } from "../../metrics/exposition.ts";
import type { Reason } from "../result.ts";
import type { CONTEXT_KINDS, RETRY_CONDITIONS } from "./format.ts";
import type { Mark } from "./units.ts";

export interface Scenario {
  name: string;
  description: string;
  variants: Variant[];
  expectations: Expectation[];
}

/** All that a runner needs for one run. */
export interface Variant {
  name: string;
  seed: number;
  services: Map<string, Service>;
  gateway?: Sidecar;
  faults: Fault[];
  load: Load;
  phases: Map<string, Window>;
}

/** Includes `from`, excludes `until`. */
export interface Window {
  from?: Mark;
  until?: Mark;
}

export type Protocol = "http" | "grpc";
export type ContextKind = (typeof CONTEXT_KINDS)[number];
export type RetryCondition = (typeof RETRY_CONDITIONS)[number];

/** What one Envoy is told. */
export interface Sidecar {
  name: string;
  replicas: number;
  /** Set for a proxy with no app. */
  role?: "edge" | "relay";
  /** The path of the module, if it is not this package's. */
  module?: string;
  /** The filter's config but for `role`. Absent where Envoy runs without the filter. */
  filter?: Record<string, unknown>;
  dependencies: Map<string, Dependency>;
}

/** An Envoy cluster, named after the service. It balances round robin and never panics. */
export interface Dependency {
  name: string;
  protocol: Protocol;
  cluster: ClusterPolicy;
  /** The distinct policies of the calls to it. A call picks one by the header `drill-route`; without it, the first. */
  routes: RoutePolicy[];
}

export interface ClusterPolicy {
  circuitBreaker: {
    maxConnections: number;
    maxPendingRequests: number;
    maxRequests: number;
    maxRetries: number;
  };
  outlierDetection?: {
    consecutiveErrors: number;
    intervalMs: number;
    ejectForMs: number;
    maxEjected: number;
  };
  envoyBudget?: { percent: number; minConcurrency: number; intervalMs?: number };
  admissionControl?: { windowMs: number; successRate: number; maxRejected: number };
}

export interface RoutePolicy {
  /** 0 means no retry policy. A per-try timeout still holds. */
  retries: number;
  retryOn: RetryCondition[];
  /** Retried besides. */
  statusCodes: number[];
  /** Envoy's base interval. The longest is ten times this. */
  backoffMs: number;
  timeoutMs?: number;
  perTryTimeoutMs?: number;
  avoidPreviousHost: boolean;
}

export interface Service extends Sidecar {
  protocol: Protocol;
  /** The proxy in front of it, if it has one. */
  relay?: Sidecar;
  /** The route from its Envoy to its app. */
  inbound: RoutePolicy;
  adaptiveConcurrency?: { minLimit: number; maxLimit: number; intervalMs: number };
  forwards: ContextKind[];
  cancels: boolean;
  /** Infinity for no limit. */
  workers: number;
  queue: number;
  refusal: { status: number; costMs: number; retryAfterMs?: number };
  endpoints: Endpoint[];
  jobs: Job[];
}

/** Where a request goes. */
export interface Target {
  /** Unique in the variant. */
  id: number;
  service: string;
  endpoint: string;
  protocol: Protocol;
  method: string;
  path: string;
  /** Its URLs end in a key. A gRPC call has its key in the message, where no proxy sees it. */
  keyed: boolean;
}

export interface Endpoint extends Target {
  latencyMs: number;
  /** Steps run in sequence, and the calls of one step in parallel. */
  steps: Call[][];
}

export interface Job {
  everyMs: number;
  steps: Call[][];
}

export interface Call {
  /** Unique in the variant. */
  id: number;
  to: Target;
  /** An index into the dependency's routes. */
  route: number;
  /** When a failure of the call is tolerated. Absent for never. */
  optional?: Window;
  detached: boolean;
  /** If it fails the request, the app cancels the other calls of its step. */
  failFast: boolean;
  share: number;
  app: AppPolicy;
}

/** How an app or an end client tries a call. */
export interface AppPolicy {
  attempts: number;
  backoffMs: number;
  multiplier: number;
  maxBackoffMs: number;
  jitter: number;
  counter: boolean;
  obeysStopSignals: boolean;
  obeysRetryAfter: boolean;
  changingHeader: boolean;
  /** For each try. */
  timeoutMs?: number;
}

export type Effect =
  | { kind: "errors" | "badKeys" | "hangs"; share: number; status: number; afterCalls: boolean }
  | { kind: "delay"; ms: number }
  | { kind: "slowdown"; factor: number }
  | { kind: "down" | "gone" }
  | { kind: "cannotReach"; dependency: string };

export type Fault = Effect & {
  service: string;
  endpoint?: string;
  /** Counted from 0, as everywhere but in the file. */
  replica?: number;
  callsFrom?: { service: string; replica?: number };
  window: Window;
};

/** Holds until the next one. The first is from 0. */
export interface Rate {
  fromMs: number;
  perSecond: number;
}

export interface Load {
  /** Taken in turn. A target with a weight is there that many times. */
  targets: Target[];
  /** The load ends at whichever comes first. Either may be Infinity. */
  requests: number;
  durationMs: number;
  pace: { clients: number } | { rates: Rate[] };
  client: AppPolicy;
  /** How many end clients take turns; Infinity for a new one each time. Absent where the load is a traced service. */
  users?: number;
  warmup?: Mark;
  requestsPerTrace: number;
}

export type Measure =
  | { kind: "served" }
  /** In seconds; Infinity for never. */
  | { kind: "recovery" }
  | { kind: "load" | "unclaimed"; service: string }
  | { kind: "verdicts"; service: string; reason: Reason }
  | { kind: "metric"; selector: string; name: string; labels: Labels }
  /** P: the share of requests that failed, of those in which the dependency did. */
  | { kind: "edge"; service: string; endpoint?: string; dependency: string };

/** With a `side`, the value may be any distance from the other variant's on that side. */
export type Bound =
  { min?: number; max?: number } | { near: string; within: number; side?: "atLeast" | "atMost" };

export interface Expectation {
  variant: string;
  phase?: string;
  measure: Measure;
  bound: Bound;
}
