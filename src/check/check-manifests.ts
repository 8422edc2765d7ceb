import { isGatewayApiRoute, isServiceReference } from "../mesh/gateway-routes.ts";
import { describeManifest, type Manifest } from "../mesh/manifests.ts";
import { ISTIO } from "../mesh/versions.ts";
import { checkEnvoy } from "./check-envoy.ts";
import { checkPlugins, filterReport } from "./check-plugins.ts";
import { attachmentsIn, checkEnvoyGateway } from "./envoy-gateway.ts";
import { type Finding, finding } from "./finding.ts";
import { checkAmbient, checkGateways } from "./istio-gateways.ts";
import { checkInstallations } from "./istio-installations.ts";
import { checkRoutes, usesIstio } from "./manifest-routes.ts";
import { checkSettings } from "./mesh-settings.ts";
import { Mesh } from "./mesh.ts";
import { checkFleetMix } from "./mix.ts";
import { bootstrapsIn, takeStock } from "./objects.ts";
import type { Pods } from "../mesh/workloads.ts";
import { describeScope, selectedPods } from "./pods.ts";
import { merge, type Report } from "./report.ts";
import { checkTimeoutGuard } from "./routes.ts";
import { checkSelection } from "./selection.ts";

/** Checks Kubernetes objects together, as one mesh. */
export function checkManifests(manifests: Manifest[]): Report {
  const mesh = new Mesh(manifests);
  const { installations, rootNamespace } = mesh;
  const attachments = attachmentsIn(mesh.manifests);
  const plugins = [...installations, ...attachments].map(({ plugin }) => plugin);
  const envoys = manifests.flatMap(bootstrapsIn).map(checkEnvoy);
  const askedFor = podsOutOfSight(mesh);
  const routes = checkRoutes(mesh);

  const findings = [
    ...checkInstallations(mesh, [...askedFor, ...mesh.workloads]),
    ...checkSelection(mesh),
    ...checkGateways(mesh),
    ...checkAmbient(mesh, askedFor),
    ...checkFleetMix(plugins),
    ...checkTimeoutGuard(plugins, routes.routes),
  ];
  const filters = installations.map((installation) => {
    const { namespace } = installation.manifest;
    const isMeshWide = namespace === rootNamespace && !installation.target;
    return filterReport(installation.plugin, describeScope(installation, isMeshWide ? undefined : namespace));
  });
  return merge(
    takeStock(manifests),
    checkPlugins(plugins),
    { findings, filters, notSeen: gapsIn(mesh) },
    checkSettings(mesh),
    checkEnvoyGateway(mesh, attachments),
    routes,
    ...envoys,
    { findings: plugins.length + envoys.length === 0 ? notInstalled(manifests) : [] },
  );
}

/** A Gateway that is in sight says for itself whether it is a gateway or a waypoint. */
function podsOutOfSight(mesh: Mesh): Pods[] {
  const { installations, patches, workloads, rootNamespace } = mesh;
  const unplaced = installations.filter(
    (one) =>
      one.target?.kind !== "Gateway" || !workloads.some((pods) => mesh.applying([one], pods).length > 0),
  );
  return selectedPods(unplaced, [...patches, ...installations], rootNamespace);
}

function notInstalled([first]: Manifest[]): Finding[] {
  const message = "None of these objects loads buckstop, so only routes and mesh settings were checked.";
  const fix = 'To check an installation, add the output of "buckstop render".';
  return first ? [finding("info", "not-installed", first.root, message, fix)] : [];
}

function gapsIn(mesh: Mesh): string[] {
  const { installations, workloads, routes, controlPlanes } = mesh;
  if (!usesIstio(mesh)) return [];
  const gaps: [isOpen: boolean, gap: string][] = [
    [installations.length > 0 && workloads.length === 0, "workloads, and so which pods run the filter"],
    [routes.routes.length + routes.unknown.length === 0, "VirtualServices or HTTPRoutes"],
    [
      controlPlanes.some(({ meshConfigs }) => meshConfigs.length === 0),
      "Istio's mesh config. Its defaults were assumed",
    ],
    [controlPlanes.some(({ version }) => !version), "Istio's version. 1.24 or later was assumed"],
    [
      controlPlanes.some(({ version }) => (version?.minor ?? 0) > ISTIO.newestKnown),
      `what Istio has changed since 1.${ISTIO.newestKnown}, the newest that this release knows`,
    ],
  ];
  return [...gaps.filter(([isOpen]) => isOpen).map(([, gap]) => gap), ...assumedGateways(mesh)];
}

function assumedGateways({ manifests, gateways }: Mesh): string[] {
  const orphan = manifests.find(
    (route) =>
      isGatewayApiRoute(route) &&
      route.root
        .get("spec", "parentRefs")
        .items()
        .filter((parent) => !isServiceReference(parent))
        .map((parent) => gateways.parentNamed(parent, route).gateway)
        .some((gateway) => !gateway.manifest && gateways.controllerOf(gateway, route) === "Istio"),
  );
  return orphan
    ? [`the Gateways of some routes, such as ${describeManifest(orphan)}. They were taken for Istio's`]
    : [];
}
