import {
  HEADER_MUTATION_TYPE,
  httpFilter,
  type Role,
  ROUTER_TYPE,
  WASM_TYPE,
} from "../filter/envoy-filter.ts";
import { libraryClaimFilters, type SharedConfig } from "../filter/filter-config.ts";
import type { Labels } from "../mesh/labels.ts";
import { gatewayReference, type KubernetesObject, refuseOversized } from "./objects.ts";
import type { RemoteModule } from "./remote-module.ts";
import { type Installation, type Target, targetsOf } from "./targets.ts";

export { formatObjects as formatIstioObjects } from "./objects.ts";

export type Delivery =
  | { api: "envoyfilter"; module: Uint8Array }
  | { api: "wasmplugin" | "trafficextension"; remote: RemoteModule };

export interface IstioOptions extends Installation {
  delivery: Delivery;
  /** Also honour claims from callees that have no sidecar. */
  libraryClaims?: boolean;
}

const CONTEXTS: Record<Role, string> = {
  inbound: "SIDECAR_INBOUND",
  outbound: "SIDECAR_OUTBOUND",
  edge: "GATEWAY",
  relay: "GATEWAY",
};
const CONNECTION_MANAGER = "envoy.filters.network.http_connection_manager";

/**
 * The objects of one installation. Each role has its own, since each carries a copy of an inline module.
 * The Helm chart makes the same, and a test compares them.
 */
export function renderIstio(options: IstioOptions): KubernetesObject[] {
  const objects = targetsOf(options, options.delivery.api).flatMap((target) => objectsFor(target, options));
  objects.forEach(refuseOversized);
  return objects;
}

/** What pods need, and in which order. */
export function podInstructions(options: IstioOptions): string {
  const { namespace, selector, gatewaySelector, relaySelector, overrides = new Map() } = options;
  const patch = (intro: string, deployment: string, labels?: Labels): string[] => {
    if (!labels) return [];
    const spec = { template: { metadata: { labels: Object.fromEntries(labels) } } };
    return [intro, `  kubectl -n NAMESPACE patch deployment ${deployment} -p '${JSON.stringify({ spec })}'`];
  };
  return [
    `These objects reach pods in ${namespace}, or in every namespace if that is Istio's root namespace.`,
    'Apply them first, and add the tags that label the metrics: see "buckstop render stat-tags --help".',
    "",
    ...patch("Then label each service's pods, which restarts them:", "SERVICE", selector),
    ...(overrides.size > 0 ? ["For a service with overrides, the label's value is its entry's name."] : []),
    ...patch("Each ingress gateway:", "GATEWAY", gatewaySelector),
    ...patch("Each internal or egress gateway:", "GATEWAY", relaySelector),
    "",
    "No running pod should carry the label before that: Envoy before 1.39 (Istio before 1.31) may crash",
    "when its first Wasm filter arrives after it has started.",
  ].join("\n");
}

function objectsFor(target: Target, { delivery, libraryClaims }: IstioOptions): KubernetesObject[] {
  const honoursLibraries = libraryClaims && target.role !== "inbound" && target.waypoint === undefined;
  const routerPatches = honoursLibraries ? libraryClaimPatches(target.role, target.config) : [];
  if (delivery.api === "envoyfilter") {
    return [envoyFilter(target, [...loadPatches(target, delivery.module), ...routerPatches])];
  }
  // Printed even with no patch in it, so that applying a milder mode takes the patch away.
  const companion = honoursLibraries ? [envoyFilter(target, routerPatches)] : [];
  return [extension(delivery.api, target, delivery.remote), ...companion];
}

function envoyFilter({ metadata, selector }: Target, configPatches: object[]): KubernetesObject {
  return {
    apiVersion: "networking.istio.io/v1alpha3",
    kind: "EnvoyFilter",
    metadata,
    spec: { workloadSelector: { labels: selector }, configPatches },
  };
}

function httpFilterPatch(role: Role, operation: string, value: object, subFilter?: string): object {
  const filter = { name: CONNECTION_MANAGER, ...(subFilter && { subFilter: { name: subFilter } }) };
  return {
    applyTo: "HTTP_FILTER",
    match: { context: CONTEXTS[role], listener: { filterChain: { filter } } },
    patch: { operation, value },
  };
}

/** The filter comes by discovery (ECDS), so that a new config or module touches no listener. */
function loadPatches({ role, metadata, config }: Target, module: Uint8Array): object[] {
  // Envoy rejects two extension configs of one name, whatever their namespaces.
  const name = `${metadata.namespace}.${metadata.name}`;
  const discovery = {
    config_source: { ads: {}, initial_fetch_timeout: "0s" },
    type_urls: [WASM_TYPE, HEADER_MUTATION_TYPE],
    // A filter that does nothing. Without it, a proxy that cannot load the module answers 500 to everything.
    default_config: { "@type": HEADER_MUTATION_TYPE },
  };
  return [
    // First, so that the filter also sees what RBAC and fault injection answer.
    httpFilterPatch(role, "INSERT_FIRST", { name, config_discovery: discovery }),
    {
      applyTo: "EXTENSION_CONFIG",
      patch: { operation: "ADD", value: { ...httpFilter({ role, ...config }, module), name } },
    },
  ];
}

function libraryClaimPatches(role: Role, config: SharedConfig): object[] {
  const filters = libraryClaimFilters(config);
  if (filters.length === 0) return [];
  const router = "envoy.filters.http.router";
  const value = { name: router, typed_config: { "@type": ROUTER_TYPE, upstream_http_filters: filters } };
  return [httpFilterPatch(role, "MERGE", value, router)];
}

function extension(
  api: "wasmplugin" | "trafficextension",
  { role, metadata, selector, waypoint, config }: Target,
  remote: RemoteModule,
): KubernetesObject {
  const placement = waypoint
    ? { targetRefs: [gatewayReference(waypoint)], phase: "AUTHN" }
    : {
        selector: { matchLabels: selector },
        phase: "AUTHN",
        match: [{ mode: role === "inbound" ? "SERVER" : "CLIENT" }],
      };
  // Istio's default strategy turns a failed download into a denial of every request.
  const wasm = { ...remote, failStrategy: "FAIL_OPEN", pluginConfig: { role, ...config } };
  const apiVersion = "extensions.istio.io/v1alpha1";
  return api === "wasmplugin"
    ? { apiVersion, kind: "WasmPlugin", metadata, spec: { ...placement, ...wasm } }
    : { apiVersion, kind: "TrafficExtension", metadata, spec: { ...placement, wasm } };
}
