import { controlPlanesIn } from "../mesh/control-planes.ts";
import type { Field } from "../io/field.ts";
import { describeManifest, type Manifest } from "../mesh/manifests.ts";
import { meshRoutes } from "../mesh/mesh-routes.ts";
import { APPLY_LIMIT_BYTES, DEFAULT_ROOT_NAMESPACE } from "../mesh/istio.ts";
import { type Finding, finding } from "./finding.ts";
import {
  extensionConfigFor,
  type Installation,
  installationsIn,
  type Patch,
  patchesIn,
  type Scope,
} from "./istio-objects.ts";
import { checkMesh, checkWorkload } from "./mesh-settings.ts";
import { checkDefaultConfig, checkPlugins, envoyPlugin, namesBuckstop } from "./plugin.ts";
import { listenersOf, type Pods, reaches, selectedPods, workloadsIn } from "./pods.ts";
import type { Report } from "./report.ts";
import { checkRoles, noEdgeFilter } from "./roles.ts";
import { checkPolicies, checkRetryOn, checkTimeoutGuard, routeReport, type RouteReport } from "./routes.ts";

/** Checks Kubernetes objects together, as one mesh. */
export function checkManifests(manifests: Manifest[]): Report {
  const meshConfig = controlPlanesIn(manifests)[0]?.meshConfigs[0];
  const rootNamespace = meshConfig?.get("rootNamespace").text() ?? DEFAULT_ROOT_NAMESPACE;
  const patches = patchesIn(manifests);
  const installations = installationsIn(manifests, patches);
  const plugins = installations.map(({ plugin }) => plugin);
  const workloads = workloadsIn(manifests);
  const allPods = [
    ...selectedPods(installations, [...patches, ...installations], rootNamespace),
    ...workloads,
  ];
  const applying = <T extends Scope>(scopes: T[], pods: Pods): T[] =>
    scopes.filter((scope) => reaches(scope, pods, rootNamespace));
  const running = (pods: Pods): Installation[] =>
    applying(installations, pods).filter(({ listeners }) =>
      listenersOf(pods).some((one) => listeners.includes(one)),
    );
  const { routes, findings: routeFindings } = checkRoutes(manifests);

  const findings = [
    ...checkPlugins(plugins),
    ...installations.flatMap(checkInstallation),
    ...patches.flatMap((patch) => [...checkReference(patch, patches), ...checkPolicies(patch.value)]),
    ...allPods.flatMap((pods) => checkPods(pods, running(pods), applying(patches, pods))),
    ...workloads
      .filter((pods) => running(pods).length > 0)
      .flatMap((pods) => checkWorkload(pods, meshConfig)),
    ...checkMesh(manifests, meshConfig, plugins),
    ...routeFindings,
    ...checkTimeoutGuard(plugins, routes),
  ];
  if (installations.length === 0) return { findings: [...findings, ...notInstalled(manifests)], routes };

  const hasEdge = (found: Installation[]): boolean => found.some(({ plugin }) => plugin.role === "edge");
  const bareGateways = workloads
    .filter((pods) => pods.isGateway && facesClients(pods.name) && !hasEdge(running(pods)))
    .map(({ name, metadata }) => noEdgeFilter(name, metadata.get("labels").or(metadata)));
  // Istio's Gateway object does not show its pods' labels, so it counts only when there is no edge role at all.
  const unserved = manifests
    .filter(
      ({ kind, root, name }) =>
        kind === "Gateway" && root.get("spec", "servers").present && facesClients(name),
    )
    .filter(() => !hasEdge(installations) && bareGateways.length === 0)
    .map((gateway) => noEdgeFilter(describeManifest(gateway), gateway.root));
  return { findings: [...findings, ...bareGateways, ...unserved], routes };
}

/** Egress and east-west gateways carry the mesh's own calls, and need no edge role. */
function facesClients(gateway: string): boolean {
  return !/egress|east-?west|cross-network/.test(gateway);
}

function notInstalled([first]: Manifest[]): Finding[] {
  const message = "None of these objects loads buckstop, so only routes and mesh settings were checked.";
  const fix = 'To check an installation, add the output of "buckstop render istio".';
  return first ? [finding("info", "not-installed", first.root.holding(undefined), message, fix)] : [];
}

function checkRoutes(manifests: Manifest[]): Report {
  const { routes, fallback } = meshRoutes(manifests);
  const reports: RouteReport[] = [
    ...routes.map((route) =>
      routeReport(`${describeManifest(route.manifest)} ${route.name}`, route.destinations, route),
    ),
    routeReport("every other route", [], fallback),
  ];
  // A delegate without its root is on no route here, but its policies will be used all the same.
  const written = manifests
    .filter(({ kind }) => kind === "VirtualService")
    .flatMap(({ root }) => root.get("spec").find("retries"));
  const policies: Field[] = [...written, ...(fallback.field ? [fallback.field] : [])];
  return { routes: reports, findings: policies.flatMap(checkRetryOn) };
}

function checkInstallation({ manifest, plugin, entry, lateBy }: Installation): Finding[] {
  const findings = checkDefaultConfig(plugin.name, entry, plugin.istioExtension);
  if (lateBy) {
    const message = `${plugin.name} may run after Istio's own filters, and then misses the errors that they answer.`;
    const fix = plugin.istioExtension ? "Set phase: AUTHN." : "Use INSERT_FIRST.";
    findings.push(finding("info", "not-first", lateBy.or(entry), message, fix));
  }
  // Only the spec counts: an object read back from a cluster holds a second copy in an annotation.
  if (Buffer.byteLength(JSON.stringify(manifest.root.get("spec").value)) > APPLY_LIMIT_BYTES) {
    const message = `${describeManifest(manifest)} is over the 256 KiB that client-side "kubectl apply" allows.`;
    const fix =
      'Give each role its own object, as "buckstop render istio" does, or apply with --server-side.';
    findings.push(finding("warning", "object-too-large", manifest.root, message, fix));
  }
  return findings;
}

/** The two halves of a filter that comes by discovery must name each other. */
function checkReference(patch: Patch, patches: Patch[]): Finding[] {
  const name = patch.value.get("name");
  const isEntry = ({ applyTo, value }: Patch): boolean =>
    applyTo === "HTTP_FILTER" && value.get("config_discovery").present;
  const fix = "Give the HTTP_FILTER patch and the EXTENSION_CONFIG patch the same name.";
  if (isEntry(patch) && namesBuckstop(name) && !extensionConfigFor(patch, patches)) {
    const message = `No EXTENSION_CONFIG is named ${name.text()}, so listeners would wait for it.`;
    return [finding("error", "filter-not-loaded", name, message, fix)];
  }
  if (patch.applyTo !== "EXTENSION_CONFIG" || !envoyPlugin(patch.value)) return [];
  if (patches.some((other) => isEntry(other) && other.value.get("name").text() === name.text())) return [];
  return [
    finding(
      "error",
      "filter-not-loaded",
      name,
      `No HTTP_FILTER patch puts ${name.text()} on a listener.`,
      fix,
    ),
  ];
}

/** What goes wrong only when several objects meet in one proxy. */
function checkPods(pods: Pods, installations: Installation[], patches: Patch[]): Finding[] {
  const chains = listenersOf(pods).map((needs) => ({
    needs,
    plugins: installations.filter(({ listeners }) => listeners.includes(needs)).map(({ plugin }) => plugin),
  }));
  return [
    ...checkRoles(pods.name, chains),
    ...checkExtensionNames(pods, patches),
    ...listenersOf(pods).flatMap((listener) =>
      checkUpstreamFilters(
        pods,
        patches.filter(({ listeners }) => listeners.includes(listener)),
      ),
    ),
  ];
}

function checkExtensionNames(pods: Pods, patches: Patch[]): Finding[] {
  const configs = patches.filter(({ applyTo }) => applyTo === "EXTENSION_CONFIG");
  return configs.flatMap(({ value }, index) => {
    const name = value.get("name");
    const earlier = configs.slice(0, index).find((other) => other.value.get("name").text() === name.text());
    if (!earlier) return [];
    const message =
      `In ${pods.name}, ${name.text()} is also an extension config of ${describeManifest(earlier.manifest)}. ` +
      `Envoy rejects both: running proxies keep the old config, and new ones run without the filter.`;
    const fix = "One does not override the other. Remove one, or keep their selectors apart.";
    return [finding("error", "duplicate-ecds-name", name, message, fix)];
  });
}

function checkUpstreamFilters(pods: Pods, patches: Patch[]): Finding[] {
  const filtersOf = ({ value }: Patch): Field => value.get("typed_config", "upstream_http_filters");
  const [first, second] = patches.filter(
    (patch) => patch.operation.text() === "MERGE" && filtersOf(patch).present,
  );
  if (!first || !second) return [];
  const message =
    `In ${pods.name}, ${describeManifest(first.manifest)} also merges upstream filters into the router. ` +
    `Envoy rejects the joined list, and a new proxy starts without that listener.`;
  const fix = "Put both filters in one patch, with the upstream codec last.";
  return [finding("error", "duplicate-upstream-filters", filtersOf(second), message, fix)];
}
