/** The pods that the filter's objects ask for, and whether an object reaches them. */
import { distinct } from "../io/collections.ts";
import { mayShareNamespace } from "../mesh/hosts.ts";
import { formatLabels, selects } from "../mesh/labels.ts";
import type { Pods } from "../mesh/workloads.ts";
import type { Installation, Scope } from "./istio-objects.ts";
import { isGatewayRole, type Listener } from "./roles.ts";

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
