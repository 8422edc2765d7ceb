/** The retry policy of each route of the manifests, and what they leave open. */
import type { Field } from "../io/field.ts";
import { meshSetting } from "../mesh/control-planes.ts";
import { describeManifest } from "../mesh/manifests.ts";
import { fromEnvoy, fromIstioInbound } from "../mesh/retry-policy.ts";
import type { EffectivePolicy, MeshRoute } from "../mesh/route.ts";
import { distinct } from "../io/collections.ts";
import { jsonPatchesOf } from "./envoy-gateway.ts";
import type { Mesh } from "./mesh.ts";
import { merge, passOver, type Report, type RouteReport } from "./report.ts";
import {
  checkBaggageRoutes,
  checkInboundRetries,
  checkPolicies,
  checkRetryOn,
  routeReport,
} from "./routes.ts";

const PATCHED_RETRIES = "what a patch does to retry policies shows only in a config dump";

export function checkRoutes(mesh: Mesh): Report {
  const { routes, fallbacks, unknown } = mesh.routes;
  const defaults = usesIstio(mesh) ? fallbacks : [];
  // A delegate without its root is on no route here, but its policies will be used all the same.
  const written = mesh.manifests
    .filter(({ kind }) => kind === "VirtualService")
    .flatMap(({ root }) => root.get("spec").find("retries"));
  const listed = {
    routes: [...routes.map(reportOf), ...defaults.map((one) => policyReport("every other route", [], one))],
    findings: [...written, ...fallbacks.flatMap(({ field }) => field ?? [])].flatMap(checkRetryOn),
    passedOver: unknown.map(({ manifest, field, reason }) =>
      passOver(`retries of ${describeManifest(manifest)}`, field, reason),
    ),
  };
  return merge(listed, checkInboundDefault(mesh), checkPatches(mesh));
}

/** Manifests of another gateway alone say nothing of a mesh behind it. */
export function usesIstio({ manifests, routes, gateways, shownPlanes, workloads }: Mesh): boolean {
  const showsIstio =
    shownPlanes.length > 0 ||
    manifests.some(({ group, kind }) => group.endsWith("istio.io") || kind === "VirtualService") ||
    workloads.some(({ proxy }) => proxy !== "sidecar") ||
    routes.routes.some(({ sidecars, from }) => sidecars || from !== "route");
  return showsIstio || (gateways.all.length === 0 && !gateways.showsEnvoyGateway);
}

function policyReport(name: string, destinations: string[], effective: EffectivePolicy): RouteReport {
  const { attached, from, revisions } = effective;
  return {
    ...routeReport(name, destinations, { ...effective, from: attached ?? from }),
    ...(revisions && { revisions }),
  };
}

function reportOf(route: MeshRoute): RouteReport {
  const { manifest, name, destinations, sidecars, gateways, exportedTo } = route;
  const report = policyReport(`${describeManifest(manifest)} ${name}`, destinations, route);
  return { ...report, sidecars, gateways, ...(exportedTo && { exportedTo }) };
}

function checkInboundDefault({ routes: { controlPlanes } }: Mesh): Partial<Report> {
  const set = controlPlanes.flatMap((plane) => {
    const field = meshSetting(plane, "defaultInboundHttpRetryPolicy");
    const revisions = controlPlanes.some(({ revision }) => revision !== plane.revision)
      ? [plane.revision]
      : undefined;
    return field
      ? [{ field, revisions, policy: fromIstioInbound(field), from: "mesh default" as const }]
      : [];
  });
  return {
    routes: set.map((effective) => policyReport("every inbound HTTP route", [], effective)),
    findings: set.flatMap(({ policy, field }) => [
      ...checkInboundRetries(policy, field),
      ...checkRetryOn(field),
    ]),
  };
}

function checkPatches({ patches, manifests, installations }: Mesh): Partial<Report> {
  const plugins = installations.map(({ plugin }) => plugin);
  const values = [
    ...distinct(patches, ({ value }) => value.value),
    ...manifests.flatMap((manifest) =>
      jsonPatchesOf(manifest).map((patch) => ({ manifest, value: patch.get("operation") })),
    ),
  ];
  const setsRetries = (value: Field): boolean =>
    value.find("retry_policy").length > 0 || /retry_?policy/i.test(value.get("path").text() ?? "");
  const inbound = patches.filter(({ listeners }) => listeners.includes("inbound"));
  const inRoutes = inbound.filter(({ applyTo }) => /ROUTE|VIRTUAL_HOST/.test(applyTo));
  return {
    findings: [
      ...values.flatMap(({ value }) => checkPolicies(value)),
      ...inRoutes.flatMap(({ value }) => [
        ...value.find("retry_policy").flatMap((policy) => checkInboundRetries(fromEnvoy(policy), policy)),
        ...checkBaggageRoutes(value, plugins),
      ]),
    ],
    passedOver: values
      .filter(({ value }) => setsRetries(value))
      .map(({ manifest, value }) =>
        passOver(`retries of ${describeManifest(manifest)}`, value, PATCHED_RETRIES),
      ),
  };
}
