import type { Role } from "../filter/envoy-filter.ts";
import type { Field } from "../io/field.ts";
import type { Labels } from "../mesh/labels.ts";
import type { Manifest } from "../mesh/manifests.ts";
import { envoyPlugin, extensionPlugin, type Plugin } from "./plugin.ts";

export const GATEWAY_NAME_LABEL = "gateway.networking.k8s.io/gateway-name";

/** An EnvoyFilter, WasmPlugin or TrafficExtension, and the pods that it selects. */
export interface Scope {
  manifest: Manifest;
  selector: Labels;
}

/** One entry of an EnvoyFilter's `configPatches`. */
export interface Patch extends Scope {
  applyTo: string;
  operation: Field;
  /** The listeners that it matches, each named by the role that belongs there. */
  listeners: Role[];
  value: Field;
}

/** A plugin, put on some listeners of some pods. */
export interface Installation extends Scope {
  plugin: Plugin;
  listeners: Role[];
  /** The HTTP filter entry, or the spec of the extension. */
  entry: Field;
  /** What decides its position, unless that is ahead of Istio's own filters. */
  lateBy?: Field;
}

const EVERYWHERE: Role[] = ["inbound", "outbound", "edge"];
const BY_CONTEXT = new Map<string | undefined, Role[]>([
  ["SIDECAR_INBOUND", ["inbound"]],
  ["SIDECAR_OUTBOUND", ["outbound"]],
  ["GATEWAY", ["edge"]],
  ["WAYPOINT", []],
]);
const BY_MODE = new Map<string | undefined, Role[]>([
  ["SERVER", ["inbound"]],
  ["CLIENT", ["outbound", "edge"]],
]);

export function patchesIn(manifests: Manifest[]): Patch[] {
  return manifests
    .filter(({ kind }) => kind === "EnvoyFilter")
    .flatMap((manifest) => {
      const patches = manifest.root.get("spec", "configPatches").items();
      return scopesOf(manifest).flatMap((scope) =>
        patches.map((patch) => ({
          ...scope,
          applyTo: patch.get("applyTo").text() ?? "",
          operation: patch.get("patch", "operation"),
          listeners: BY_CONTEXT.get(patch.get("match", "context").text()) ?? EVERYWHERE,
          value: patch.get("patch", "value"),
        })),
      );
    });
}

/** The extension config that an HTTP filter patch names: that of its own object, or else of any other. */
export function extensionConfigFor(entry: Patch, patches: Patch[]): Patch | undefined {
  const name = entry.value.get("name").text();
  const named = patches.filter(
    ({ applyTo, value }) => applyTo === "EXTENSION_CONFIG" && value.get("name").text() === name,
  );
  return named.find(({ manifest }) => manifest === entry.manifest) ?? named[0];
}

export function installationsIn(manifests: Manifest[], patches: Patch[]): Installation[] {
  const entries = patches.filter(({ applyTo }) => applyTo === "HTTP_FILTER");
  return [
    ...entries.flatMap((entry) => patchInstallation(entry, patches)),
    ...manifests.flatMap(extensionInstallations),
  ];
}

function patchInstallation(patch: Patch, patches: Patch[]): Installation[] {
  const { manifest, selector, listeners, operation, value } = patch;
  const discovered = value.get("config_discovery").present ? extensionConfigFor(patch, patches) : undefined;
  const plugin = envoyPlugin(discovered?.value ?? value);
  const lateBy = operation.text() === "INSERT_FIRST" ? undefined : operation;
  return plugin ? [{ manifest, selector, listeners, plugin, entry: value, lateBy }] : [];
}

function extensionInstallations(manifest: Manifest): Installation[] {
  if (manifest.kind !== "WasmPlugin" && manifest.kind !== "TrafficExtension") return [];
  const spec = manifest.root.get("spec");
  const wasm = manifest.kind === "WasmPlugin" ? spec : spec.get("wasm");
  const plugin = extensionPlugin(manifest.root.get("metadata", "name"), wasm);
  if (!plugin) return [];
  const matches = spec.get("match").items();
  const matched = matches.flatMap((match) => BY_MODE.get(match.get("mode").text()) ?? EVERYWHERE);
  const listeners = matches.length > 0 ? matched : EVERYWHERE;
  const lateBy = spec.get("phase").text() === "AUTHN" ? undefined : spec.get("phase");
  return scopesOf(manifest).map((scope) => ({ ...scope, listeners, plugin, entry: spec, lateBy }));
}

/** A reference to a Gateway selects the pods that Istio starts for it. */
function scopesOf(manifest: Manifest): Scope[] {
  const spec = manifest.root.get("spec");
  const references = [...spec.get("targetRefs").items(), spec.get("targetRef")].filter(
    ({ present }) => present,
  );
  const selectors =
    references.length > 0
      ? references.map((reference) => new Map([[GATEWAY_NAME_LABEL, reference.get("name").text() ?? ""]]))
      : [spec.get("workloadSelector", "labels").or(spec.get("selector", "matchLabels")).textMap()];
  return selectors.map((selector) => ({ manifest, selector }));
}
