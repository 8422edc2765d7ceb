import { httpFilter, type HttpFilter, type Role, statsTags, type StatsTag } from "../filter/envoy-filter.ts";
import { libraryClaimFilters, type SharedConfig } from "../filter/filter-config.ts";
import { toComment, toYaml } from "./yaml-output.ts";

export interface EnvoyOptions {
  config: SharedConfig;
  /** The path at which Envoy finds the module. */
  modulePath: string;
  /** Also honour claims from callees that have no sidecar. */
  libraryClaims?: boolean;
}

/** What to add to a plain Envoy's config. */
export interface EnvoyPieces {
  stats_config: { stats_tags: StatsTag[] };
  inbound: { http_filters: HttpFilter[] };
  outbound: { http_filters: HttpFilter[] };
  edge: { http_filters: HttpFilter[] };
  relay: { http_filters: HttpFilter[] };
  virtual_host: { include_request_attempt_count: true };
  router?: { upstream_http_filters: HttpFilter[] };
}

const WHERE: Record<keyof EnvoyPieces, string> = {
  stats_config: "In the bootstrap. These tags give the filter's metrics their labels.",
  inbound: "First among the HTTP filters of a sidecar's listener that receives requests for its app.",
  outbound: "First among the HTTP filters of each listener that the app's calls go through.",
  edge: "First among the HTTP filters of a gateway for outsiders, instead of the two above.",
  relay: "First among the HTTP filters of a gateway inside the mesh, instead of those above.",
  virtual_host: "On each virtual host that retries, so that callees can tell a retry from a first attempt.",
  router: "In the router of outbound and gateway listeners, for callees that send the claim from a library.",
};

export function renderEnvoy({ config, modulePath, libraryClaims }: EnvoyOptions): EnvoyPieces {
  const entry = (role: Role): { http_filters: HttpFilter[] } => ({
    http_filters: [httpFilter({ role, ...config }, modulePath)],
  });
  const upstream = libraryClaims ? libraryClaimFilters(config) : [];
  return {
    stats_config: { stats_tags: statsTags() },
    inbound: entry("inbound"),
    outbound: entry("outbound"),
    edge: entry("edge"),
    relay: entry("relay"),
    virtual_host: { include_request_attempt_count: true },
    ...(upstream.length > 0 && { router: { upstream_http_filters: upstream } }),
  };
}

/** The pieces as YAML, each under a comment that says where it goes. */
export function formatEnvoyPieces(pieces: EnvoyPieces): string {
  const keys = Object.keys(pieces) as (keyof EnvoyPieces)[];
  return keys.map((key) => toComment(WHERE[key]) + toYaml({ [key]: pieces[key] })).join("\n");
}
