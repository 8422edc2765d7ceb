/** Listeners and clusters of a plain Envoy that runs the filter: for drills, tests, the benchmark and the soak. */
import { type Role, ROUTER_TYPE } from "./envoy-filter.ts";

/** How the `@type` of each of Envoy's messages begins. */
export const TYPES = "type.googleapis.com/envoy";

export interface ListenerOptions {
  name: string;
  /** Sets the direction and the prefix of the `http.` stats. A listener without one is no part of a mesh. */
  role?: Role;
  /** Default: a free port on loopback. */
  address?: object;
  /** The HTTP filters before the router. */
  filters?: object[];
  /** An inbound route that has no name of its own is named `default`, as in Istio. */
  routes: object[];
  /** Further fields of the connection manager, such as `access_log` or `tracing`. */
  manager?: object;
  transportSocket?: object;
}

export function socketAddress(port: number, address = "127.0.0.1"): object {
  return { socket_address: { address, port_value: port } };
}

/** A route with no timeout and no retries. */
export function routeTo(cluster: string, prefix = "/"): object {
  return { match: { prefix }, route: { cluster, timeout: "0s" } };
}

function virtualHost({ name, role, routes }: ListenerOptions): object {
  const host = { name, domains: ["*"], routes };
  if (role === undefined) return host;
  // Under any other name the filter must assume that the route matches on baggage, and leaves that header alone.
  if (role === "inbound") return { ...host, routes: routes.map((route) => ({ name: "default", ...route })) };
  return { ...host, include_request_attempt_count: true };
}

export function httpListener(options: ListenerOptions): object {
  const { name, role, address = socketAddress(0), filters = [], transportSocket } = options;
  const manager = {
    "@type": `${TYPES}.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager`,
    stat_prefix: role ?? name,
    // Clusters may arrive after the start.
    route_config: { validate_clusters: false, virtual_hosts: [virtualHost(options)] },
    http_filters: [...filters, { name: "envoy.filters.http.router", typed_config: { "@type": ROUTER_TYPE } }],
    ...options.manager,
  };
  return {
    name,
    address,
    // The default is the address, which is the same for every listener on port 0.
    stat_prefix: name,
    ...(role && { traffic_direction: role === "inbound" ? "INBOUND" : "OUTBOUND" }),
    // With SO_REUSEPORT the kernel may give two Envoys the same "free" port.
    enable_reuse_port: false,
    // Otherwise one worker takes most connections, and state shared between workers goes untried.
    connection_balance_config: { exact_balance: {} },
    filter_chains: [
      {
        filters: [{ name: "envoy.filters.network.http_connection_manager", typed_config: manager }],
        ...(transportSocket && { transport_socket: transportSocket }),
      },
    ],
  };
}

/** An entry of `access_log`: JSON lines with these fields, or else Envoy's default format. */
export function fileAccessLog(path: string, fields?: Record<string, string>): object {
  return {
    name: "envoy.access_loggers.file",
    typed_config: {
      "@type": `${TYPES}.extensions.access_loggers.file.v3.FileAccessLog`,
      path,
      ...(fields && { log_format: { json_format: fields } }),
    },
  };
}

/** `addresses` are Envoy's, a socket address or a pipe for each host. `more` holds further fields. */
export function staticCluster(name: string, addresses: object[], more: object = {}): object {
  return {
    name,
    connect_timeout: "10s",
    ...more,
    load_assignment: {
      cluster_name: name,
      endpoints: [{ lb_endpoints: addresses.map((address) => ({ endpoint: { address } })) }],
    },
  };
}

/** The field of a cluster that holds these `HttpProtocolOptions`. */
export function upstreamProtocol(options: object): object {
  const message = "extensions.upstreams.http.v3.HttpProtocolOptions";
  return {
    typed_extension_protocol_options: {
      [`envoy.${message}`]: { "@type": `${TYPES}.${message}`, ...options },
    },
  };
}

/** For `upstreamProtocol`. */
export const ONLY_HTTP2 = { explicit_http_config: { http2_protocol_options: {} } };
