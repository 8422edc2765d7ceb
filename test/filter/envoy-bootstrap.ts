/** The config of the Envoy in envoy-sidecar.ts: one listener for each role. */
import { renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { filterName, httpFilter, type Role, statsTags, WASM_TYPE } from "../../src/filter/envoy-filter.ts";
import {
  fileAccessLog,
  httpListener,
  routeTo,
  staticCluster,
  TYPES,
  upstreamProtocol,
} from "../../src/filter/listener.ts";
import { modulePath } from "../../src/package.ts";

/** The roles that most tests need. */
export const LISTENERS = ["inbound", "outbound", "edge"] as const;

/** Clusters that cannot be reached: one refuses connections, and one has no hosts. */
export const REFUSING = "refusing";
export const HOSTLESS = "hostless";

/** A call is retried once. This header picks another of the `POLICIES`. */
export const POLICY = "x-test-policy";
/** A call goes to the cluster that its authority names, or else to the one in this header. */
export const CLUSTER = "x-test-cluster";

/** Finds a line in the access log. A span id may change between attempts, so it does not keep a call from being absorbed. */
export const IDENTITY = "x-b3-spanid";

/** On the answer to a call. */
export const ATTEMPTS = "x-test-attempts";

export const DEPENDENCIES = 80;

const ONCE = { retry_on: "5xx,unavailable", num_retries: 1, retry_back_off: { base_interval: "0.001s" } };
const LIKE_ISTIO = {
  ...ONCE,
  retry_on: "connect-failure,refused-stream,unavailable,cancelled",
  num_retries: 2,
  retry_host_predicate: [
    {
      name: "envoy.retry_host_predicates.previous_hosts",
      typed_config: { "@type": `${TYPES}.extensions.retry.host.previous_hosts.v3.PreviousHostsPredicate` },
    },
  ],
  host_selection_retry_max_attempts: 5,
};
const POLICIES = {
  none: {},
  impatient: { retry_policy: { ...ONCE, per_try_timeout: "0.05s" } },
  eager: {
    retry_policy: {
      ...ONCE,
      retry_on: "5xx,retriable-status-codes,resource-exhausted",
      retriable_status_codes: [429],
    },
  },
  "rate-limited": { retry_policy: { ...ONCE, retry_on: "envoy-ratelimited", num_retries: 3 } },
  hedged: {
    retry_policy: { ...ONCE, per_try_timeout: "0.05s" },
    hedge_policy: { hedge_on_per_try_timeout: true },
  },
  istio: { retry_policy: LIKE_ISTIO },
  "istio-timeout": { retry_policy: LIKE_ISTIO, timeout: "0.05s" },
  "istio-idle": { retry_policy: LIKE_ISTIO, idle_timeout: "0.05s" },
};
export type Policy = keyof typeof POLICIES;

export interface BootstrapOptions {
  /** The filter's config for every role; `enforce` unless it says otherwise. `false` leaves the filter out. */
  config?: object | false;
  /** Default: the module that this tree builds. */
  module?: string;
  /** Default: `LISTENERS`. */
  listeners?: readonly Role[];
  /** Routes to try before the usual ones. */
  routes?: Partial<Record<Role, object[]>>;
  /** Further clusters that lead to the dependency: a name, or a name and more of Envoy's fields. */
  clusters?: (string | { name: string; [field: string]: unknown })[];
  /** Envoy's own filters, which follow ours on every listener. */
  laterFilters?: object[];
  /** A listener that runs no filter: a caller that buckstop has not reached yet. */
  unfiltered?: Role;
  /** Further fields of a listener's connection manager. */
  managers?: Partial<Record<Role, object>>;
  /** Takes the filters from watched files (ECDS), as it does from Istio, so that they can be swapped. */
  isLive?: boolean;
  /** Further fields of Envoy's bootstrap. */
  bootstrap?: object;
}

export interface Addresses {
  folder: string;
  app: object;
  pods: object[];
}

export function bootstrap(options: BootstrapOptions, { folder, app, pods }: Addresses) {
  const dependencies = Array.from({ length: DEPENDENCIES }, (_, index) => `dependency-${index}`);
  return {
    node: { id: "cart", cluster: "cart" },
    stats_config: { stats_tags: statsTags() },
    static_resources: {
      listeners: (options.listeners ?? LISTENERS).map((role) => listener(role, options, folder)),
      clusters: [
        cluster("app", [app]),
        cluster(REFUSING, [{ pipe: { path: join(folder, "nobody.sock") } }]),
        cluster(HOSTLESS, []),
        ...[...dependencies, ...(options.clusters ?? [])].map((each) =>
          typeof each === "string" ? cluster(each, pods) : { ...cluster(each.name, pods), ...each },
        ),
      ],
    },
    ...options.bootstrap,
  };
}

/** Speaks to its hosts in the protocol in which the request came. */
function cluster(name: string, addresses: object[]) {
  return staticCluster(name, addresses, {
    circuit_breakers: { thresholds: [{ max_retries: 1024 }] },
    ...upstreamProtocol({
      use_downstream_protocol_config: { http_protocol_options: {}, http2_protocol_options: {} },
    }),
  });
}

function routes(role: Role): object[] {
  const tunnelTo = (cluster: string) => ({ match: { connect_matcher: {} }, route: { cluster } });
  if (role === "inbound") return [tunnelTo("app"), routeTo("app")];

  const route = (cluster_header: string, headers: object[], policy: object) => ({
    match: { prefix: "/", headers },
    route: { cluster_header, timeout: "0s", ...policy },
    response_headers_to_add: [{ header: { key: ATTEMPTS, value: "%UPSTREAM_REQUEST_ATTEMPT_COUNT%" } }],
  });
  const eachPolicy = (target: string, headers: object[]) => [
    ...Object.entries(POLICIES).map(([exact, policy]) =>
      route(target, [...headers, { name: POLICY, string_match: { exact } }], policy),
    ),
    route(target, headers, { retry_policy: ONCE }),
  ];
  return [
    tunnelTo("dependency-0"),
    ...eachPolicy(CLUSTER, [{ name: CLUSTER, present_match: true }]),
    ...eachPolicy(":authority", []),
  ];
}

function filter(role: Role, { config, module = modulePath() }: BootstrapOptions) {
  return httpFilter({ mode: "enforce", ...config, role }, module);
}

function watchedFilter(role: Role, folder: string) {
  const config_source = { path_config_source: { path: join(folder, `${role}.json`) } };
  return { name: filterName(role), config_discovery: { config_source, type_urls: [WASM_TYPE] } };
}

/** Writes the files that a live sidecar watches. Envoy notices a move, not a write. */
export function publishFilters(options: BootstrapOptions, folder: string): void {
  const draft = join(folder, "draft");
  for (const role of options.listeners ?? LISTENERS) {
    const resource = { "@type": `${TYPES}.config.core.v3.TypedExtensionConfig`, ...filter(role, options) };
    writeFileSync(draft, JSON.stringify({ resources: [resource] }));
    renameSync(draft, join(folder, `${role}.json`));
  }
}

function listener(role: Role, options: BootstrapOptions, folder: string) {
  const isFiltered = options.config !== false && role !== options.unfiltered;
  const ours = isFiltered ? [options.isLive ? watchedFilter(role, folder) : filter(role, options)] : [];
  return httpListener({
    name: role,
    role,
    filters: [...ours, ...(options.laterFilters ?? [])],
    routes: [...(options.routes?.[role] ?? []), ...routes(role)],
    manager: {
      upgrade_configs: [{ upgrade_type: "websocket" }, { upgrade_type: "CONNECT" }],
      access_log: [accessLog(join(folder, "access.log"))],
      ...options.managers?.[role],
    },
  });
}

function accessLog(path: string) {
  const state = (key: string) => `%FILTER_STATE(wasm.buckstop.${key}:PLAIN)%`;
  return fileAccessLog(path, {
    identity: `%REQ(${IDENTITY})%`,
    status: "%RESPONSE_CODE%",
    flags: "%RESPONSE_FLAGS%",
    details: "%RESPONSE_CODE_DETAILS%",
    attempts: "%UPSTREAM_REQUEST_ATTEMPT_COUNT%",
    verdict: state("verdict"),
    reason: state("reason"),
    origin: state("origin"),
  });
}
