import { parseJson } from "../io/documents.ts";
import { DEFAULT_HEADER_PREFIX, type Role, ROLES, WASM_TYPE } from "../filter/envoy-filter.ts";
import type { Field } from "../io/field.ts";
import { configProblems } from "../filter/filter-config.ts";
import { type Finding, finding } from "./finding.ts";

/** One place where a proxy is told to load buckstop, through whichever API. */
export interface Plugin {
  name: string;
  /** Envoy's PluginConfig, or the part of an Istio extension that stands for it. */
  field: Field;
  /** The filter's own config, parsed, and as the module gets it. */
  config: Field;
  configText: string;
  role?: Role;
  vmId: string;
  /** Whether it comes from a WasmPlugin or TrafficExtension, whose author has fewer settings to choose from. */
  istioExtension: boolean;
}

/** The fields of a `typed_config` if it has this type, also when it is wrapped in a TypedStruct. */
export function ofType(typedConfig: Field, type: string): Field | undefined {
  const wrapped = typedConfig.get("@type").text()?.endsWith(".TypedStruct");
  const actual = typedConfig.get(wrapped ? "type_url" : "@type").text();
  if (actual?.split("/").at(-1) !== type.split("/").at(-1)) return undefined;
  return wrapped ? typedConfig.get("value") : typedConfig;
}

export function namesBuckstop(...fields: Field[]): boolean {
  return fields.some((field) => /buckstop/i.test(field.text() ?? ""));
}

/** The plugin in an HTTP filter or an extension config, if it is buckstop. */
export function envoyPlugin(filter: Field): Plugin | undefined {
  const field = ofType(filter.get("typed_config"), WASM_TYPE)?.get("config");
  if (!field) return undefined;
  const value = field.get("configuration", "value");
  const configText = value.text() ?? "";
  const config = value.holding(parseJson(configText));
  const vm = field.get("vm_config");
  const hints = [filter.get("name"), field.get("name"), vm.get("vm_id"), vm.get("code", "local", "filename")];
  if (!namesBuckstop(...hints) && !roleIn(config)) return undefined;
  const name = filter.get("name").text() ?? "";
  const istioExtension = name.startsWith("extensions.istio.io/");
  const vmId = vm.get("vm_id").text() ?? "";
  return { name, field, config, configText, role: roleIn(config), vmId, istioExtension };
}

/** The plugin of a WasmPlugin or TrafficExtension, if it is buckstop. Istio gives these no `vm_id`. */
export function extensionPlugin(name: Field, field: Field): Plugin | undefined {
  const config = field.get("pluginConfig");
  const role = roleIn(config);
  if (!field.present || (!namesBuckstop(name, field.get("url")) && !role)) return undefined;
  const configText = JSON.stringify(config.value) ?? "";
  return { name: name.text() ?? "", field, config, configText, role, vmId: "", istioExtension: true };
}

export function headerPrefixOf({ config }: Plugin): string {
  return config.get("headerPrefix").text() ?? DEFAULT_HEADER_PREFIX;
}

function roleIn(config: Field): Role | undefined {
  return ROLES.find((role) => role === config.get("role").text());
}

/** What the module's own parser says of a config. */
export function checkConfig(text: string, config: Field): Finding[] {
  return configProblems(text).map((problem) => {
    const key = config.get(/^\w*/.exec(problem)?.[0] ?? "");
    const fix = "Mend the config. Until then the filter is inert: it counts the error and does nothing else.";
    return finding("error", "bad-config", key.or(config), problem, fix);
  });
}

/** What can be said of plugins one by one. A config that stands on many listeners is judged once. */
export function checkPlugins(plugins: Plugin[]): Finding[] {
  const configs = new Map(plugins.toReversed().map(({ configText, config }) => [configText, config]));
  return [
    ...[...configs].flatMap(([text, config]) => checkConfig(text, config)),
    ...plugins.flatMap((plugin) => [...checkFailurePolicy(plugin), ...checkModule(plugin)]),
  ];
}

function checkFailurePolicy({ name, field, istioExtension }: Plugin): Finding[] {
  const failOpen = field.get("fail_open");
  const policy = field.get("failure_policy").or(field.get("failStrategy"));
  const chosen = policy.text() === "UNSPECIFIED" ? undefined : policy.text();
  const fix = istioExtension ? "Set failStrategy: FAIL_OPEN." : "Set fail_open: true, and no failure_policy.";
  if (failOpen.isTrue()) {
    if (chosen === undefined) return [];
    const message = `${name} sets both fail_open and failure_policy, which Envoy rejects.`;
    return [finding("error", "fail-closed", policy, message, fix)];
  }
  if (chosen !== "FAIL_OPEN") {
    const message = `${name} fails closed: if the module traps or cannot be fetched, requests are refused.`;
    return [finding("error", "fail-closed", policy.or(failOpen).or(field), message, fix)];
  }
  const message = `If ${name} traps, the requests then in flight on that worker fail. Later ones pass.`;
  return istioExtension
    ? [finding("info", "fail-closed", policy, message, "Only the EnvoyFilter API can spare them.")]
    : [finding("warning", "fail-closed", policy, message, fix)];
}

function checkModule({ name, field }: Plugin): Finding[] {
  const url = field.get("url");
  if (url.text()?.startsWith("file:")) {
    const message = `${name} loads a file. A pod that lacks it answers 500 to everything, even with FAIL_OPEN.`;
    return [
      finding("warning", "local-module", url, message, "Use an image or a URL, or the EnvoyFilter API."),
    ];
  }
  const inline = field.get("vm_config", "code", "local", "inline_bytes");
  if (!inline.present || WebAssembly.validate(Buffer.from(inline.text() ?? "", "base64"))) return [];
  const message = `The module of ${name} is not valid WebAssembly, so Envoy rejects it.`;
  return [finding("error", "corrupt-module", inline, message, 'Print it again with "buckstop render".')];
}

/** A filter that comes by discovery needs something to run while its config is missing or rejected. */
export function checkDefaultConfig(name: string, entry: Field, istioExtension: boolean): Finding[] {
  if (entry.get("config_discovery", "default_config").present) return [];
  const message = `${name} has no default_config: a new proxy that cannot load the module answers 500.`;
  const at = entry.get("config_discovery").or(entry);
  return istioExtension
    ? [
        finding(
          "info",
          "no-default-config",
          at,
          message,
          "This API has none. Keep the module's sha256 pinned.",
        ),
      ]
    : [
        finding(
          "error",
          "no-default-config",
          at,
          message,
          'Add the one that "buckstop render istio" prints.',
        ),
      ];
}
