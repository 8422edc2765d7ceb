/** A random Envoy config, with every way in which a route comes by its retries. */
import { socketAddress } from "../../src/drill/envoy/process.ts";
import type { Dice } from "../mesh/dice.ts";

const TYPES = "type.googleapis.com/envoy";
const CONDITIONS =
  `5xx gateway-error reset retriable-4xx retriable-status-codes retriable-headers envoy-ratelimited
  connect-failure unavailable internal 503 5XX`.split(/\s+/);

/** A table for `hangs` has short timeouts, which an answer on a busy machine could miss. So it is sent only hangs. */
export function drawTable({ pick, chance, maybe, several }: Dice, name: string, hangs: boolean) {
  const clusters = ["plain", "other", hangs ? pick("with-policy", "with-timeout") : "with-policy"];
  const conditions = () => several(1, 3, () => pick(...CONDITIONS)).join(pick(",", ", "));
  const brief = () => pick<unknown>("0.05s", { nanos: 50_000_000 });
  const policy = () => ({
    retry_on: maybe(0.95, conditions),
    num_retries: maybe(0.8, () => pick(0, 1, 2, 3)),
    retriable_status_codes: maybe(0.5, () => [pick(408, 429, 500)]),
    retriable_headers: maybe(0.5, () => [{ name: "x-again", present_match: true }]),
    retry_back_off: { base_interval: "0.001s" },
    ...(hangs &&
      pick<object>(
        { per_try_timeout: brief() },
        { per_try_timeout: brief() },
        { per_try_idle_timeout: "0.1s" },
        { per_try_timeout: { seconds: 9 } },
      )),
  });
  const header = () =>
    pick(
      { key: "x-envoy-max-retries", value: pick("0", "2", "4", "many", "%REQ(x-wanted)%") },
      { key: pick("x-envoy-retry-on", "X-Envoy-Retry-On"), value: conditions() },
      { key: "x-envoy-retry-grpc-on", value: conditions() },
      { key: "x-envoy-retriable-status-codes", value: "408, 429" },
      { key: "x-envoy-retriable-header-names", value: "x-again" },
    );
  const ACTIONS = [undefined, "ADD_IF_ABSENT", "OVERWRITE_IF_EXISTS_OR_ADD", "OVERWRITE_IF_EXISTS"];
  const edits = (share: number) => ({
    request_headers_to_add: maybe(share, () =>
      several(1, 2, () => ({ header: header(), append_action: pick(undefined, ...ACTIONS) })),
    ),
    request_headers_to_remove: maybe(share / 3, () => [header().key]),
  });
  const hedging = () => maybe(hangs ? 0.2 : 0, () => ({ hedge_on_per_try_timeout: chance(0.8) }));
  const route = (index: number) => ({
    name: `route-${index}`,
    match: pick<object>(
      { prefix: "/" },
      { prefix: "/a" },
      { path: "/a" },
      { path_separated_prefix: "/a" },
      { safe_regex: { regex: "/a/.*" } },
      { prefix: "/c" },
    ),
    route: {
      ...(chance(0.8)
        ? { cluster: pick("plain", ...clusters) }
        : {
            weighted_clusters: {
              header_name: "x-pick",
              clusters: clusters.slice(pick(0, 1)).map((name) => ({ name, weight: 1, ...edits(0.4) })),
            },
          }),
      retry_policy: maybe(0.7, policy),
      hedge_policy: hedging(),
      timeout: hangs ? pick(brief(), "0.03s", "4s", "4s", { seconds: 4 }) : "0s",
    },
    response_headers_to_add: [{ header: { key: "x-route", value: `route-${index}` } }],
    ...edits(0.35),
  });
  const inMatcher = (routes: object[]) => ({
    on_no_match: {
      action: { name: "routes", typed_config: { "@type": `${TYPES}.config.route.v3.RouteList`, routes } },
    },
    matcher_tree: {
      input: {
        name: "never",
        typed_config: {
          "@type": `${TYPES}.type.matcher.v3.HttpRequestHeaderMatchInput`,
          header_name: "x-never",
        },
      },
      exact_match_map: {
        map: {
          sent: {
            action: {
              name: "none",
              typed_config: {
                "@type": `${TYPES}.config.route.v3.Route`,
                match: { prefix: "/" },
                direct_response: { status: 204 },
              },
            },
          },
        },
      },
    },
  });
  const virtual_hosts = several(4, 4, (index) => {
    const routes = several(1, 3, route);
    return {
      name: `${name}-host-${index}`,
      domains: [`${name}-host-${index}`],
      ...(chance(0.15) ? { matcher: inMatcher(routes) } : { routes }),
      retry_policy: maybe(0.4, policy),
      hedge_policy: hedging(),
      include_request_attempt_count: true,
      include_attempt_count_in_response: true,
      ...edits(0.25),
    };
  });
  return {
    name,
    virtual_hosts,
    most_specific_header_mutations_wins: chance(0.3),
    response_headers_to_add: [{ header: { key: "x-cluster", value: "%UPSTREAM_CLUSTER%" } }],
    ...edits(0.2),
  };
}

export function bootstrapOf(tables: { name: string }[], backend: number) {
  const listeners = tables.map((route_config) => {
    const typed_config = {
      "@type": `${TYPES}.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager`,
      stat_prefix: route_config.name,
      route_config,
      http_filters: [
        { name: "router", typed_config: { "@type": `${TYPES}.extensions.filters.http.router.v3.Router` } },
      ],
    };
    return {
      name: route_config.name,
      address: socketAddress(0),
      filter_chains: [{ filters: [{ name: "http", typed_config }] }],
    };
  });
  const options = "envoy.extensions.upstreams.http.v3.HttpProtocolOptions";
  const withPolicy = (name: string) => ({
    [options]: {
      "@type": `type.googleapis.com/${options}`,
      explicit_http_config: { http_protocol_options: {} },
      retry_policy: {
        retry_on: "gateway-error,internal",
        num_retries: 2,
        per_try_timeout: name === "with-timeout" ? "0.05s" : undefined,
      },
    },
  });
  const clusters = ["plain", "other", "with-policy", "with-timeout"].map((name) => ({
    name,
    connect_timeout: "30s",
    circuit_breakers: { thresholds: [{ max_retries: 10_000 }] },
    load_assignment: {
      cluster_name: name,
      endpoints: [{ lb_endpoints: [{ endpoint: { address: socketAddress(backend) } }] }],
    },
    ...(name.startsWith("with-") && { typed_extension_protocol_options: withPolicy(name) }),
  }));
  return { static_resources: { listeners, clusters } };
}
