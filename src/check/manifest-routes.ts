/** The retry policy of each route of the manifests, and what they leave open. */
import { inboundDefaultOf } from "../mesh/inbound.ts";
import { describeManifest } from "../mesh/manifests.ts";
import type { ListedPolicy, MeshRoute } from "../mesh/mesh-routes.ts";
import { PLAIN_ROUTE, routerPolicy } from "../mesh/router.ts";
import { isTrafficPolicy, refusalOfPolicy } from "../mesh/traffic-policies.ts";
import { fromEnvoy } from "../mesh/written-policies.ts";
import { finding } from "./finding.ts";
import { distinct } from "../io/collections.ts";
import { jsonPatchesOf } from "./envoy-gateway.ts";
import type { Mesh } from "./mesh.ts";
import { merge, passOver, passOverUnknown, type Report, type RouteReport, UNREACHED } from "./report.ts";
import {
  checkBaggageRoutes,
  checkBudgetIntervals,
  checkConditions,
  checkInboundRetries,
  checkPolicies,
  checkRetryOn,
  routeReport,
} from "./routes.ts";

const WITH_BUDGETS = ["DestinationRule", "XBackendTrafficPolicy", "EnvoyFilter", "EnvoyPatchPolicy"];

export function checkRoutes(mesh: Mesh): Report {
  const { routes, fallbacks, unknown, unreached } = mesh.routes;
  const defaults = usesIstio(mesh) ? fallbacks : [];
  // A delegate without its root is on no route here, but its policies will be used all the same.
  const written = mesh.manifests
    .filter(({ kind }) => kind === "VirtualService")
    .flatMap(({ root }) => root.get("spec").find("retries"));
  const listed = {
    routes: [...routes.map(reportOf), ...defaults.map((one) => policyReport("every other route", [], one))],
    findings: [
      ...[...written, ...fallbacks.flatMap(({ field }) => field ?? [])].flatMap(checkRetryOn),
      ...routes.flatMap(({ headers = [] }) => headers).flatMap(checkConditions),
      ...mesh.manifests
        .filter(({ kind }) => WITH_BUDGETS.includes(kind))
        .flatMap(({ root }) => checkBudgetIntervals(root)),
    ],
    passedOver: [
      ...unknown.flatMap(passOverUnknown),
      ...unreached.map(({ manifest, name, field }) =>
        passOver(`${describeManifest(manifest)} ${name}`, field, UNREACHED),
      ),
    ],
  };
  return merge(listed, checkInboundDefault(mesh), checkPatches(mesh), checkRefusals(mesh));
}

function checkRefusals({ manifests }: Mesh): Partial<Report> {
  const findings = manifests.filter(isTrafficPolicy).flatMap((policy) => {
    const refusal = refusalOfPolicy(policy);
    const why = refusal?.get("message").or(refusal.get("reason")).text() ?? "no reason given";
    const message = `Envoy Gateway refused ${describeManifest(policy)}, so no route has its retries: ${why}`;
    return refusal
      ? finding("warning", "policy-refused", refusal, message, "Mend what the policy's status names.")
      : [];
  });
  return { findings };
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

function policyReport(name: string, destinations: string[], effective: ListedPolicy): RouteReport {
  const { attached, from, revisions } = effective;
  return {
    ...routeReport(name, destinations, { ...effective, from: attached ?? from }, effective.doubts),
    ...(revisions && { revisions }),
  };
}

function reportOf(route: MeshRoute): RouteReport {
  const { manifest, name, destinations, sidecars, gateways, exportedTo } = route;
  const report = policyReport(`${describeManifest(manifest)} ${name}`, destinations, route);
  return { ...report, sidecars, gateways, ...(exportedTo && { exportedTo }) };
}

function checkInboundDefault({ controlPlanes }: Mesh): Partial<Report> {
  const set = controlPlanes.flatMap((plane) => {
    const inbound = inboundDefaultOf(plane);
    const revisions = controlPlanes.some(({ revision }) => revision !== plane.revision)
      ? [plane.revision]
      : undefined;
    return inbound ? [{ ...inbound, revisions, doubts: [] }] : [];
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
  const inbound = patches.filter(({ listeners }) => listeners.includes("inbound"));
  const inRoutes = inbound.filter(({ applyTo }) => /ROUTE|VIRTUAL_HOST/.test(applyTo));
  return {
    findings: [
      ...values.flatMap(({ value }) => checkPolicies(value)),
      ...inRoutes.flatMap(({ value }) => [
        ...value
          .find("retry_policy")
          .flatMap((policy) => checkInboundRetries(routerPolicy(fromEnvoy(policy), PLAIN_ROUTE), policy)),
        ...checkBaggageRoutes(value, plugins),
      ]),
    ],
  };
}
