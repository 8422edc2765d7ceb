import { DEFAULT_HEADER_PREFIX, type Role } from "../filter/envoy-filter.ts";
import type { Field } from "../io/field.ts";
import { STAT_TAGS_ANNOTATION } from "../mesh/istio.ts";
import { fromEnvoy } from "../mesh/retry-policy.ts";
import { type EnvoyConfig, type Manager, readEnvoyConfig } from "./envoy-config.ts";
import { type Finding, finding } from "./finding.ts";
import { checkDefaultConfig, checkPlugins, envoyPlugin, namesBuckstop, type Plugin } from "./plugin.ts";
import {
  ambient,
  checkHeaderPrefix,
  checkLabels,
  CRASHING_VERSIONS,
  liveInstallCrash,
  noAttemptCount,
} from "./proxy-settings.ts";
import type { Report } from "./report.ts";
import { type Chain, checkRoles, noEdgeFilter } from "./roles.ts";
import { checkPolicies, checkRetryOn, checkTimeoutGuard, routeReport, type RouteReport } from "./routes.ts";

const WHO = "this Envoy";

/** Checks one Envoy's config dump or bootstrap file. */
export function checkEnvoy(document: Field): Report {
  const envoy = readEnvoyConfig(document);
  const node = envoy.bootstrap.get("node");
  // Istio starts a node's id with its type: sidecar, router or waypoint.
  const istioType = /^(\w+)~/.exec(node.get("id").text() ?? "")?.[1];
  const chains = envoy.managers.map((manager) => ({ ...chainOf(manager, envoy, istioType), manager }));
  const plugins = chains.flatMap((chain) => chain.plugins);
  const virtualHosts = virtualHostsOf(envoy.managers);
  const routes = virtualHosts.flatMap((host) => routesOf(host, envoy));
  const calling = chains.filter((chain) => chain.plugins.some(({ role }) => role !== "inbound"));

  const findings = [
    ...checkPlugins(plugins),
    ...checkRoles(WHO, chains),
    ...checkPresence(envoy, plugins, istioType),
    ...envoy.managers.flatMap(({ filters }) => filters.flatMap((entry) => checkDiscovery(entry, envoy))),
    ...envoy.rejections.map(listenerRejected),
    ...virtualHosts.flatMap(checkPolicies),
    ...[...envoy.clusterPolicies.values()].flatMap(checkRetryOn),
    ...checkTimeoutGuard(plugins, routes),
    ...checkAttemptCounts(virtualHostsOf(calling.map(({ manager }) => manager)), envoy),
    ...checkBootstrap(envoy.bootstrap, plugins),
  ];
  return { findings, routes };
}

/** Listeners that name one route table share its virtual hosts. */
function virtualHostsOf(managers: Manager[]): Field[] {
  const hosts = managers.flatMap(({ virtualHosts }) => virtualHosts);
  return [...new Map(hosts.map((host) => [host.value, host])).values()];
}

function chainOf({ listener, filters }: Manager, envoy: EnvoyConfig, istioType?: string): Chain {
  const plugins = filters.flatMap((entry) => envoyPlugin(discovered(entry, envoy) ?? entry) ?? []);
  const direction = listener.get("traffic_direction").text();
  let needs: Role | undefined;
  if (istioType === "router") needs = "edge";
  // Outside Istio a gateway's listener may be marked either way, so only the edge role tells it apart.
  else if (!istioType && plugins.some(({ role }) => role === "edge")) needs = "edge";
  else if (direction === "INBOUND") needs = "inbound";
  else if (direction === "OUTBOUND") needs = "outbound";
  return { needs, plugins };
}

function discovered(entry: Field, { extensions }: EnvoyConfig): Field | undefined {
  return entry.get("config_discovery").present ? extensions.get(entry.get("name").text() ?? "") : undefined;
}

function checkPresence({ root, bootstrap }: EnvoyConfig, plugins: Plugin[], istioType?: string): Finding[] {
  const id = bootstrap.get("node", "id");
  if (istioType === "waypoint") return [ambient("This Envoy is a waypoint of Istio's ambient mode", id)];
  if (istioType === "router") {
    return plugins.some(({ role }) => role === "edge") ? [] : [noEdgeFilter("This Envoy", id)];
  }
  if (plugins.length > 0) return [];
  const fix =
    'Add what "buckstop render" prints. Under Istio, see that the pod has the label that it selects.';
  return [finding("warning", "not-installed", root, "No listener of this Envoy runs buckstop.", fix)];
}

function checkDiscovery(entry: Field, envoy: EnvoyConfig): Finding[] {
  if (!entry.get("config_discovery").present) return [];
  const name = entry.get("name").text() ?? "";
  const plugin = envoyPlugin(discovered(entry, envoy) ?? entry);
  if (!plugin && !namesBuckstop(entry.get("name"))) return [];
  const findings = checkDefaultConfig(name, entry, name.startsWith("extensions.istio.io/"));
  if (plugin || !envoy.isDump) return findings;
  const message = `A listener names ${name}, but Envoy holds no Wasm config for it.`;
  const fix = "Look in the proxy's log for a failed download, or a config that was rejected.";
  return [...findings, finding("error", "filter-not-loaded", entry, message, fix)];
}

function listenerRejected(errorState: Field): Finding {
  const details = errorState.get("details").text() ?? "no reason given";
  const message = `Envoy rejected the last update of a listener, and any security policy in it: ${details}`;
  const fix = "Mend the cause. If it is a Wasm filter, delete that filter's object and apply it again.";
  return finding("error", "listener-rejected", errorState, message, fix);
}

function routesOf(host: Field, { clusterPolicies }: EnvoyConfig): RouteReport[] {
  const routes = host.get("routes").items();
  return routes.flatMap((route, index) => {
    const action = route.get("route");
    if (!action.present) return [];
    const weighted = action.get("weighted_clusters", "clusters").items();
    const names = [action.get("cluster"), ...weighted.map((cluster) => cluster.get("name"))];
    const destinations = names.flatMap((name) => name.text() ?? []);
    const candidates: [string, Field | undefined][] = [
      ["cluster", clusterPolicies.get(destinations[0] ?? "")],
      ["route", action.get("retry_policy")],
      ["virtual host", host.get("retry_policy")],
    ];
    const [from, field] = candidates.find(([, policy]) => policy?.present) ?? ["nowhere"];
    const name = `${host.get("name").text() ?? ""} ${route.get("name").text() ?? `routes[${index}]`}`;
    return [
      routeReport(name, destinations, {
        policy: fromEnvoy(field ?? action.get("retry_policy")),
        from,
        field,
      }),
    ];
  });
}

function checkAttemptCounts(hosts: Field[], envoy: EnvoyConfig): Finding[] {
  const fix =
    "Set include_request_attempt_count: true on the virtual host. " +
    "Under Istio, remove proxyHeaders.attemptCount.disabled from the proxy config.";
  return hosts
    .filter((host) => !host.get("include_request_attempt_count").isTrue())
    .filter((host) => routesOf(host, envoy).some(({ retries }) => retries > 0))
    .map((host) => noAttemptCount(`Virtual host ${host.get("name").text() ?? ""}`, host, fix));
}

function checkBootstrap(bootstrap: Field, plugins: Plugin[]): Finding[] {
  const prefix = bootstrap.get("header_prefix").text() ?? DEFAULT_HEADER_PREFIX;
  const tags = bootstrap.get("stats_config", "stats_tags");
  const extracts = (label: string): boolean =>
    tags
      .items()
      .some((tag) => tag.get("tag_name").text() === label && tag.get("regex").text()?.includes(`${label}=`));
  const fix =
    'Add the stats tags of "buckstop render envoy". ' +
    `Under Istio, add the pod annotation ${STAT_TAGS_ANNOTATION} that "buckstop render istio" prints.`;
  return [
    ...checkHeaderPrefix("error", plugins, prefix),
    ...(plugins.length > 0 ? checkLabels(WHO, tags.or(bootstrap), extracts, fix) : []),
    ...checkBuild(bootstrap.get("node"), plugins.length > 0),
  ];
}

/** Only a config dump says which build runs. */
function checkBuild(node: Field, installed: boolean): Finding[] {
  const findings: Finding[] = [];
  const version = node.get("user_agent_build_version", "version");
  const release = `${version.get("major_number").text()}.${version.get("minor_number").text()}`;
  if (CRASHING_VERSIONS.some(({ envoy }) => envoy === release)) {
    // One that already runs the filter is past the danger.
    findings.push(liveInstallCrash(installed ? "info" : "warning", `Envoy ${release}`, version));
  }
  const extensions = node.get("extensions");
  const names = extensions.items().map((extension) => extension.get("name").text());
  if (names.length > 0 && !names.includes("envoy.wasm.runtime.v8")) {
    const message = "This Envoy was built without V8, and cannot run the filter.";
    findings.push(
      finding("error", "no-wasm-runtime", extensions, message, "Use an official build of Envoy."),
    );
  }
  return findings;
}
