import { UserError } from "../errors.ts";
import { VERSION } from "../package.ts";
import {
  HEADER_MUTATION_TYPE,
  httpFilter,
  LABELS,
  type Role,
  ROUTER_TYPE,
  WASM_TYPE,
} from "../filter/envoy-filter.ts";
import { libraryClaimFilters, type SharedConfig } from "../filter/filter-config.ts";
import { APPLY_LIMIT_BYTES, STAT_TAGS_ANNOTATION } from "../mesh/istio.ts";
import { formatLabels, type Labels, selects } from "../mesh/labels.ts";
import { toYaml } from "./yaml-output.ts";

/** Where Istio's agent downloads the module. */
export interface RemoteModule {
  url: string;
  sha256?: string;
  imagePullSecret?: string;
}

export type Delivery =
  | { api: "envoyfilter"; module: Uint8Array }
  | { api: "wasmplugin" | "trafficextension"; remote: RemoteModule };

export interface IstioOptions {
  delivery: Delivery;
  /** Of this installation. Each object is named after it and a role. */
  name: string;
  namespace: string;
  /** The pods whose sidecars run the filter. */
  selector: Labels;
  /** The gateways that run it. None without this. */
  gatewaySelector?: Labels;
  config: SharedConfig;
  /** Also honour claims from callees that have no sidecar. */
  libraryClaims?: boolean;
}

export interface IstioObject {
  apiVersion: string;
  kind: string;
  metadata: { name: string; namespace: string; labels: Record<string, string> };
  spec: object;
}

/** One role, and the pods that take it. */
interface Target {
  role: Role;
  selector: Record<string, string>;
  metadata: IstioObject["metadata"];
}

const CONTEXTS = { inbound: "SIDECAR_INBOUND", outbound: "SIDECAR_OUTBOUND", edge: "GATEWAY" } as const;
const CONNECTION_MANAGER = "envoy.filters.network.http_connection_manager";

/** The objects of one installation. Each role has its own, since each carries a copy of an inline module. */
export function renderIstio(options: IstioOptions): IstioObject[] {
  const { delivery, selector, gatewaySelector } = options;
  if (delivery.api !== "envoyfilter" && gatewaySelector && selects(selector, gatewaySelector)) {
    throw new UserError(
      `Gateways with ${formatLabels(gatewaySelector)} also match ${formatLabels(selector)}, and under this API ` +
        `would run the outbound role beside the edge role. Select gateways by another label.`,
    );
  }
  const objects = [
    ...objectsFor(target("inbound", selector, options), options),
    ...objectsFor(target("outbound", selector, options), options),
    ...(gatewaySelector ? objectsFor(target("edge", gatewaySelector, options), options) : []),
  ];
  objects.forEach(refuseOversized);
  return objects;
}

export function formatIstioObjects(objects: IstioObject[]): string {
  return objects.map(toYaml).join("---\n");
}

/** What pods need, and in which order. */
export function podInstructions({ namespace, selector, gatewaySelector }: IstioOptions): string {
  const patch = (deployment: string, labels: Labels): string => {
    const annotations = { [STAT_TAGS_ANNOTATION]: LABELS.join(",") };
    const template = { metadata: { labels: Object.fromEntries(labels), annotations } };
    return `  kubectl -n NAMESPACE patch deployment ${deployment} -p '${JSON.stringify({ spec: { template } })}'`;
  };
  return [
    `These objects reach pods in ${namespace}, or in every namespace if that is Istio's root namespace.`,
    "Apply them first. Then give each service's pods the label, and the annotation that labels the metrics.",
    "This patch does both, and restarts the pods:",
    "",
    patch("SERVICE", selector),
    ...(gatewaySelector ? ["", "And for each ingress gateway:", "", patch("GATEWAY", gatewaySelector)] : []),
    "",
    "No running pod should carry the label before that: Envoy 1.36 and 1.37 (Istio 1.28 and 1.29) can crash",
    "when their first Wasm filter arrives after they have started.",
  ].join("\n");
}

function target(role: Role, selector: Labels, { name, namespace }: IstioOptions): Target {
  const labels = {
    "app.kubernetes.io/name": "buckstop",
    "app.kubernetes.io/instance": name,
    "app.kubernetes.io/component": role,
    "app.kubernetes.io/version": VERSION,
  };
  return {
    role,
    selector: Object.fromEntries(selector),
    metadata: { name: `${name}-${role}`, namespace, labels },
  };
}

function objectsFor(target: Target, { delivery, config, libraryClaims }: IstioOptions): IstioObject[] {
  const honoursLibraries = libraryClaims && target.role !== "inbound";
  const routerPatches = honoursLibraries ? libraryClaimPatches(target.role, config) : [];
  if (delivery.api === "envoyfilter") {
    return [envoyFilter(target, [...loadPatches(target, config, delivery.module), ...routerPatches])];
  }
  // Printed even with no patch in it, so that applying a milder mode takes the patch away.
  const companion = honoursLibraries ? [envoyFilter(target, routerPatches)] : [];
  return [extension(delivery.api, target, config, delivery.remote), ...companion];
}

function envoyFilter({ metadata, selector }: Target, configPatches: object[]): IstioObject {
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
function loadPatches({ role, metadata }: Target, config: SharedConfig, module: Uint8Array): object[] {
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
  { role, metadata, selector }: Target,
  config: SharedConfig,
  remote: RemoteModule,
): IstioObject {
  const placement = {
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

function refuseOversized(object: IstioObject): void {
  const roomForOtherAnnotations = 1024;
  const size = Buffer.byteLength(JSON.stringify(object)) + roomForOtherAnnotations;
  if (size <= APPLY_LIMIT_BYTES) return;
  throw new UserError(
    `${object.kind} ${object.metadata.name} would take ${Math.ceil(size / 1024)} KiB, and "kubectl apply" ` +
      `stops at ${APPLY_LIMIT_BYTES / 1024} KiB. Shorten the config, or split it among installations (--name).`,
  );
}
