/** An Envoy with the routes and limits that Istio gives a sidecar by default, and the filter with no config but its mode. */
import { randomInt } from "node:crypto";
import { startEnvoy } from "../../src/drill/envoy/process.ts";
import { httpFilter, statsTags } from "../../src/filter/envoy-filter.ts";
import {
  httpListener,
  ONLY_HTTP2,
  socketAddress,
  staticCluster,
  TYPES,
  upstreamProtocol,
} from "../../src/filter/listener.ts";
import { modulePath } from "../../src/package.ts";

const OUTBOUND_PORT = 21001;
const UNLIMITED = 2 ** 32 - 1;

const ISTIO_RETRIES = {
  inbound: { retry_on: "reset-before-request", num_retries: 2 },
  outbound: {
    retry_on: "connect-failure,refused-stream,unavailable,cancelled,retriable-status-codes",
    num_retries: 2,
    retry_host_predicate: [
      {
        name: "envoy.retry_host_predicates.previous_hosts",
        typed_config: { "@type": `${TYPES}.extensions.retry.host.previous_hosts.v3.PreviousHostsPredicate` },
      },
    ],
    host_selection_retry_max_attempts: 5,
  },
};

export interface SidecarOptions {
  name: string;
  hasFilter: boolean;
  isGrpc: boolean;
  /** Envoy's addresses of the app, and of its dependency if it has one. */
  app: object;
  next?: object;
  /** Headers for the app. It also gets `app-next`, the address to call. */
  tell?: Record<string, string>;
}

export function startSidecar({ name, hasFilter, isGrpc, app, next, tell }: SidecarOptions) {
  // The app must be told this address before Envoy could choose a free port, so each sidecar has a host to itself.
  const host = `127.${randomInt(1, 255)}.${randomInt(256)}.${randomInt(1, 255)}`;
  const told = Object.entries({ ...tell, "app-next": `${host}:${OUTBOUND_PORT}` });

  const listener = (role: "inbound" | "outbound", cluster: string, address: object, route = {}) =>
    httpListener({
      name: role,
      role,
      address,
      filters: hasFilter ? [httpFilter({ role, mode: "enforce" }, modulePath())] : [],
      routes: [
        {
          match: { prefix: "/" },
          route: { cluster, timeout: "0s", retry_policy: ISTIO_RETRIES[role] },
          ...route,
        },
      ],
    });
  const limits = ["max_connections", "max_pending_requests", "max_requests", "max_retries"];
  const cluster = (cluster: string, address: object) =>
    staticCluster(cluster, [address], {
      circuit_breakers: { thresholds: [Object.fromEntries(limits.map((limit) => [limit, UNLIMITED]))] },
      ...(isGrpc && upstreamProtocol(ONLY_HTTP2)),
    });

  const request_headers_to_add = told.map(([key, value]) => ({ header: { key, value } }));
  const listeners = [listener("inbound", "app", socketAddress(0), { request_headers_to_add })];
  const clusters = [cluster("app", app)];
  if (next) {
    listeners.push(listener("outbound", "next", socketAddress(OUTBOUND_PORT, host)));
    clusters.push(cluster("next", next));
  }
  return startEnvoy({
    node: { id: name, cluster: name },
    stats_config: { stats_tags: statsTags() },
    static_resources: { listeners, clusters },
  });
}
