/** The rules of HTTPRoutes and GRPCRoutes, with the retries that each parent's controller gives them. */
import type { Field } from "../io/field.ts";
import { classOf, Gateways, sectionsTargeted, type Target, targetOf } from "./gateways.ts";
import { completeHost } from "./hosts.ts";
import type { Manifest } from "./manifests.ts";
import { DEFAULT_POLICY_WITH_503, fromEnvoyGateway, fromGatewayApi, NO_RETRIES } from "./retry-policy.ts";
import type { EffectivePolicy, IstioPolicies, MeshRoute, UnknownRoute } from "./route.ts";

/** The policy of a rule at one gateway, or with none, in sidecars. */
interface Binding {
  gateway?: string;
  effective: EffectivePolicy;
}

interface Context {
  gateways: Gateways;
  istioPolicies: IstioPolicies;
}

export function gatewayApiRoutes(
  manifests: Manifest[],
  istioPolicies: IstioPolicies,
): (MeshRoute | UnknownRoute)[] {
  const context = { gateways: new Gateways(manifests), istioPolicies };
  const routes = manifests.filter(({ kind }) => kind === "HTTPRoute" || kind === "GRPCRoute");
  return [...routes.flatMap((route) => rulesOf(route, context)), ...unattached(manifests, routes, context)];
}

function isService(parent: Field): boolean {
  return /^Service(Entry)?$/.test(parent.get("kind").text() ?? "");
}

function rulesOf(manifest: Manifest, context: Context): (MeshRoute | UnknownRoute)[] {
  const spec = manifest.root.get("spec");
  const hostOf = (reference: Field): string =>
    completeHost(reference.get("name").text() ?? "", reference.get("namespace").text() ?? manifest.namespace);
  const parents = spec.get("parentRefs").items();
  if (parents.length === 0) return [{ manifest, field: spec, reason: "it has no parentRefs" }];
  const unknown = parents.flatMap((field) => {
    const gateway = context.gateways.named(field, manifest);
    if (isService(field) || context.gateways.controllerOf(gateway, manifest) !== "other") return [];
    const className = gateway.manifest && classOf(gateway.manifest);
    return [
      { manifest, field, reason: `the class ${className} is not known to be Istio's or Envoy Gateway's` },
    ];
  });

  const rules = spec.get("rules").items();
  const routes = rules.flatMap((rule, index): MeshRoute[] => {
    const destinations = rule.get("backendRefs").items().map(hostOf);
    if (destinations.length === 0) return [];
    const bindings = parents.flatMap((parent) => bindingsOf(manifest, rule, parent, context));
    const keyOf = ({ effective: { field: _, ...rest } }: Binding): string => JSON.stringify(rest);
    return [...new Map(bindings.map((binding) => [keyOf(binding), binding.effective]))].map(
      ([key, effective]) => {
        const places = bindings.filter((binding) => keyOf(binding) === key).map(({ gateway }) => gateway);
        return {
          ...effective,
          manifest,
          name: rule.get("name").text() ?? `rules[${index}]`,
          hosts: [...parents.filter(isService).map(hostOf), ...spec.get("hostnames").texts()],
          destinations,
          sidecars: places.includes(undefined),
          gateways: [...new Set(places)].filter((place) => place !== undefined),
          conditional: rule.get("matches").items().length > 0,
        };
      },
    );
  });
  return [...routes, ...unknown];
}

function bindingsOf(route: Manifest, rule: Field, parent: Field, context: Context): Binding[] {
  const field = rule.get("retry");
  const ofIstio = context.istioPolicies(
    field.present ? { field, read: () => fromGatewayApi(rule) } : undefined,
  );
  if (isService(parent)) return ofIstio.map((effective) => ({ effective }));
  const target = context.gateways.named(parent, route);
  const gateway = target.namespace === undefined ? target.name : `${target.namespace}/${target.name}`;
  const controller = context.gateways.controllerOf(target, route);
  if (controller === "other") return [];
  if (controller === "Istio") return ofIstio.map((effective) => ({ gateway, effective }));
  if (field.present) {
    return [
      { gateway, effective: { policy: fromGatewayApi(rule, DEFAULT_POLICY_WITH_503), from: "route", field } },
    ];
  }
  const ofRoute = closestPolicy(targetOf(route), rule.get("name").text(), context);
  return listenersOf(parent, target).map((listener) => ({
    gateway,
    effective: attachedPolicy(ofRoute, closestPolicy(target, listener, context)),
  }));
}

/** A route that names no listener attaches to each. */
function listenersOf(parent: Field, { manifest }: Target): (string | undefined)[] {
  const named = parent.get("sectionName").text();
  const all = manifest?.root.get("spec", "listeners").items() ?? [];
  return named !== undefined || all.length === 0
    ? [named]
    : all.map((listener) => listener.get("name").text());
}

/** The `spec` of the policy on this section of the target, or else on the whole. Of two, the older wins. */
function closestPolicy(target: Target, section: string | undefined, context: Context): Field | undefined {
  const age = ({ root, name }: Manifest): string =>
    `${root.get("metadata", "creationTimestamp").text()} ${name}`;
  const policies = context.gateways
    .policiesOn(target)
    .filter(isTrafficPolicy)
    .sort((one, other) => age(one).localeCompare(age(other)));
  const on = (part: string | undefined): Manifest | undefined =>
    policies.find((policy) => sectionsTargeted(policy, target).includes(part));
  return (on(section) ?? on(undefined))?.root.get("spec");
}

/** A route's policy replaces its Gateway's whole, even with no `retry` in it, unless it asks to be merged. */
function attachedPolicy(ofRoute: Field | undefined, ofGateway: Field | undefined): EffectivePolicy {
  const specs = ofRoute && !ofRoute.get("mergeType").present ? [ofRoute] : [ofRoute, ofGateway];
  const [field, parent] = specs.map((spec) => spec?.get("retry")).filter((retry) => retry?.present);
  return field
    ? { policy: fromEnvoyGateway(field, parent), from: "route", attached: "BackendTrafficPolicy", field }
    : { policy: NO_RETRIES, from: "route", attached: "nowhere" };
}

function isTrafficPolicy({ kind }: Manifest): boolean {
  return kind === "BackendTrafficPolicy";
}

function unattached(manifests: Manifest[], routes: Manifest[], { gateways }: Context): UnknownRoute[] {
  const targets = routes.flatMap((route) => {
    const parents = route.root.get("spec", "parentRefs").items();
    return [targetOf(route), ...parents.map((parent) => gateways.named(parent, route))];
  });
  const attached = new Set(targets.flatMap((target) => gateways.policiesOn(target)));
  return manifests
    .filter((manifest) => isTrafficPolicy(manifest) && !attached.has(manifest))
    .map((manifest) => ({
      manifest,
      field: manifest.root.get("spec", "retry"),
      reason: "the routes that it gives retries are not among the inputs",
    }))
    .filter(({ field }) => field.present);
}
