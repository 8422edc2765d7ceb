/** The routes of one Envoy, and the retry policy that its router applies on each. */
import { distinct, groupBy } from "../../io/collections.ts";
import type { Field } from "../../io/field.ts";
import { IGNORES_CASE, type Match, pathIn, reachable } from "../matches.ts";
import { barsRetries } from "../retry-limits.ts";
import type { RetryPolicy } from "../retry-policy.ts";
import { COMPUTED_HEADER } from "../route.ts";
import {
  DEFAULT_ROUTE_TIMEOUT,
  type HeaderEdit,
  RETRY_HEADER,
  retryHeadersIn,
  routerPolicy,
  secondsOf,
} from "../router.ts";
import { isPlaceholder, type Unknown } from "../unknown.ts";
import { fromEnvoy } from "../written-policies.ts";
import { type EnvoyConfig, type Manager, policyOfCluster } from "./config.ts";
import { ofType } from "./typed-config.ts";

/** A route, or where its weighted clusters differ in policy, the part of it that has one. */
export interface EnvoyRoute {
  name: string;
  table: Field;
  host: Field;
  route: Field;
  /** False if an earlier route takes all its requests. */
  isReached: boolean;
  clusters: string[];
  policy: RetryPolicy;
  from: "cluster" | "route" | "virtual host" | "request headers" | "nowhere";
  /** Where the policy is written, or would be. */
  field: Field;
  unknown: Unknown[];
}

interface Place {
  envoy: EnvoyConfig;
  table: Field;
  host: Field;
  /** Filters that may change the retries of any route. */
  unknown: Unknown[];
}

/** Listeners that name one route table share its routes, which are listed once. */
export function routesOf(managers: Manager[], envoy: EnvoyConfig): EnvoyRoute[] {
  return [...groupBy(managers, ({ table }) => table.value).values()].flatMap((sharing) => {
    const [{ table, virtualHosts }] = sharing;
    const filters = distinct(
      sharing.flatMap((manager) => manager.filters),
      (entry) => entry.get("name").text(),
    );
    const unknown = filters.flatMap((entry) => {
      const name = entry.get("name").text() ?? "";
      return setsRetryHeaders(name, (envoy.extensions.get(name) ?? entry).get("typed_config"));
    });
    return virtualHosts.flatMap((host) => routesIn({ envoy, table, host, unknown }));
  });
}

/** Found by the header's name in the filter's config, such as a Lua script. A module's code is not looked into. */
function setsRetryHeaders(filter: string, config: Field): Unknown[] {
  if (!config.present || config.get("config", "vm_config").present) return [];
  const reason = "it may set the headers that change a request's retries";
  return RETRY_HEADER.test(JSON.stringify(config.value))
    ? [{ cause: "patch", what: `the filter ${filter}`, reason, field: config }]
    : [];
}

function routesIn(place: Place): EnvoyRoute[] {
  const { host } = place;
  // The actions of a matcher each hold a route, or a list of them.
  const matched = host
    .get("matcher")
    .find("typed_config")
    .map((action) => {
      const route = ofType(action, "envoy.config.route.v3.Route");
      return route
        ? [route]
        : (ofType(action, "envoy.config.route.v3.RouteList")?.get("routes").items() ?? []);
    });
  const lists = [host.get("routes").items(), ...matched];
  const reached = new Set(
    lists.flatMap((routes) => reachable(routes, (route) => [matchOf(route.get("match"))])),
  );
  return lists.flat().flatMap((route, index) => {
    if (!route.get("route").present) return [];
    const name = `${host.get("name").text() ?? ""} ${route.get("name").text() ?? `routes[${index}]`}`;
    const weighted = route.get("route", "weighted_clusters", "clusters").items();
    const used = weighted.filter((cluster) => cluster.get("weight").number() !== 0);
    const parts = (used.length > 0 ? used : [undefined]).map((cluster) =>
      partOf(place, name, route, cluster),
    );
    const groups = groupBy(parts, ({ policy, from, unknown }) =>
      JSON.stringify([policy, from, unknown.length]),
    );
    return [...groups.values()].map((group) => ({
      ...group[0],
      clusters: group.flatMap(({ clusters }) => clusters),
      isReached: reached.has(route),
    }));
  });
}

function partOf(place: Place, name: string, route: Field, weighted?: Field): Omit<EnvoyRoute, "isReached"> {
  const { envoy, table, host } = place;
  const action = route.get("route");
  const cluster = (weighted?.get("name") ?? action.get("cluster")).text();
  const candidates: [EnvoyRoute["from"], Field | undefined][] = [
    ["cluster", policyOfCluster(envoy.clusters.get(cluster ?? ""))],
    ["route", action.get("retry_policy")],
    ["virtual host", host.get("retry_policy")],
  ];
  const [from = "nowhere", written = action.get("retry_policy")] =
    candidates.find(([, one]) => one?.present) ?? [];
  // The level whose edits come last wins. A weighted cluster's come first in either order.
  const isReversed = table.get("most_specific_header_mutations_wins").isTrue();
  const levels = [
    ...(weighted ? [weighted] : []),
    ...(isReversed ? [table, host, route] : [route, host, table]),
  ];
  const edits = levels.map(editsIn);
  const headers = retryHeadersIn(edits);
  // A cluster's policy replaces all of the route's but its timeouts.
  const { perTryTimeout, perTryIdleTimeout } = fromEnvoy(
    action.get("retry_policy").or(host.get("retry_policy")),
  );
  const policy = routerPolicy(
    { ...fromEnvoy(written), perTryTimeout, perTryIdleTimeout },
    {
      timeout: secondsOf(action.get("timeout")) ?? DEFAULT_ROUTE_TIMEOUT,
      hedges: action
        .get("hedge_policy")
        .or(host.get("hedge_policy"))
        .get("hedge_on_per_try_timeout")
        .isTrue(),
      edits,
      headerPrefix: envoy.bootstrap.get("header_prefix").text(),
    },
  );

  const hasClusterPolicies = (): boolean => [...envoy.clusters.values()].some((one) => policyOfCluster(one));
  const doubts: [Unknown["cause"], Field | undefined | false, string][] = [
    ["template", headers.find((value) => value.text()?.includes("%")), COMPUTED_HEADER],
    [
      "template",
      written.entries().find(([, one]) => isPlaceholder(one.text()))?.[1],
      "its retry policy holds a placeholder",
    ],
    [
      "unreadable",
      action.get("retry_policy_typed_config").or(host.get("retry_policy_typed_config")),
      "an extension sets its retries",
    ],
    [
      "unreadable",
      cluster === undefined && hasClusterPolicies() && action,
      "its cluster is chosen for each request, and may have a policy",
    ],
    [
      "conflict",
      policy.retries > 0 && barsRetries(envoy.clusters.get(cluster ?? "")) && written,
      "its cluster's circuit breaker may allow no retry",
    ],
    [
      "unreadable",
      edits.flat().find((edit) => TIMING_HEADER.test(edit.name) && policy.retries > 0)?.value,
      "a header that it adds may change its timeouts",
    ],
  ];
  return {
    name,
    table,
    host,
    route,
    clusters: cluster === undefined ? [] : [cluster],
    policy,
    from: from === "nowhere" && policy.retries > 0 ? "request headers" : from,
    field: written.present ? written : (headers[0] ?? written),
    unknown: [
      ...place.unknown,
      ...levels
        .flatMap((level) => level.get("typed_per_filter_config").entries())
        .flatMap(([filter, config]) => setsRetryHeaders(filter, config)),
      ...doubts.flatMap(([cause, field, reason]) =>
        field && field.present ? { cause, what: name, reason, field } : [],
      ),
    ],
  };
}

/** Whether the router sees these before it sets its timers differs between releases of Envoy. */
const TIMING_HEADER = /^x-\w+-(upstream-rq-(per-try-)?timeout-ms|hedge-on-per-try-timeout)$/i;

const ACTIONS = new Map<string | undefined, HeaderEdit["action"]>([
  ["ADD_IF_ABSENT", "set if absent"],
  ["OVERWRITE_IF_EXISTS_OR_ADD", "set"],
  ["OVERWRITE_IF_EXISTS", "set if present"],
]);

/** Takes a route, a weighted cluster, a virtual host or a route table. */
function editsIn(level: Field): HeaderEdit[] {
  const removed = level.get("request_headers_to_remove").items();
  const added = level.get("request_headers_to_add").items();
  return [
    ...removed.map((value): HeaderEdit => ({ action: "remove", name: value.text() ?? "", value })),
    ...added.map((entry) => ({
      action:
        entry.get("append").text() === "false"
          ? "set"
          : (ACTIONS.get(entry.get("append_action").text()) ?? "append"),
      name: entry.get("header", "key").text() ?? "",
      value: entry.get("header", "value"),
    })),
  ];
}

const PATH_KINDS = {
  prefix: "prefix",
  path: "exact",
  path_separated_prefix: "segments",
  safe_regex: "regex",
} as const;
const ABOUT_PATH = /^(prefix|path|path_?separated_?prefix|safe_?regex|case_?sensitive)$/i;

function matchOf(match: Field): Match {
  // Each header and each parameter is a condition of its own.
  const others = match
    .entries()
    .filter(([key]) => !ABOUT_PATH.test(key))
    .flatMap(([key, field]) =>
      (Array.isArray(field.value) ? field.items() : [field]).map((one) => ({ key, one })),
    );
  // A share of the requests is not the same share on two routes.
  const conditions = new Map<string, unknown>(
    others.map(({ key, one }) => [
      key.startsWith("runtime") ? one.place.path : JSON.stringify([key, one.value]),
      true,
    ]),
  );
  if (match.get("case_sensitive").text() === "false") conditions.set(IGNORES_CASE, true);
  return { path: pathIn(match, PATH_KINDS), conditions };
}
