import { ONLY_HTTP2, staticCluster, upstreamProtocol } from "../../filter/listener.ts";
import type { ClusterPolicy, Dependency, Protocol } from "../scenario/types.ts";
import { clusterPolicy } from "../scenario/policy.ts";

// No service can have these names.
export const APP_CLUSTER = "_app";
export const COLLECTOR_CLUSTER = "_collector";

/** A protobuf duration. */
export function seconds(ms: number): string {
  return `${Number((ms / 1000).toFixed(6))}s`;
}

function limits({ circuitBreaker, envoyBudget, outlierDetection }: ClusterPolicy): object {
  const thresholds = {
    max_connections: circuitBreaker.maxConnections,
    max_pending_requests: circuitBreaker.maxPendingRequests,
    max_requests: circuitBreaker.maxRequests,
    max_retries: circuitBreaker.maxRetries,
    retry_budget: envoyBudget && {
      budget_percent: { value: envoyBudget.percent },
      min_retry_concurrency: envoyBudget.minConcurrency,
      budget_interval: envoyBudget.intervalMs && seconds(envoyBudget.intervalMs),
    },
  };
  return {
    circuit_breakers: { thresholds: [thresholds] },
    outlier_detection: outlierDetection && {
      consecutive_5xx: outlierDetection.consecutiveErrors,
      interval: seconds(outlierDetection.intervalMs),
      base_ejection_time: seconds(outlierDetection.ejectForMs),
      max_ejection_percent: Math.round(outlierDetection.maxEjected * 100),
      enforcing_success_rate: 0,
    },
  };
}

/** `addresses` are Envoy's: a socket address or a pipe for each replica. */
export function cluster(
  { name, protocol, cluster: policy }: Omit<Dependency, "routes">,
  addresses: object[],
): object {
  return staticCluster(name, addresses, {
    common_lb_config: { healthy_panic_threshold: { value: 0 } },
    ...limits(policy),
    ...(protocol === "grpc" && upstreamProtocol(ONLY_HTTP2)),
  });
}

export function appCluster(protocol: Protocol, address: object): object {
  return cluster({ name: APP_CLUSTER, protocol, cluster: clusterPolicy({}) }, [address]);
}

export function collectorCluster(address: object): object {
  return cluster({ name: COLLECTOR_CLUSTER, protocol: "http", cluster: clusterPolicy({}) }, [address]);
}
