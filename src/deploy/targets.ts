/** Which proxies take which role and config. No proxy may take two. */
import { UserError } from "../errors.ts";
import type { Role } from "../filter/envoy-filter.ts";
import type { SharedConfig } from "../filter/filter-config.ts";
import { formatLabels, type Labels, selects } from "../mesh/labels.ts";
import { VERSION } from "../package.ts";
import type { IstioApi } from "./defaults.ts";
import { type GatewayName, type KubernetesObject, labelsOf } from "./objects.ts";

export interface Installation {
  /** Each object is named after it and a role. */
  name: string;
  namespace: string;
  /** Of the module. By default, this package's. */
  version?: string;
  /** The one control plane that reads the objects. Without it, all do. */
  revision?: string;
  config: SharedConfig;
  /** The pods whose sidecars run the filter. */
  selector: Labels;
  /** Whole configs for other pods, by the value that they give the selector's label. */
  overrides?: ReadonlyMap<string, SharedConfig>;
  /** The gateways that take requests from outside. None without this. */
  gatewaySelector?: Labels;
  /** The internal and egress gateways. None without this. */
  relaySelector?: Labels;
  waypoints?: GatewayName[];
}

/** One role, and the proxies that take it: those of a waypoint's Gateway, or else those of a selector. */
export interface Target {
  role: Role;
  config: SharedConfig;
  metadata: KubernetesObject["metadata"];
  selector?: Record<string, string>;
  waypoint?: string;
}

export function targetsOf(installation: Installation, api: IstioApi): Target[] {
  refuseOverlap(installation, api);
  const { name, namespace, version = VERSION, revision, config, selector, waypoints = [] } = installation;
  if (api === "envoyfilter" && waypoints.length > 0) {
    throw new UserError(
      "Istio supports no EnvoyFilter on a waypoint. Add --api wasmplugin or trafficextension.",
    );
  }

  const metadata = (role: Role, suffix: string): Target["metadata"] => ({
    name: `${name}-${suffix}`,
    namespace,
    labels: { ...labelsOf(name, role, version), ...(revision && { "istio.io/rev": revision }) },
  });
  const selected = (role: Role, labels: Labels | undefined, own = config, prefix = ""): Target[] =>
    labels
      ? [{ role, config: own, metadata: metadata(role, prefix + role), selector: Object.fromEntries(labels) }]
      : [];
  const sidecars = (labels: Labels, own?: SharedConfig, prefix?: string): Target[] => [
    ...selected("inbound", labels, own, prefix),
    ...selected("outbound", labels, own, prefix),
  ];

  return [
    ...sidecars(selector),
    ...selected("edge", installation.gatewaySelector),
    ...selected("relay", installation.relaySelector),
    ...[...(installation.overrides ?? [])].flatMap(([entry, own]) =>
      sidecars(overrideSelector(selector, entry), own, `${entry}-`),
    ),
    ...waypoints.map((gateway): Target => ({
      role: "relay",
      config,
      metadata: { ...metadata("relay", `waypoint-${gateway.name}`), namespace: gateway.namespace },
      waypoint: gateway.name,
    })),
  ];
}

/** Istio's selectors cannot exclude a pod, but a pod has only one value for a label. */
function overrideSelector(selector: Labels, entry: string): Labels {
  const [key] = selector.size === 1 ? selector.keys() : ["buckstop"];
  if (key !== undefined && selector.has(key)) return new Map(selector).set(key, entry);
  throw new UserError(
    `Overrides select pods by another value of one label, and ${formatLabels(selector)} has several. ` +
      `Name one of them "buckstop".`,
  );
}

function refuseOverlap(installation: Installation, api: IstioApi): void {
  const { selector, gatewaySelector, relaySelector } = installation;
  const gateways = [gatewaySelector, relaySelector].filter((labels) => labels !== undefined);
  for (const gateway of gateways) {
    if (api === "envoyfilter" || !selects(selector, gateway)) continue;
    throw new UserError(
      `Gateways with ${formatLabels(gateway)} also match ${formatLabels(selector)}, and under this API ` +
        `would run the outbound role beside their own. Select gateways by another label.`,
    );
  }
  if (gatewaySelector && relaySelector && nested(gatewaySelector, relaySelector)) {
    throw new UserError(
      `A gateway could match both ${formatLabels(gatewaySelector)} and ${formatLabels(relaySelector)}, and ` +
        `would run two roles. Select relays by another label.`,
    );
  }
  for (const entry of installation.overrides?.keys() ?? []) {
    const taken = [selector, ...gateways].find((other) => nested(other, overrideSelector(selector, entry)));
    if (!taken) continue;
    throw new UserError(
      `The override "${entry}" would select pods that ${formatLabels(taken)} selects too. Give it another name.`,
    );
  }
}

function nested(one: Labels, other: Labels): boolean {
  return selects(one, other) || selects(other, one);
}
