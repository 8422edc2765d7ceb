/** The objects that put filters on Istio's proxies, and which proxies each is for. */
import type { Field } from "../io/field.ts";
import { targetRefsOf } from "../mesh/gateways.ts";
import { GATEWAY_NAME_LABEL, REVISION_LABEL } from "../mesh/istio.ts";
import type { Labels } from "../mesh/labels.ts";
import { labelOf, type Manifest } from "../mesh/manifests.ts";
import { envoyPlugin, extensionPlugin, type Plugin } from "./plugin.ts";
import type { Listener } from "./roles.ts";

/** An EnvoyFilter, WasmPlugin or TrafficExtension, and the pods that it selects. */
export interface Scope {
  manifest: Manifest;
  selector: Labels;
  /** What it names in `targetRefs`, if it has no selector of its own. */
  target?: { kind: string; name: string };
  /** The only revision of Istio that reads it. */
  revision?: string;
}

/** One entry of an EnvoyFilter's `configPatches`. */
export interface Patch extends Scope {
  applyTo: string;
  operation: Field;
  listeners: Listener[];
  value: Field;
}

/** A plugin, put on some listeners of some pods. */
export interface Installation extends Scope {
  plugin: Plugin;
  listeners: Listener[];
  /** The HTTP filter entry, or the spec of the extension. */
  entry: Field;
  /** What decides its position, unless that is ahead of Istio's own filters. */
  lateBy?: Field;
}

const EVERYWHERE: Listener[] = ["inbound", "outbound", "gateway", "waypoint"];
const BY_CONTEXT = new Map<string | undefined, Listener[]>([
  ["SIDECAR_INBOUND", ["inbound"]],
  ["SIDECAR_OUTBOUND", ["outbound"]],
  ["GATEWAY", ["gateway"]],
  ["WAYPOINT", ["waypoint"]],
]);
const BY_MODE = new Map<string | undefined, Listener[]>([
  ["SERVER", ["inbound", "waypoint"]],
  ["CLIENT", ["outbound", "gateway"]],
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
  const { operation, value } = patch;
  const discovered = value.get("config_discovery").present ? extensionConfigFor(patch, patches) : undefined;
  const plugin = envoyPlugin(discovered?.value ?? value);
  const lateBy = operation.text() === "INSERT_FIRST" ? undefined : operation;
  return plugin ? [{ ...patch, plugin, entry: value, lateBy }] : [];
}

function extensionInstallations(manifest: Manifest): Installation[] {
  if (manifest.kind !== "WasmPlugin" && manifest.kind !== "TrafficExtension") return [];
  const spec = manifest.root.get("spec");
  const wasm = manifest.kind === "WasmPlugin" ? spec : spec.get("wasm");
  const plugin = extensionPlugin(manifest, wasm);
  if (!plugin) return [];
  const matches = spec.get("match").items();
  const matched = matches.flatMap((match) => BY_MODE.get(match.get("mode").text()) ?? EVERYWHERE);
  const listeners = matches.length > 0 ? matched : EVERYWHERE;
  const lateBy = spec.get("phase").text() === "AUTHN" ? undefined : spec.get("phase");
  return scopesOf(manifest).map((scope) => ({ ...scope, listeners, plugin, entry: spec, lateBy }));
}

function scopesOf(manifest: Manifest): Scope[] {
  const spec = manifest.root.get("spec");
  const revision = labelOf(manifest, REVISION_LABEL).text();
  const targets = targetRefsOf(manifest).map((reference) => ({
    kind: reference.get("kind").text() ?? "Gateway",
    name: reference.get("name").text() ?? "",
  }));
  if (targets.length > 0)
    return targets.map((target) => ({ manifest, revision, target, selector: selectorFor(target) }));
  const selector = spec.get("workloadSelector", "labels").or(spec.get("selector", "matchLabels")).textMap();
  return [{ manifest, revision, selector }];
}

/** A Gateway's pods have its name in a label. A waypoint's chain for one Service is treated as if it had one too. */
function selectorFor({ kind, name }: { kind: string; name: string }): Labels {
  if (kind === "GatewayClass") return new Map();
  return new Map([[kind === "Gateway" ? GATEWAY_NAME_LABEL : kind, name]]);
}
