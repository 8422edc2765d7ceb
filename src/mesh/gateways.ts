/** The Gateways of the Gateway API: who runs each, and which of Envoy Gateway's policies attach to what. */
import { groupBy } from "../io/collections.ts";
import type { Field } from "../io/field.ts";
import { mayShareNamespace } from "./hosts.ts";
import { ENVOY_GATEWAY } from "./kinds.ts";
import { matchesSelector } from "./labels.ts";
import type { Manifest } from "./manifests.ts";

export type Controller = "Istio" | "Envoy Gateway" | "other";

/** An object that a reference names. */
export interface Target {
  kind: string;
  name: string;
  namespace?: string;
  /** The object itself, if it is among the manifests. */
  manifest?: Manifest;
}

/** What a route's `parentRefs` entry leads to: a Gateway, perhaps through a set of further listeners. */
export interface Parent {
  reference: Field;
  gateway: Target;
  listenerSet?: Target;
}

/** The condition `Accepted: False`, in the status that an object has at one parent. */
export function refusalOf(status: Field): Field | undefined {
  const conditions = status.get("conditions").items();
  return conditions.find(
    (one) => one.get("type").text() === "Accepted" && /^false$/i.test(one.get("status").text() ?? ""),
  );
}

function isListenerSet(kind: string | undefined): kind is string {
  return kind === "ListenerSet" || kind === "XListenerSet";
}

export function targetOf(manifest: Manifest): Target {
  const { kind, name, namespace } = manifest;
  return { kind, name, namespace, manifest };
}

/** Istio has a Gateway of its own, which has no class. */
export function classOf({ kind, root }: Manifest): string | undefined {
  return kind === "Gateway" ? root.get("spec", "gatewayClassName").text() : undefined;
}

/** The `targetRefs` of a policy, or its older `targetRef`. */
export function targetRefsOf({ root }: Manifest): Field[] {
  const spec = root.get("spec");
  return [...spec.get("targetRefs").items(), spec.get("targetRef")].filter(({ present }) => present);
}

/** The sections of the target that a policy attaches to, with undefined for the whole. None if it misses. */
export function sectionsTargeted(policy: Manifest, target: Target): (string | undefined)[] {
  const isLocal = mayShareNamespace(policy, target);
  const named = targetRefsOf(policy).filter(
    (reference) =>
      isLocal && reference.get("kind").text() === target.kind && reference.get("name").text() === target.name,
  );
  const labels = target.manifest?.root.get("metadata", "labels").textMap();
  const selected = policy.root
    .get("spec", "targetSelectors")
    .items()
    .filter((selector) => isLocal || selector.get("namespaces", "from").text() === "All")
    .filter(
      (selector) =>
        selector.get("kind").text() === target.kind && labels && matchesSelector(selector, labels),
    );
  return [...named, ...selected].map((reference) => reference.get("sectionName").text());
}

export class Gateways {
  readonly all: Manifest[];
  readonly showsEnvoyGateway: boolean;
  private readonly classes: Manifest[];
  private readonly listenerSets: Manifest[];
  /** Envoy Gateway's policies by each name in their references, and under undefined those that select by label. */
  private readonly policies: Map<string | undefined, { policy: Manifest }[]>;
  private readonly showsIstio: boolean;

  constructor(manifests: Manifest[]) {
    this.all = manifests.filter((manifest) => classOf(manifest) !== undefined);
    this.classes = manifests.filter(({ kind }) => kind === "GatewayClass");
    this.listenerSets = manifests.filter(({ kind }) => isListenerSet(kind));
    const references = manifests
      .filter(({ group, kind }) => group === ENVOY_GATEWAY || kind === "BackendTrafficPolicy")
      .flatMap((policy) => {
        const names = targetRefsOf(policy).map((reference) => reference.get("name").text());
        const selects = policy.root.get("spec", "targetSelectors").present;
        return [...names, ...(selects ? [undefined] : [])].map((name) => ({ name, policy }));
      });
    this.policies = groupBy(references, ({ name }) => name);
    this.showsEnvoyGateway = manifests.some(({ group }) => group === ENVOY_GATEWAY);
    this.showsIstio = manifests.some(({ group }) => group.endsWith("istio.io"));
  }

  /** The Gateway that a reference in this object names. */
  named(reference: Field, from: Manifest): Target {
    const name = reference.get("name").text() ?? "";
    const namespace = reference.get("namespace").text() ?? from.namespace;
    const manifest = this.all.find((one) => one.name === name && mayShareNamespace(one, { namespace }));
    return { kind: "Gateway", name, namespace: namespace ?? manifest?.namespace, manifest };
  }

  parentNamed(reference: Field, route: Manifest): Parent {
    const kind = reference.get("kind").text();
    const named = this.named(reference, route);
    if (!isListenerSet(kind)) return { reference, gateway: named };
    const manifest = this.listenerSets.find(
      (one) => one.name === named.name && mayShareNamespace(one, named),
    );
    const gateway = manifest ? this.named(manifest.root.get("spec", "parentRef"), manifest) : named;
    return { reference, gateway, listenerSet: { ...named, kind, manifest } };
  }

  /** The policies of Envoy Gateway that attach to the target or to a section of it. */
  policiesOn(target: Target): Manifest[] {
    return [target.name, undefined]
      .flatMap((name) => this.policies.get(name) ?? [])
      .map(({ policy }) => policy)
      .filter((policy) => sectionsTargeted(policy, target).length > 0);
  }

  classNamed(name: string | undefined): Manifest | undefined {
    return this.classes.find((one) => one.name === name);
  }

  /** By its class where that is in sight. Else by what attaches to it or to a route of it, or by the company. */
  controllerOf(gateway: Target, route?: Manifest): Controller {
    const className = gateway.manifest && classOf(gateway.manifest);
    const controller = this.classNamed(className)?.root.get("spec", "controllerName").text();
    if (controller?.startsWith(ENVOY_GATEWAY)) return "Envoy Gateway";
    if ((controller ?? className)?.includes("istio")) return "Istio";
    if (controller !== undefined) return "other";
    const targets = route ? [gateway, targetOf(route)] : [gateway];
    const isTargeted = targets.some((target) => this.policiesOn(target).length > 0);
    const parameters = gateway.manifest?.root.get("spec", "infrastructure", "parametersRef", "group").text();
    if (isTargeted || parameters === ENVOY_GATEWAY || /^eg$|^eg-|envoy/.test(className ?? ""))
      return "Envoy Gateway";
    if (className !== undefined) return "other";
    return this.showsEnvoyGateway && !this.showsIstio ? "Envoy Gateway" : "Istio";
  }
}
