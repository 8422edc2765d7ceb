import type { PolicyFile, ServiceFile, WindowFile } from "./format.ts";
import { reject, type Path } from "./problem.ts";
import type {
  AppPolicy,
  ClusterPolicy,
  Protocol,
  RetryCondition,
  RoutePolicy,
  Service,
  Window,
} from "./types.ts";
import { toFraction, toMark, toMs, type Mark } from "./units.ts";

/** As in Istio, whose sidecars have no circuit breaker until one is asked for. */
const NO_LIMIT = 0xffffffff;

const RETRY_ON: Record<Protocol, RetryCondition[]> = {
  http: ["5xx"],
  grpc: ["5xx", "cancelled", "deadline-exceeded", "internal", "resource-exhausted", "unavailable"],
};

export function optionalMs(duration: string | false | undefined): number | undefined {
  return duration ? toMs(duration) : undefined;
}

export function routePolicy(policy: PolicyFile, protocol: Protocol): RoutePolicy {
  const retryOn = policy.retryOn ?? RETRY_ON[protocol];
  return {
    retries: policy.retries ?? 0,
    retryOn: retryOn.filter((item) => typeof item === "string"),
    statusCodes: retryOn.filter((item) => typeof item === "number"),
    backoffMs: toMs(policy.backoff ?? "25ms"),
    timeoutMs: optionalMs(policy.timeout ?? "15s"),
    perTryTimeoutMs: optionalMs(policy.perTryTimeout),
    avoidPreviousHost: policy.avoidPreviousHost ?? true,
  };
}

export function clusterPolicy({
  circuitBreaker,
  outlierDetection,
  envoyBudget,
  admissionControl,
}: PolicyFile): ClusterPolicy {
  return {
    circuitBreaker: {
      maxConnections: NO_LIMIT,
      maxPendingRequests: NO_LIMIT,
      maxRequests: NO_LIMIT,
      maxRetries: NO_LIMIT,
      ...circuitBreaker,
    },
    ...(outlierDetection && {
      outlierDetection: {
        consecutiveErrors: outlierDetection.consecutiveErrors ?? 5,
        intervalMs: toMs(outlierDetection.interval ?? "10s"),
        ejectForMs: toMs(outlierDetection.ejectFor ?? "30s"),
        maxEjected: toFraction(outlierDetection.maxEjected ?? 0.1),
      },
    }),
    ...(envoyBudget && {
      envoyBudget: {
        percent: envoyBudget.percent ?? 20,
        minConcurrency: envoyBudget.minConcurrency ?? 3,
        intervalMs: optionalMs(envoyBudget.interval),
      },
    }),
    ...(admissionControl && {
      admissionControl: {
        windowMs: toMs(admissionControl.window ?? "30s"),
        successRate: toFraction(admissionControl.successRate ?? 0.95),
        maxRejected: toFraction(admissionControl.maxRejected ?? 0.8),
      },
    }),
  };
}

export function concurrencyLimits(
  written: ServiceFile["adaptiveConcurrency"],
): Service["adaptiveConcurrency"] {
  if (!written) return undefined;
  const { minLimit = 3, maxLimit = 1000, interval = "100ms" } = written;
  return { minLimit, maxLimit, intervalMs: toMs(interval) };
}

export function appPolicy({ appRetries, appTimeout }: PolicyFile): AppPolicy {
  const loop = appRetries || { attempts: 1 };
  return {
    attempts: loop.attempts,
    backoffMs: optionalMs(loop.backoff) ?? 0,
    multiplier: loop.multiplier ?? 1,
    maxBackoffMs: optionalMs(loop.maxBackoff) ?? Infinity,
    jitter: toFraction(loop.jitter ?? 0),
    counter: loop.counter ?? false,
    obeysStopSignals: loop.obeysStopSignals ?? false,
    obeysRetryAfter: loop.obeysRetryAfter ?? false,
    changingHeader: loop.changingHeader ?? false,
    timeoutMs: optionalMs(appTimeout),
  };
}

function inOrder(from: Mark, until: Mark): boolean {
  if ("ms" in from) return !("ms" in until) || from.ms < until.ms;
  return !("requests" in until) || from.requests < until.requests;
}

export function resolveWindow(window: WindowFile, path: Path): Window {
  const from = window.from === undefined ? undefined : toMark(window.from);
  const until = window.until === undefined ? undefined : toMark(window.until);
  if (from && until && !inOrder(from, until)) reject([...path, "until"], `must be after "from"`);
  return { from, until };
}
