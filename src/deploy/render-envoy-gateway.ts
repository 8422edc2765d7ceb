import { httpFilter } from "../filter/envoy-filter.ts";
import type { SharedConfig } from "../filter/filter-config.ts";
import {
  type GatewayName,
  gatewayReference,
  type KubernetesObject,
  labelsOf,
  refuseOversized,
} from "./objects.ts";
import type { RemoteModule } from "./remote-module.ts";

export interface EnvoyGatewayOptions {
  name: string;
  version: string;
  gateway: GatewayName;
  role: "edge" | "relay";
  config: SharedConfig;
  /** The module and the Envoy listeners to put it on, or where Envoy Gateway downloads it for all of them. */
  delivery: { module: Uint8Array; listeners: string[] } | { remote: RemoteModule };
}

const API_VERSION = "gateway.envoyproxy.io/v1alpha1";

/** The name that Envoy Gateway gives Envoy's listener for one of a Gateway's. */
export function envoyListener({ namespace, name }: GatewayName, listener: string): string {
  return `${namespace}/${name}/${listener}`;
}

export function renderEnvoyGateway(options: EnvoyGatewayOptions): KubernetesObject {
  const { name, version, gateway, role, delivery } = options;
  const config = { role, ...options.config };
  const metadata = {
    name: `${name}-${gateway.name}`,
    namespace: gateway.namespace,
    labels: labelsOf(name, role, version),
  };
  const target = gatewayReference(gateway.name);

  if ("remote" in delivery) {
    // Without failOpen, a failed download makes every route answer 500.
    const wasm = [{ name: `buckstop-${role}`, code: codeSource(delivery.remote), config, failOpen: true }];
    return {
      apiVersion: API_VERSION,
      kind: "EnvoyExtensionPolicy",
      metadata,
      spec: { targetRefs: [target], wasm },
    };
  }

  const jsonPatches = [...new Set(delivery.listeners)].map((listener) => ({
    type: "type.googleapis.com/envoy.config.listener.v3.Listener",
    name: listener,
    // Plain HTTP has a default filter chain, and HTTPS one chain for each host name.
    operation: {
      op: "add",
      jsonPath: "$..http_filters",
      path: "/0",
      value: httpFilter(config, delivery.module),
    },
  }));
  const spec = { targetRef: target, type: "JSONPatch", jsonPatches };
  const policy = { apiVersion: API_VERSION, kind: "EnvoyPatchPolicy", metadata, spec };
  refuseOversized(policy);
  return policy;
}

function codeSource({ url, sha256, imagePullSecret }: RemoteModule): object {
  if (!url.startsWith("oci://")) return { type: "HTTP", http: { url, sha256 } };
  const secret = imagePullSecret && { pullSecretRef: { name: imagePullSecret } };
  return { type: "Image", image: { url, sha256, ...secret } };
}
