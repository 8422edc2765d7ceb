/** The bootstrap of a drill's Envoy. Its clusters are in clusters.ts. */
import { httpFilter, statsTags, type Role } from "../../filter/envoy-filter.ts";
import { httpListener, TYPES } from "../../filter/listener.ts";
import type { Dependency, RoutePolicy, Service, Sidecar } from "../scenario/types.ts";
import { ROUTE_HEADER } from "../workload/identity.ts";
import { accessLog } from "./access-log.ts";
import { APP_CLUSTER, COLLECTOR_CLUSTER, seconds } from "./clusters.ts";
import { HIDE_HEADERS, restoringHeaders } from "./hidden-headers.ts";
import { adaptiveConcurrencyFilters, admissionControlFilters } from "./shedding.ts";

export const INBOUND = "inbound";

/** One listener for each dependency, so that any client can call it with no more than a port. */
export function outboundListener(dependency: string): string {
  return `outbound-${dependency}`;
}

export interface BootstrapOptions {
  /** The path of the module. Asked for only if the sidecar runs the filter. */
  module: () => string;
  accessLogPath: string;
  /** The address of a listener. */
  address: (listener: string) => object;
  /** Turns on Envoy's OpenTelemetry tracer, which rewrites trace headers. It needs the collector's cluster. */
  tracing?: boolean;
  /** The requests are a drill's, with headers that the filter must not see. */
  hideHeaders?: boolean;
}

const PREVIOUS_HOSTS = {
  retry_host_predicate: [
    {
      name: "envoy.retry_host_predicates.previous_hosts",
      typed_config: { "@type": `${TYPES}.extensions.retry.host.previous_hosts.v3.PreviousHostsPredicate` },
    },
  ],
  host_selection_retry_max_attempts: 5,
};

function retryPolicy(policy: RoutePolicy): object | undefined {
  const perTry =
    policy.perTryTimeoutMs === undefined ? undefined : { per_try_timeout: seconds(policy.perTryTimeoutMs) };
  if (policy.retries === 0) return perTry;
  const byStatus = policy.statusCodes.length > 0;
  return {
    retry_on: [...policy.retryOn, ...(byStatus ? ["retriable-status-codes"] : [])].join(","),
    ...(byStatus && { retriable_status_codes: policy.statusCodes }),
    num_retries: policy.retries,
    retry_back_off: { base_interval: seconds(policy.backoffMs) },
    ...perTry,
    ...(policy.avoidPreviousHost && PREVIOUS_HOSTS),
  };
}

function outboundRoutes({ name, routes }: Dependency): object[] {
  const route = (policy: RoutePolicy, index: number): object => ({
    match: {
      prefix: "/",
      ...(index > 0 && { headers: [{ name: ROUTE_HEADER, string_match: { exact: String(index) } }] }),
    },
    route: { cluster: name, timeout: seconds(policy.timeoutMs ?? 0), retry_policy: retryPolicy(policy) },
  });
  // The first policy matches everything, so it goes last.
  return routes.map(route).reverse();
}

function inboundRoutes(policy: RoutePolicy): object[] {
  return [
    {
      match: { prefix: "/" },
      route: { cluster: APP_CLUSTER, timeout: "0s", retry_policy: retryPolicy(policy) },
    },
  ];
}

function tracer(service: string): object {
  const typed_config = {
    "@type": `${TYPES}.config.trace.v3.OpenTelemetryConfig`,
    service_name: service,
    http_service: {
      http_uri: { uri: "http://collector/v1/traces", cluster: COLLECTOR_CLUSTER, timeout: "10s" },
    },
  };
  return { provider: { name: "envoy.tracers.opentelemetry", typed_config } };
}

function listener(
  sidecar: Sidecar,
  name: string,
  role: Role,
  routes: object[],
  laterFilters: object[],
  options: BootstrapOptions,
): object {
  const ours = sidecar.filter ? [httpFilter({ ...sidecar.filter, role }, options.module())] : [];
  const filters = [...ours, ...laterFilters];
  return httpListener({
    name,
    role,
    address: options.address(name),
    filters: options.hideHeaders ? [HIDE_HEADERS, ...filters] : filters,
    routes: options.hideHeaders ? routes.map(restoringHeaders) : routes,
    manager: {
      // nginx proxies in HTTP/1.0 unless told otherwise.
      http_protocol_options: { accept_http_10: true },
      access_log: [accessLog(options.accessLogPath, role, options.hideHeaders)],
      // As Istio's gateway is behind one load balancer, which names the end client in x-forwarded-for.
      ...(role === "edge" && { use_remote_address: true, xff_num_trusted_hops: 1 }),
      ...(options.tracing && { tracing: tracer(sidecar.name) }),
    },
  });
}

export interface SidecarBootstrap {
  static_resources: { listeners: object[]; clusters?: object[] };
  [field: string]: unknown;
}

export function sidecarBootstrap(sidecar: Sidecar | Service, options: BootstrapOptions): SidecarBootstrap {
  const outbound = [...sidecar.dependencies.values()].map((dependency) =>
    listener(
      sidecar,
      outboundListener(dependency.name),
      sidecar.role ?? "outbound",
      outboundRoutes(dependency),
      admissionControlFilters(dependency),
      options,
    ),
  );
  const inbound =
    "inbound" in sidecar
      ? [
          listener(
            sidecar,
            INBOUND,
            "inbound",
            inboundRoutes(sidecar.inbound),
            adaptiveConcurrencyFilters(sidecar),
            options,
          ),
        ]
      : [];
  return {
    node: { id: sidecar.name, cluster: sidecar.name },
    stats_config: { stats_tags: statsTags() },
    static_resources: { listeners: [...inbound, ...outbound] },
  };
}
