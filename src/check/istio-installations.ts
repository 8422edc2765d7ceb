/** Rules about Istio's objects that load the filter: each alone, and where several meet in one proxy. */
import type { Field } from "../io/field.ts";
import { APPLY_LIMIT_BYTES } from "../mesh/istio.ts";
import { describeManifest } from "../mesh/manifests.ts";
import { checkDefaultConfig } from "./check-plugins.ts";
import { type Finding, finding } from "./finding.ts";
import { extensionConfigFor, type Installation, type Patch } from "./istio-objects.ts";
import type { Mesh } from "./mesh.ts";
import { envoyPlugin, namesBuckstop } from "./plugin.ts";
import type { Pods } from "../mesh/workloads.ts";
import { listenersOf } from "./pods.ts";
import { checkRoles } from "./roles.ts";

export function checkInstallations(mesh: Mesh, allPods: Pods[]): Finding[] {
  const { installations, patches } = mesh;
  return [
    ...installations.flatMap(checkInstallation),
    ...patches.flatMap((patch) => checkReference(patch, patches)),
    ...allPods.flatMap((pods) => checkPods(pods, mesh.running(pods), mesh.applying(patches, pods))),
  ];
}

function checkInstallation({ manifest, plugin, entry, lateBy }: Installation): Finding[] {
  const isExtension = plugin.api === "istio-extension";
  const findings = checkDefaultConfig(plugin.name, entry, isExtension);
  if (lateBy) {
    const message = `${plugin.name} may run after Istio's own filters, and then misses the errors that they answer.`;
    const fix = isExtension ? "Set phase: AUTHN." : "Use INSERT_FIRST.";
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
  const chains = listenersOf(pods).map((listener) => ({
    listener,
    plugins: installations
      .filter(({ listeners }) => listeners.includes(listener))
      .map(({ plugin }) => plugin),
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
