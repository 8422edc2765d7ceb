/** Filters of Envoy's own that follow ours, as they do in Istio, and that answer a request or route it anew. */
import { TYPES } from "../../src/filter/listener.ts";
import { CLUSTER } from "./envoy-bootstrap.ts";
import type { Message } from "./wire.ts";

const FILTERS = `${TYPES}.extensions.filters.http`;
const ALWAYS = { default_value: { numerator: 100 }, runtime_key: "always" };

/** Names the cluster that a request goes to once a later filter has read it, as a route on a JWT's claim does. */
export const CLAIMED_CLUSTER = "x-test-claimed-cluster";
export const FORBIDDEN = "x-test-forbidden";
export const ABORT = "x-envoy-fault-abort-request";

const filter = (name: string, type: string, fields: object = {}) => ({
  name,
  typed_config: { "@type": `${FILTERS}.${name}.v3.${type}`, ...fields },
});

const reroute = `function envoy_on_request(handle)
  local cluster = handle:headers():get("${CLAIMED_CLUSTER}")
  if cluster then handle:headers():replace("${CLUSTER}", cluster) end
end`;
const forbidden = {
  permissions: [{ header: { name: FORBIDDEN, present_match: true } }],
  principals: [{ any: true }],
};

export const LATER_FILTERS = [
  filter("lua", "Lua", { default_source_code: { inline_string: reroute } }),
  filter("rbac", "RBAC", { rules: { action: "DENY", policies: { forbidden } } }),
  filter("fault", "HTTPFault", { abort: { header_abort: {}, percentage: { numerator: 100 } } }),
  filter("cors", "Cors"),
  filter("local_ratelimit", "LocalRateLimit", { stat_prefix: "limit" }),
];

export const PREFLIGHT: Message = {
  method: "OPTIONS",
  path: "/shared",
  headers: { origin: "https://shop.example", "access-control-request-method": "POST" },
};
export const OVER_THE_LIMIT: Message = { path: "/limited" };

/** The routes on which `PREFLIGHT` and `OVER_THE_LIMIT` are answered. */
export function answeringRoutes(route: object): object[] {
  const routeWith = (path: string, { name, typed_config }: ReturnType<typeof filter>) => ({
    match: { path },
    route,
    typed_per_filter_config: { [name]: typed_config },
  });
  const noTokens = {
    stat_prefix: "limit",
    token_bucket: { max_tokens: 0, fill_interval: "3600s" },
    filter_enabled: ALWAYS,
    filter_enforced: ALWAYS,
  };
  return [
    routeWith("/shared", filter("cors", "CorsPolicy", { allow_origin_string_match: [{ prefix: "https" }] })),
    routeWith("/limited", filter("local_ratelimit", "LocalRateLimit", noTokens)),
  ];
}
