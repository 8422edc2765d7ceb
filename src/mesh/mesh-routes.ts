import { type ControlPlane, controlPlanesIn, meshSetting } from "./control-planes.ts";
import { gatewayApiRoutes } from "./gateway-routes.ts";
import { hostMatches } from "./hosts.ts";
import { isKnownKind } from "./kinds.ts";
import type { Manifest } from "./manifests.ts";
import { DEFAULT_POLICY_WITH_503, fromIstio, ISTIO_DEFAULT_POLICY, placeholderIn } from "./retry-policy.ts";
import type { EffectivePolicy, IstioPolicies, MeshRoute, UnknownRoute } from "./route.ts";
import { virtualServiceRoutes } from "./virtual-services.ts";

export type { EffectivePolicy, MeshRoute } from "./route.ts";

export interface MeshRoutes {
  /** In the order in which a proxy tries them. One whose policy differs by revision or gateway is repeated. */
  routes: MeshRoute[];
  /** The policy of calls that no route takes: one, or several where revisions of Istio differ. */
  fallbacks: EffectivePolicy[];
  unknown: UnknownRoute[];
  controlPlanes: ControlPlane[];
}

export type Caller = "sidecar" | "gateway";

/** The retry policy that each route of these manifests ends up with. */
export function meshRoutes(all: Manifest[]): MeshRoutes {
  const manifests = all.filter(isKnownKind);
  const controlPlanes = controlPlanesIn(manifests);
  const policies = istioPolicies(controlPlanes);
  const found = [...virtualServiceRoutes(manifests, policies), ...gatewayApiRoutes(manifests, policies)].map(
    (route): MeshRoute | UnknownRoute => {
      const field = "policy" in route && route.field && placeholderIn(route.field);
      return field
        ? { manifest: route.manifest, field, reason: "its retry policy holds a placeholder" }
        : route;
    },
  );
  return {
    routes: found.filter((route) => "policy" in route),
    fallbacks: policies(),
    unknown: found.filter((route) => "reason" in route),
    controlPlanes,
  };
}

/** The routes that may take a call to a service, which is `cart`, `cart.shop` or a full host name. */
export function routesTo({ routes }: MeshRoutes, service: string, caller: Caller): MeshRoute[] {
  const names = (hosts: string[]): boolean => hosts.some((host) => hostMatches(host, service));
  return routes.filter((route) =>
    caller === "gateway"
      ? route.gateways.length > 0 && names(route.destinations)
      : route.sidecars && (names(route.destinations) || names(route.hosts)),
  );
}

/** The policies that such a call may get: those of its routes, or with none, the defaults. */
export function policiesFor(
  routes: MeshRoutes,
  service: string,
  caller: Caller = "sidecar",
): EffectivePolicy[] {
  const found = routesTo(routes, service, caller);
  return found.length > 0 ? found : routes.fallbacks;
}

function istioPolicies(controlPlanes: ControlPlane[]): IstioPolicies {
  return (written) => {
    const groups = new Map<string, [EffectivePolicy, Set<string>]>();
    for (const plane of controlPlanes) {
      const effective = policyUnder(plane, written);
      const key = JSON.stringify([effective.policy, effective.from]);
      const group = groups.get(key) ?? [effective, new Set()];
      group[1].add(plane.revision);
      groups.set(key, group);
    }
    return [...groups.values()].map(([effective, revisions]) =>
      groups.size > 1 ? { ...effective, revisions: [...revisions] } : effective,
    );
  };
}

function policyUnder(plane: ControlPlane, written: Parameters<IstioPolicies>[0]): EffectivePolicy {
  const defaults = plane.retries503 ? DEFAULT_POLICY_WITH_503 : ISTIO_DEFAULT_POLICY;
  if (written) return { policy: written.read(defaults), from: "route", field: written.field };
  const field = meshSetting(plane, "defaultHttpRetryPolicy");
  return field
    ? { policy: fromIstio(field, defaults), from: "mesh default", field }
    : { policy: defaults, from: "Istio default" };
}
