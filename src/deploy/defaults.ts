export const ISTIO_APIS = ["envoyfilter", "wasmplugin", "trafficextension"] as const;
export type IstioApi = (typeof ISTIO_APIS)[number];

export const DEFAULT_SELECTOR = "buckstop=enabled";

/** Another value than that of sidecars, because WasmPlugin cannot tell a gateway from an outbound listener. */
export const DEFAULT_GATEWAY_SELECTOR = "buckstop=edge";
