/** The kinds of Kubernetes object that are read here. Other projects use some of the same names. */

export const ISTIO_NETWORKING = "networking.istio.io";
export const GATEWAY_API = "gateway.networking.k8s.io";
export const ENVOY_GATEWAY = "gateway.envoyproxy.io";

/** The values of istiod's chart are no object, but stand in for the mesh config that they become. */
export const ISTIOD_VALUES = "istiod values file";

export const KINDS_BY_GROUP: ReadonlyMap<string, readonly string[]> = new Map([
  ["", ["ConfigMap", "Namespace", "Pod", "Service", ISTIOD_VALUES]],
  ["apps", ["Deployment", "StatefulSet", "DaemonSet"]],
  ["batch", ["Job", "CronJob"]],
  ["argoproj.io", ["Rollout"]],
  [
    ISTIO_NETWORKING,
    ["VirtualService", "EnvoyFilter", "Gateway", "Sidecar", "DestinationRule", "ServiceEntry"],
  ],
  ["extensions.istio.io", ["WasmPlugin", "TrafficExtension"]],
  ["install.istio.io", ["IstioOperator"]],
  ["sailoperator.io", ["Istio"]],
  [GATEWAY_API, ["GatewayClass", "Gateway", "ListenerSet", "HTTPRoute", "GRPCRoute"]],
  ["gateway.networking.x-k8s.io", ["XListenerSet", "XBackendTrafficPolicy"]],
  [ENVOY_GATEWAY, ["BackendTrafficPolicy", "EnvoyPatchPolicy", "EnvoyExtensionPolicy", "EnvoyProxy"]],
]);

export const KINDS: readonly string[] = [...new Set([...KINDS_BY_GROUP.values()].flat())];

/** False for Gloo's VirtualService or Linkerd's HTTPRoute. An object that names no group goes by its kind. */
export function isKnownKind({ group, kind }: { group: string; kind: string }): boolean {
  return (group === "" ? KINDS : (KINDS_BY_GROUP.get(group) ?? [])).includes(kind);
}
