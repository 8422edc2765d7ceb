/** The proxies of Istio that manifests describe, or only ask for. */
import type { Field } from "../io/field.ts";
import { DEFAULT_REVISION } from "../mesh/control-planes.ts";
import { classOf, type Gateways, targetOf } from "../mesh/gateways.ts";
import { mayShareNamespace } from "../mesh/hosts.ts";
import { REVISION_LABEL } from "../mesh/istio.ts";
import { formatLabels, type Labels, selects } from "../mesh/labels.ts";
import { containersOf, describeManifest, labelOf, type Manifest, podTemplateOf } from "../mesh/manifests.ts";
import { distinct } from "../io/collections.ts";
import { GATEWAY_NAME_LABEL, type Installation, type Scope } from "./istio-objects.ts";
import { isGatewayRole, type Listener } from "./roles.ts";

/** Pods that get the same config from Istio. */
export interface Pods {
  name: string;
  namespace?: string;
  labels: Labels;
  proxy: "sidecar" | "gateway" | "waypoint";
  revision?: string;
}

/** Pods whose template is in the manifests. */
export interface Workload extends Pods {
  manifest: Manifest;
  /** Where their labels and annotations are written. */
  labelsAt: Field;
  annotations: Field;
}

/** A workload that does not tell which of the `revisions` serves it is listed once for each. */
export function workloadsIn(manifests: Manifest[], gateways: Gateways, revisions: string[]): Workload[] {
  const namespaces = new Map(
    manifests.filter(({ kind }) => kind === "Namespace").map((one) => [one.name, one]),
  );
  return manifests.flatMap((manifest) => {
    const workload = gatewayPods(manifest, gateways) ?? templatePods(manifest);
    if (!workload) return [];
    const named = revisionOf(workload, namespaces.get(manifest.namespace ?? ""));
    // A name that is not among them may be a tag, which stands for any.
    const possible = named !== undefined && revisions.includes(named) ? [named] : revisions;
    return possible.map((revision) => ({ ...workload, revision }));
  });
}

/** A running pod is annotated with its revision. Before that, its namespace's labels win over its own. */
function revisionOf({ labels, annotations }: Workload, namespace: Manifest | undefined): string | undefined {
  const isInjected = namespace && labelOf(namespace, "istio-injection").text() === "enabled";
  const ofNamespace = isInjected ? DEFAULT_REVISION : namespace && labelOf(namespace, REVISION_LABEL).text();
  return annotations.get(REVISION_LABEL).text() ?? ofNamespace ?? labels.get(REVISION_LABEL);
}

/** Istio gives a Gateway's pods the labels of `spec.infrastructure`, or else its own. Annotations likewise. */
function gatewayPods(manifest: Manifest, gateways: Gateways): Workload | undefined {
  const className = classOf(manifest);
  if (className === undefined || className === "istio-remote") return undefined;
  if (gateways.controllerOf(targetOf(manifest)) !== "Istio") return undefined;
  const { root, name, namespace } = manifest;
  const written = (key: string): Field =>
    root.get("spec", "infrastructure", key).or(root.get("metadata", key));
  return {
    name: describeManifest(manifest),
    namespace,
    labels: new Map([...written("labels").textMap(), [GATEWAY_NAME_LABEL, name]]),
    proxy: className.includes("waypoint") ? "waypoint" : "gateway",
    manifest,
    labelsAt: written("labels").or(root.get("metadata")),
    annotations: written("annotations"),
  };
}

function templatePods(manifest: Manifest): Workload | undefined {
  const metadata = podTemplateOf(manifest)?.get("metadata");
  if (!metadata) return undefined;
  const annotations = metadata.get("annotations");
  const runs = (type: string): boolean =>
    containersOf(manifest).some((container) =>
      container.get("args").texts().join(" ").startsWith(`proxy ${type}`),
    );
  const templates = annotations.get("inject.istio.io/templates").text()?.split(",") ?? [];
  const isGateway = runs("router") || templates.includes("gateway");
  return {
    name: describeManifest(manifest),
    namespace: manifest.namespace,
    labels: metadata.get("labels").textMap(),
    proxy: isGateway ? "gateway" : runs("waypoint") ? "waypoint" : "sidecar",
    manifest,
    labelsAt: metadata.get("labels").or(metadata),
    annotations,
  };
}

/**
 * The pods that the installations ask for, whether or not their templates are at hand: those with just the
 * labels of a selector, in each namespace where two objects could meet.
 */
export function selectedPods(installations: Installation[], scopes: Scope[], rootNamespace: string): Pods[] {
  const namespaces = new Set(scopes.map(({ manifest }) => manifest.namespace));
  const pods = installations.flatMap((installation) => {
    const { manifest, selector, revision, target } = installation;
    const isMeshWide = manifest.namespace === rootNamespace && (!target || target.kind === "GatewayClass");
    return (isMeshWide ? [rootNamespace, ...namespaces] : [manifest.namespace]).map((namespace): Pods => {
      const name = describeScope(
        installation,
        namespace === rootNamespace && isMeshWide ? undefined : namespace,
      );
      return { name, namespace, labels: selector, proxy: proxyFor(installation), revision };
    });
  });
  return distinct(pods, ({ name, proxy }) => `${proxy} ${name}`);
}

/** The kind of proxy that an installation seems meant for. */
export function proxyFor({ target, plugin, listeners }: Installation): Pods["proxy"] {
  if (target) {
    const mayBeWaypoint = listeners.includes("waypoint") && plugin.role !== "edge";
    return target.kind !== "Gateway" || mayBeWaypoint ? "waypoint" : "gateway";
  }
  return isGatewayRole(plugin) || listeners.every((listener) => listener === "gateway")
    ? "gateway"
    : "sidecar";
}

/** Such as `pods with buckstop=enabled in shop`. */
export function describeScope(installation: Installation, namespace: string | undefined): string {
  const { target, selector, revision } = installation;
  const proxies = proxyFor(installation) === "sidecar" ? "pods" : "gateways";
  return [
    target ? `${target.kind} ${target.name}` : proxies,
    ...(!target && selector.size > 0 ? [`with ${formatLabels(selector)}`] : []),
    ...(namespace === undefined ? [] : [`in ${namespace}`]),
    ...(revision === undefined ? [] : [`of revision ${revision}`]),
  ].join(" ");
}

/** Whether an object applies to the pods. One without a namespace is taken to land in theirs. */
export function reaches(scope: Scope, pods: Pods, rootNamespace: string): boolean {
  const { manifest, selector, target, revision = pods.revision } = scope;
  if (revision !== pods.revision || !selects(selector, pods.labels)) return false;
  const isInRoot = manifest.namespace === rootNamespace;
  // Waypoints ignore selectors, and a reference reaches no other namespace.
  if (!target) return pods.proxy !== "waypoint" && (isInRoot || mayShareNamespace(manifest, pods));
  if (target.kind === "GatewayClass") return pods.proxy === "waypoint" && (isInRoot || !manifest.namespace);
  return mayShareNamespace(manifest, pods);
}

export function listenersOf({ proxy }: Pods): Listener[] {
  return proxy === "sidecar" ? ["inbound", "outbound"] : [proxy];
}
