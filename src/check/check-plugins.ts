/** What can be said of each plugin by itself. */
import { configProblems } from "../filter/filter-config.ts";
import type { Field } from "../io/field.ts";
import { VERSION } from "../package.ts";
import { distinct, groupBy } from "../io/collections.ts";
import { type Finding, finding } from "./finding.ts";
import { envoyPlugin, modeOf, type Plugin, presetOf } from "./plugin.ts";
import { hasOldDefaults } from "./releases.ts";
import { type FilterReport, merge, type Report } from "./report.ts";

export function filterReport(
  plugin: Pick<Plugin, "name" | "config" | "version">,
  runsOn?: string,
): FilterReport {
  const { name, config, version } = plugin;
  const mode = modeOf(plugin);
  const enforcePercent = mode === "enforce" ? config.get("enforcePercent").number() : undefined;
  const role = config.get("role").text();
  return {
    name,
    role,
    mode,
    enforcePercent,
    preset: presetOf(plugin),
    module: version,
    runsOn,
    place: config.place,
  };
}

/** What the module's own parser says of a config, which stands in each of `places`. */
export function checkConfig(text: string, ...places: Field[]): Finding[] {
  const fix = "Mend the config. Until then the filter is inert: it counts the error and does nothing else.";
  return configProblems(text).flatMap((problem) => {
    const key = /^\w*/.exec(problem)?.[0] ?? "";
    return places.map((config) => finding("error", "bad-config", config.get(key).or(config), problem, fix));
  });
}

export function checkPlugins(all: Plugin[]): Partial<Report> {
  const plugins = distinct(all, ({ field }) => field.value);
  const byConfig = [...groupBy(plugins, ({ configText }) => configText)].flatMap(([text, group]) => {
    const problems = checkConfig(text, ...group.map(({ config }) => config));
    return problems.length > 0 ? problems : group.flatMap(checkRelease);
  });
  const unknown = plugins.some(({ version }) => version === undefined);
  return {
    findings: [
      ...byConfig,
      ...plugins.flatMap((plugin) => [...checkFailurePolicy(plugin), ...checkModule(plugin)]),
    ],
    notSeen: unknown ? [`the version of a module. Its config was judged as ${VERSION} would`] : [],
  };
}

/** Takes lists of HTTP filters that are not yet on a listener. */
export function checkPieces(document: Field): Report {
  const entries = document.find("http_filters").flatMap((list) => list.items());
  const plugins = entries.flatMap((entry) => envoyPlugin(entry) ?? []);
  return merge(checkPlugins(plugins), {
    filters: plugins.map((plugin) => filterReport(plugin)),
    read: [{ source: document.place.source, kind: "filter entry", count: plugins.length }],
    notSeen: ["the Envoy config that these pieces go into"],
  });
}

function checkRelease({ name, field, version }: Plugin): Finding[] {
  if (!hasOldDefaults(version)) return [];
  const message = `${name} loads the module of ${version}. It limits fewer kinds of retry, and without a preset it runs ownership.`;
  return [finding("info", "module-too-old", field, message, `Load the module of ${VERSION}.`)];
}

const FAIL_OPEN = {
  envoy: "Set fail_open: true, and no failure_policy.",
  "istio-extension": "Set failStrategy: FAIL_OPEN.",
  "gateway-extension": "Set failOpen: true.",
};

function checkFailurePolicy({ name, field, api }: Plugin): Finding[] {
  const failOpen = field.get("fail_open");
  const policy = field.get("failure_policy").or(field.get("failStrategy"));
  const chosen = policy.text() === "UNSPECIFIED" ? undefined : policy.text();
  const fix = FAIL_OPEN[api];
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
  return api === "istio-extension"
    ? [finding("info", "fail-closed", policy, message, "Only the EnvoyFilter API can spare them.")]
    : [finding("warning", "fail-closed", policy, message, fix)];
}

function checkModule({ name, field, version }: Plugin): Finding[] {
  const url = field.get("url");
  if (url.text()?.startsWith("file:")) {
    const message = `${name} loads a file. A pod that lacks it answers 500 to everything, even with FAIL_OPEN.`;
    return [
      finding("warning", "local-module", url, message, "Use an image or a URL, or the EnvoyFilter API."),
    ];
  }
  const inline = field.get("vm_config", "code", "local", "inline_bytes");
  if (!inline.present || version || WebAssembly.validate(Buffer.from(inline.text() ?? "", "base64")))
    return [];
  const message = `The module of ${name} is not valid WebAssembly, so Envoy rejects it.`;
  return [finding("error", "corrupt-module", inline, message, 'Print it again with "buckstop render".')];
}

/** Under Istio, a filter needs something to run while its config is missing or rejected. */
export function checkDefaultConfig(name: string, entry: Field, ofExtension: boolean): Finding[] {
  const discovery = entry.get("config_discovery");
  if (discovery.get("default_config").present) return [];
  const message = `${name} has no default_config: a new proxy that cannot load the module answers 500.`;
  const [severity, fix] = ofExtension
    ? (["info", "This API has none. Keep the module's sha256 pinned."] as const)
    : (["error", 'Add the one that "buckstop render istio" prints.'] as const);
  return [finding(severity, "no-default-config", discovery.or(entry), message, fix)];
}
