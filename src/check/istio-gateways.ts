/** Istio's gateways and waypoints: whose requests each takes, and whether it has the role for that. */
import { classOf } from "../mesh/gateways.ts";
import { completeHost, hostMatches, mayShareNamespace } from "../mesh/hosts.ts";
import { selects } from "../mesh/labels.ts";
import { describeManifest, type Manifest } from "../mesh/manifests.ts";
import { type Finding, finding } from "./finding.ts";
import type { Mesh } from "./mesh.ts";
import type { Pods, Workload } from "../mesh/workloads.ts";
import { checkGateway, checkWaypoint, type Facing, facingByName } from "./roles.ts";

/** Keys that Istio reads on the Gateway itself, or that tools keep there for their own books. */
const NOT_FOR_THE_SERVICE =
  /^((kubectl|app)\.kubernetes\.io|(gateway|networking)\.istio\.io|gateway\.networking\.k8s\.io|(meta\.)?helm\.sh|argocd\.argoproj\.io|[\w.]*fluxcd\.io|cert-manager\.io)\/|^istio\.io\/(rev|waypoint-for)$/;

export function checkGateways(mesh: Mesh): Finding[] {
  const gateways = mesh.workloads.filter(({ proxy }) => proxy === "gateway");
  const proxies = mesh.workloads.filter(({ proxy }) => proxy !== "sidecar");
  const roles = (pods: Workload): Finding[] =>
    checkGateway(
      pods.name,
      pods.labelsAt,
      facingOf(pods, mesh),
      mesh.running(pods).map(({ plugin }) => plugin),
    );
  return [
    ...(mesh.installations.length > 0
      ? [...gateways.flatMap(roles), ...checkUnseenPods(mesh, gateways)]
      : []),
    ...proxies.flatMap((pods) => checkShadowed(pods, mesh)),
  ];
}

/** Takes the waypoints that installations ask for, besides those in sight. */
export function checkAmbient(mesh: Mesh, askedFor: Pods[]): Finding[] {
  const inSight = mesh.workloads.filter(({ proxy }) => proxy === "waypoint");
  const asked = askedFor.filter(({ proxy }) => proxy === "waypoint");
  const pluginsOf = (pods: Pods) => mesh.running(pods).map(({ plugin }) => plugin);
  const forServices = (pods: Pods): boolean =>
    mesh.installations.some(
      ({ target, manifest }) => target?.kind.startsWith("Service") && mayShareNamespace(manifest, pods),
    );
  const findings = [
    ...inSight
      .filter((pods) => pluginsOf(pods).length > 0 || !forServices(pods))
      .flatMap((pods) => checkWaypoint(pods.name, pods.labelsAt, pluginsOf(pods))),
    ...asked.flatMap((pods) => {
      const [installation] = mesh.running(pods);
      return installation ? checkWaypoint(pods.name, installation.entry, pluginsOf(pods)) : [];
    }),
  ];
  const hasRelay = [...inSight, ...asked].some((pods) =>
    pluginsOf(pods).some(({ role }) => role === "relay"),
  );
  return hasRelay ? findings : [...findings, ...mesh.manifests.flatMap(checkAmbientMode)];
}

function checkAmbientMode(manifest: Manifest): Finding[] {
  const { root } = manifest;
  const sign = [
    root.get("metadata", "labels", "istio.io/dataplane-mode"),
    root.get("spec", "template", "metadata", "labels", "istio.io/dataplane-mode"),
    root.get("spec", "profile"),
  ].find((field) => field.text() === "ambient");
  const message = `${describeManifest(manifest)} uses Istio's ambient mode, whose pods have no sidecar to run the filter in.`;
  const fix = 'Keep sidecars on those services, or see --waypoint of "buckstop render istio".';
  return sign ? [finding("warning", "ambient", sign, message, fix)] : [];
}

/** The servers of Istio's own Gateway, or the listeners of the Gateway API's. */
function takesOnlyMeshCertificates({ root }: Manifest): boolean {
  const modes = [
    ...root
      .get("spec", "servers")
      .items()
      .map((server) => server.get("tls", "mode")),
    ...root
      .get("spec", "listeners")
      .items()
      .map((listener) => listener.get("tls", "options", "gateway.istio.io/tls-terminate-mode")),
  ];
  return (
    modes.length > 0 && modes.every((mode) => /^(ISTIO_MUTUAL|AUTO_PASSTHROUGH)$/.test(mode.text() ?? ""))
  );
}

function serverGateways({ manifests }: Mesh): Manifest[] {
  return manifests.filter(({ kind, root }) => kind === "Gateway" && root.get("spec", "servers").present);
}

function facingOf({ manifest, labels, namespace }: Workload, mesh: Mesh): Facing {
  const className = classOf(manifest);
  const byName = facingByName(`${manifest.name} ${labels.get("istio") ?? ""} ${className ?? ""}`);
  const configs = className
    ? [manifest]
    : serverGateways(mesh).filter(({ root }) => selects(root.get("spec", "selector").textMap(), labels));
  if (configs.length > 0 && configs.every(takesOnlyMeshCertificates)) return "mesh";
  if (byName !== "unknown") return byName;
  const service = completeHost(className ? `${manifest.name}-${className}` : manifest.name, namespace);
  const isCalled = mesh.routes.routes.some(
    ({ sidecars, destinations }) => sidecars && destinations.some((host) => hostMatches(host, service)),
  );
  return isCalled ? "mesh" : "unknown";
}

/** Istio's own Gateway does not show its pods' labels, so it counts only when no gateway has a role at all. */
function checkUnseenPods(mesh: Mesh, gateways: Workload[]): Finding[] {
  if (gateways.length > 0 || mesh.installations.some(({ plugin }) => plugin.role === "edge")) return [];
  const relays = mesh.installations.map(({ plugin }) => plugin).filter(({ role }) => role === "relay");
  return serverGateways(mesh).flatMap((gateway) => {
    const selector = gateway.root.get("spec", "selector", "istio").text() ?? "";
    const facing = takesOnlyMeshCertificates(gateway) ? "mesh" : facingByName(`${gateway.name} ${selector}`);
    return checkGateway(describeManifest(gateway), gateway.root, facing, relays);
  });
}

/** The labels or annotations that a Gateway's Service lost when those of the filter were added. */
function checkShadowed(pods: Workload, mesh: Mesh): Finding[] {
  const { root } = pods.manifest;
  const infrastructure = root.get("spec", "infrastructure");
  const isOurs = /buckstop|extraStatTags/.test(JSON.stringify(infrastructure.value ?? ""));
  if (!isOurs && mesh.running(pods).length === 0) return [];
  return ["annotations", "labels"].flatMap((part) => {
    const copied = infrastructure.get(part);
    const lost = [...root.get("metadata", part).textMap().keys()].filter(
      (key) => !copied.textMap().has(key) && !NOT_FOR_THE_SERVICE.test(key),
    );
    if (!copied.present || lost.length === 0) return [];
    const message =
      `${pods.name} has ${part} under spec.infrastructure, so Istio no longer copies its own to its Service and ` +
      `pods: ${lost.join(", ")}. An internal load balancer can turn public that way.`;
    const fix = `Repeat them under spec.infrastructure.${part}, or move those to metadata.${part}.`;
    return [finding("warning", "gateway-metadata-shadowed", copied, message, fix)];
  });
}
