export const ISTIO_APIS = ["envoyfilter", "wasmplugin", "trafficextension"] as const;
export type IstioApi = (typeof ISTIO_APIS)[number];

/** Istio applies what stands in this namespace to the whole mesh, unless the mesh config names another. */
export const DEFAULT_ROOT_NAMESPACE = "istio-system";

export const DEFAULT_SELECTOR = "buckstop=enabled";

/** Another value than that of sidecars, because WasmPlugin cannot tell a gateway from an outbound listener. */
export const DEFAULT_GATEWAY_SELECTOR = "buckstop=edge";
