/** Finds buckstop among a proxy's filters, in each of the forms that load it. */
import { DEFAULT_HEADER_PREFIX, type Role, ROLES, WASM_TYPE } from "../filter/envoy-filter.ts";
import { parseJson } from "../io/documents.ts";
import { type Field, isRecord } from "../io/field.ts";
import { ofType } from "../mesh/envoy/typed-config.ts";
import { labelOf, type Manifest } from "../mesh/manifests.ts";
import { hasOldDefaults, versionOf } from "./releases.ts";

/** One place where a proxy is told to load buckstop. */
export interface Plugin {
  name: string;
  /** Envoy's own config leaves its author more settings to choose from than the other two. */
  api: "envoy" | "istio-extension" | "gateway-extension";
  /** Envoy's PluginConfig, or the part of an extension that stands for it. */
  field: Field;
  /** The filter's own config, parsed, and as the module gets it. */
  config: Field;
  configText: string;
  role?: Role;
  vmId: string;
  /** Of the module, where the inputs tell it. */
  version?: string;
}

export function namesBuckstop(...fields: Field[]): boolean {
  return fields.some((field) => /buckstop/i.test(field.text() ?? ""));
}

/** Whether a filter of this name comes from a WasmPlugin or a TrafficExtension. */
export function isIstioExtension(name: string): boolean {
  return name.startsWith("extensions.istio.io/");
}

/** The plugin in an HTTP filter or an extension config, if it is buckstop. */
export function envoyPlugin(filter: Field): Plugin | undefined {
  const field = ofType(filter.get("typed_config"), WASM_TYPE)?.get("config");
  if (!field) return undefined;
  const configText = textOf(field.get("configuration"));
  const config = field.get("configuration", "value").holding(parseJson(configText));
  const vm = field.get("vm_config");
  const role = roleIn(config);
  const hints = [filter.get("name"), field.get("name"), vm.get("vm_id"), vm.get("code", "local", "filename")];
  if (!namesBuckstop(...hints) && !role) return undefined;
  const name = filter.get("name").text() ?? "";
  const api = isIstioExtension(name) ? "istio-extension" : "envoy";
  const vmId = vm.get("vm_id").text() ?? "";
  return { name, api, field, config, configText, role, vmId, version: versionOf(vm.get("code")) };
}

/** Envoy hands the module a string as it is, bytes decoded, and a Struct as JSON. */
function textOf(configuration: Field): string {
  const value = configuration.get("value");
  if (isRecord(value.value)) return JSON.stringify(value.value);
  const isBytes = configuration.get("@type").text()?.endsWith(".BytesValue");
  return isBytes ? Buffer.from(value.text() ?? "", "base64").toString() : (value.text() ?? "");
}

/** The plugin of a WasmPlugin, a TrafficExtension or an EnvoyExtensionPolicy's entry, if it is buckstop. */
export function extensionPlugin(manifest: Manifest, field: Field): Plugin | undefined {
  const api = manifest.kind === "EnvoyExtensionPolicy" ? "gateway-extension" : "istio-extension";
  const [config, code, name] =
    api === "istio-extension"
      ? [field.get("pluginConfig"), field, manifest.root.get("metadata", "name")]
      : [field.get("config"), field.get("code"), field.get("name")];
  const role = roleIn(config);
  if (!field.present || (!namesBuckstop(name, ...code.find("url")) && !role)) return undefined;
  const configText = JSON.stringify(config.value) ?? "";
  const version = versionOf(code, labelOf(manifest, "app.kubernetes.io/version").text());
  return { name: name.text() ?? manifest.name, api, field, config, configText, role, vmId: "", version };
}

function roleIn(config: Field): Role | undefined {
  return ROLES.find((role) => role === config.get("role").text());
}

type Configured = Pick<Plugin, "config" | "version">;

export function headerPrefixOf({ config }: Configured): string {
  return config.get("headerPrefix").text() ?? DEFAULT_HEADER_PREFIX;
}

export function modeOf({ config }: Configured): string {
  return config.get("mode").text() ?? "observe";
}

export function presetOf({ config, version }: Configured): string {
  return config.get("preset").text() ?? (hasOldDefaults(version) ? "ownership" : "adaptive");
}

/** A switch, as written or else as the preset leaves it. */
export function isOn(plugin: Configured, key: "retryBucket" | "timeoutGuard" | "sendToken"): boolean {
  const preset = presetOf(plugin);
  const defaults = {
    retryBucket: preset === "adaptive",
    timeoutGuard: preset !== "uber",
    sendToken: hasOldDefaults(plugin.version),
  };
  const written = plugin.config.get(key);
  return written.present ? written.isTrue() : defaults[key];
}
