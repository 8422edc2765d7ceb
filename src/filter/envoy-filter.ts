/** The pieces of Envoy config that load the filter, for plain Envoy and for Istio alike. */

export const ROLES = ["inbound", "outbound", "edge", "relay"] as const;
export type Role = (typeof ROLES)[number];

export const MODES = ["off", "observe", "enforce"] as const;
export type Mode = (typeof MODES)[number];

export const PRESETS = ["ownership", "adaptive", "uber"] as const;
export type Preset = (typeof PRESETS)[number];

/** The filter's own config, as in docs/config.md. Only the module judges the other keys. */
export interface FilterConfig {
  role: Role;
  [key: string]: unknown;
}

/** The labels that the filter writes into its metric names. */
export const LABELS = [
  "workload",
  "filter",
  "role",
  "mode",
  "version",
  "endpoint",
  "reason",
  "dependency",
  "outcome",
  "mechanism",
  "kind",
  "owner",
  "hops",
  "layers",
] as const;

/** Roles see each other's shared data only under one `vm_id`. */
export const VM_ID = "buckstop";

export const DEFAULT_CLAIM_HEADER = "x-uber-error-claim";
export const DEFAULT_HEADER_PREFIX = "x-envoy";

const HTTP_FILTERS = "type.googleapis.com/envoy.extensions.filters.http";
export const WASM_TYPE = `${HTTP_FILTERS}.wasm.v3.Wasm`;
export const HEADER_MUTATION_TYPE = `${HTTP_FILTERS}.header_mutation.v3.HeaderMutation`;
export const ROUTER_TYPE = `${HTTP_FILTERS}.router.v3.Router`;
const UPSTREAM_CODEC_TYPE = `${HTTP_FILTERS}.upstream_codec.v3.UpstreamCodec`;

export interface HttpFilter {
  name: string;
  typed_config: { "@type": string; [field: string]: unknown };
}

export interface StatsTag {
  tag_name: string;
  regex: string;
}

export function filterName(role: Role): string {
  return `buckstop-${role}`;
}

/** An entry of `http_filters`. `module` is the path at which Envoy finds the module, or its bytes. */
export function httpFilter(config: FilterConfig, module: string | Uint8Array): HttpFilter {
  const name = filterName(config.role);
  const local =
    typeof module === "string"
      ? { filename: module }
      : { inline_bytes: Buffer.from(module).toString("base64") };
  return {
    name,
    typed_config: {
      "@type": WASM_TYPE,
      config: {
        name,
        // Deprecated, but its successor `failure_policy: FAIL_OPEN` fails the requests in flight at a trap.
        fail_open: true,
        configuration: {
          "@type": "type.googleapis.com/google.protobuf.StringValue",
          value: JSON.stringify(config),
        },
        vm_config: { vm_id: VM_ID, runtime: "envoy.wasm.runtime.v8", code: { local } },
      },
    },
  };
}

/** The entries of the bootstrap's `stats_config.stats_tags` that turn parts of metric names into labels. */
export function statsTags(): StatsTag[] {
  // The anchor lets Envoy skip these patterns for every stat that is not the filter's.
  return LABELS.map((label) => ({
    tag_name: label,
    regex: `^wasmcustom\\.buckstop\\.(?:.*?;\\.;)??(${label}=\\.=(.*?);\\.;)`,
  }));
}

/**
 * A router's `upstream_http_filters` that veto the retry of an unclaimed error, for callees that send the
 * claim from a library and have no sidecar to add the veto. Only an upstream filter runs before the retry.
 */
export function claimToVetoFilters(
  claimHeader = DEFAULT_CLAIM_HEADER,
  headerPrefix = DEFAULT_HEADER_PREFIX,
): HttpFilter[] {
  const header = JSON.stringify(claimHeader.toLowerCase()).replaceAll("%", "%%");
  const unclaimed = `${header} in response.headers && response.headers[${header}] == "false"`;
  // An origin shows that the callee has a sidecar, which leaves the veto out on purpose, as after a lift.
  const vetoed = `${unclaimed} && !("buckstop-origin" in response.headers)`;
  // Envoy adds no header whose value is empty. ADD_IF_ABSENT leaves a real rate limiter's header as it is.
  const append = {
    append_action: "ADD_IF_ABSENT",
    header: { key: `${headerPrefix}-ratelimited`, value: `%CEL(${vetoed} ? "buckstop" : "")%` },
  };
  return [
    {
      name: "buckstop-claim-to-veto",
      typed_config: { "@type": HEADER_MUTATION_TYPE, mutations: { response_mutations: [{ append }] } },
    },
    { name: "envoy.filters.http.upstream_codec", typed_config: { "@type": UPSTREAM_CODEC_TYPE } },
  ];
}
