/** What kind of proxy an Envoy is, and what runs on each of its HTTP listeners. */
import type { Field } from "../io/field.ts";
import type { EnvoyConfig, Manager } from "../mesh/envoy/config.ts";
import { envoyPlugin, type Plugin } from "./plugin.ts";
import { type Chain, isGatewayRole, type Listener } from "./roles.ts";

/** Istio starts a node's id with one of the first three. */
export type Proxy = "sidecar" | "router" | "waypoint" | "Envoy Gateway" | "plain";

export interface HttpChain extends Chain {
  manager: Manager;
  /** The entries of `http_filters` that load the plugins. */
  entries: Field[];
}

/** Envoy Gateway's own listeners, for readiness and stats, carry no requests of the user's. */
export function isOfEnvoyGateway(listener: Field): boolean {
  return listener.get("name").text()?.startsWith("envoy-gateway-proxy-") ?? false;
}

export function proxyOf({ bootstrap, managers }: EnvoyConfig): Proxy {
  const id = bootstrap.get("node", "id").text();
  // A waypoint's listeners alone have no node to tell by.
  if (id === undefined && managers.some(({ listener }) => listener.get("name").text() === "main_internal"))
    return "waypoint";
  const ofIstio = (["sidecar", "router", "waypoint"] as const).find((type) => id?.startsWith(`${type}~`));
  return ofIstio ?? (managers.some(({ listener }) => isOfEnvoyGateway(listener)) ? "Envoy Gateway" : "plain");
}

export function chainsOf(managers: Manager[], envoy: EnvoyConfig, proxy: Proxy): HttpChain[] {
  // Hundreds of listeners name one discovered filter, with a whole module in it.
  const extensions = new Map([...envoy.extensions.values()].map((config) => [config, envoyPlugin(config)]));
  return managers.map((manager) => {
    const loaded = manager.filters.flatMap((entry) => {
      const config = discovered(entry, envoy);
      const plugin = config ? extensions.get(config) : envoyPlugin(entry);
      return plugin ? [{ entry, plugin }] : [];
    });
    const plugins = loaded.map(({ plugin }) => plugin);
    const listener = listenerOf(manager, plugins, proxy);
    return { manager, listener, plugins, entries: loaded.map(({ entry }) => entry) };
  });
}

function listenerOf({ listener }: Manager, plugins: Plugin[], proxy: Proxy): Listener | undefined {
  if (proxy === "waypoint") return "waypoint";
  if (proxy === "router" || proxy === "Envoy Gateway") return "gateway";
  // Elsewhere a gateway's listener may be marked either way, so only its role tells it apart.
  if (proxy === "plain" && plugins.some(isGatewayRole)) return "gateway";
  const direction = listener.get("traffic_direction").text()?.toLowerCase();
  return direction === "inbound" || direction === "outbound" ? direction : undefined;
}

export function isInbound({ listener, plugins }: Chain): boolean {
  return listener ? listener === "inbound" : plugins.some(({ role }) => role === "inbound");
}

export function discovered(entry: Field, { extensions }: EnvoyConfig): Field | undefined {
  return entry.get("config_discovery").present ? extensions.get(entry.get("name").text() ?? "") : undefined;
}
