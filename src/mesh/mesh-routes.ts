import type { Field } from "../io/field.ts";
import { type Manifest, meshConfigIn } from "./manifests.ts";
import { fromGatewayApi, fromIstio, ISTIO_DEFAULT_POLICY, type RetryPolicy } from "./retry-policy.ts";

/** A retry policy, and where it was set. */
export interface EffectivePolicy {
  policy: RetryPolicy;
  from: "route" | "mesh default" | "Istio default";
  /** Absent for Istio's default, which stands in no file. */
  field?: Field;
}

/** An HTTP route of a VirtualService or an HTTPRoute. */
export interface MeshRoute extends EffectivePolicy {
  manifest: Manifest;
  /** Its name, or its position. */
  name: string;
  /** What callers address. Short names are completed when the manifest has a namespace. */
  hosts: string[];
  /** The services that it sends to. */
  destinations: string[];
  /** Whether it applies in sidecars. */
  sidecars: boolean;
  /** The gateways that it applies in. */
  gateways: string[];
  /** Whether it takes only some requests. */
  conditional: boolean;
}

export interface MeshRoutes {
  /** In the order in which Istio tries them. */
  routes: MeshRoute[];
  /** The policy of calls that no route takes. */
  fallback: EffectivePolicy;
}

/** The retry policy that Istio gives each route of these manifests. */
export function meshRoutes(manifests: Manifest[]): MeshRoutes {
  const meshDefault = meshConfigIn(manifests)?.get("defaultHttpRetryPolicy");
  const fallback: EffectivePolicy = meshDefault?.present
    ? { policy: fromIstio(meshDefault), from: "mesh default", field: meshDefault }
    : { policy: ISTIO_DEFAULT_POLICY, from: "Istio default" };
  const services = manifests.filter(({ kind }) => kind === "VirtualService");
  const routes = [
    ...services.flatMap((service) => virtualServiceRoutes(service, services, fallback)),
    ...manifests
      .filter(({ kind }) => kind === "HTTPRoute")
      .flatMap((route) => httpRouteRules(route, fallback)),
  ];
  return { routes, fallback };
}

/**
 * The policies that a call to a service may get, one for each route that may take it. `service` is
 * `cart`, `cart.shop` or a full host name.
 */
export function policiesFor(
  { routes, fallback }: MeshRoutes,
  service: string,
  caller: "sidecar" | "gateway" = "sidecar",
): EffectivePolicy[] {
  const names = (hosts: string[]): boolean => hosts.some((host) => sameHost(host, service));
  const found = routes.filter(
    (route) =>
      (caller === "gateway" ? route.gateways.length > 0 : route.sidecars) &&
      (names(route.destinations) || (caller === "sidecar" && names(route.hosts))),
  );
  return found.length > 0 ? found : [fallback];
}

function sameHost(host: string, service: string): boolean {
  if (host.startsWith("*")) return service.endsWith(host.slice(1));
  return `${host}.`.startsWith(`${service}.`) || `${service}.`.startsWith(`${host}.`);
}

function completeHost(host: string, namespace: string | undefined): string {
  return namespace === undefined || /[.*]/.test(host) ? host : `${host}.${namespace}.svc.cluster.local`;
}

function virtualServiceRoutes(root: Manifest, all: Manifest[], fallback: EffectivePolicy): MeshRoute[] {
  const spec = root.root.get("spec");
  // One without hosts is a delegate, and its routes are listed under the one that names it.
  const hosts = spec.get("hosts").texts();
  if (hosts.length === 0) return [];

  const toRoute = (manifest: Manifest, route: Field, index: number, parent = route): MeshRoute[] => {
    const targets = route.get("route").items();
    if (targets.length === 0) return [];
    const retries = route.get("retries").or(parent.get("retries"));
    const matches = [...parent.get("match").items(), ...route.get("match").items()];
    const scopes = matches.length > 0 ? matches : [spec];
    const bound = scopes.flatMap((scope) => {
      const named = scope.get("gateways").or(spec.get("gateways")).texts();
      return named.length > 0 ? named : ["mesh"];
    });
    return [
      {
        ...(retries.present ? { policy: fromIstio(retries), from: "route", field: retries } : fallback),
        manifest,
        name: route.get("name").text() ?? `http[${index}]`,
        hosts: hosts.map((host) => completeHost(host, root.namespace)),
        destinations: targets
          .flatMap((target) => target.get("destination", "host").text() ?? [])
          .map((host) => completeHost(host, manifest.namespace)),
        sidecars: bound.includes("mesh"),
        gateways: [...new Set(bound)].filter((gateway) => gateway !== "mesh"),
        conditional: matches.length > 0,
      },
    ];
  };

  return httpRoutesOf(root).flatMap((route, index) => {
    const name = route.get("delegate", "name").text();
    if (name === undefined) return toRoute(root, route, index);
    const namespace = route.get("delegate", "namespace").text() ?? root.namespace;
    const delegate = all.find((other) => other.name === name && (other.namespace ?? namespace) === namespace);
    if (!delegate) return [];
    return httpRoutesOf(delegate).flatMap((inner, position) => toRoute(delegate, inner, position, route));
  });
}

function httpRoutesOf(virtualService: Manifest): Field[] {
  return virtualService.root.get("spec", "http").items();
}

function httpRouteRules(manifest: Manifest, fallback: EffectivePolicy): MeshRoute[] {
  const spec = manifest.root.get("spec");
  const hostOf = (reference: Field): string =>
    completeHost(reference.get("name").text() ?? "", reference.get("namespace").text() ?? manifest.namespace);
  const parents = spec.get("parentRefs").items();
  const isGateway = (parent: Field): boolean => (parent.get("kind").text() ?? "Gateway") === "Gateway";
  const services = parents.filter((parent) => !isGateway(parent));

  const rules = spec.get("rules").items();
  return rules.flatMap((rule, index): MeshRoute[] => {
    const destinations = rule.get("backendRefs").items().map(hostOf);
    if (destinations.length === 0) return [];
    const retry = rule.get("retry");
    return [
      {
        ...(retry.present ? { policy: fromGatewayApi(retry), from: "route", field: retry } : fallback),
        manifest,
        name: rule.get("name").text() ?? `rules[${index}]`,
        hosts: [...services.map(hostOf), ...spec.get("hostnames").texts()],
        destinations,
        sidecars: services.length > 0,
        gateways: parents.filter(isGateway).flatMap((parent) => parent.get("name").text() ?? []),
        conditional: rule.get("matches").items().length > 0,
      },
    ];
  });
}
