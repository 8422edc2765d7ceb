import { DEFAULT_HEADER_PREFIX } from "../filter/envoy-filter.ts";
import type { Field } from "../io/field.ts";
import { checkDefaultConfig, checkPlugins, filterReport } from "./check-plugins.ts";
import { distinct, groupBy } from "../io/collections.ts";
import {
  chainsOf,
  discovered,
  type HttpChain,
  isInbound,
  isOfEnvoyGateway,
  type Proxy,
  proxyOf,
} from "./envoy-chains.ts";
import { type EnvoyConfig, policyOfCluster, readEnvoyConfig } from "../mesh/envoy/config.ts";
import { type EnvoyRoute, routesOf } from "../mesh/envoy/routes.ts";
import { keyOf } from "../mesh/unknown.ts";
import { canStorm } from "../mesh/retry-policy.ts";
import { type Finding, finding } from "./finding.ts";
import { checkFleetMix } from "./mix.ts";
import { isIstioExtension, namesBuckstop, type Plugin } from "./plugin.ts";
import {
  checkBuild,
  checkHeaderPrefix,
  checkLabels,
  labelsExtractedIn,
  noAttemptCount,
} from "./proxy-settings.ts";
import { type FilterReport, merge, passOver, passOverUnknown, type Report, UNREACHED } from "./report.ts";
import { checkGateway, checkRoles, checkWaypoint, facingByName } from "./roles.ts";
import {
  checkBaggageRoutes,
  checkBudgetIntervals,
  checkInboundRetries,
  checkPolicies,
  checkRetryOn,
  checkTimeoutGuard,
  routeReport,
} from "./routes.ts";

const HOW_TO_DUMP =
  'Check the running proxy: "buckstop check HOST:ADMIN_PORT", or save its whole /config_dump. Under Istio: ' +
  '"kubectl exec POD -c istio-proxy -- pilot-agent request GET config_dump | buckstop check".';

/** Checks one Envoy's config dump or bootstrap file, or its listeners or routes alone. */
export function checkEnvoy(document: Field): Report {
  const envoy = readEnvoyConfig(document);
  const proxy = proxyOf(envoy);
  const managers = envoy.managers.filter(({ listener }) => !isOfEnvoyGateway(listener));
  const chains = chainsOf(managers, envoy, proxy);
  const plugins = distinct(
    chains.flatMap((chain) => chain.plugins),
    ({ field }) => field.value,
  );
  const all = routesOf(managers, envoy);
  const reached = all.filter(({ isReached }) => isReached);
  const routes = reached.map((route) => routeReport(route.name, route.clusters, route, route.unknown));
  const tables = distinct(managers, ({ table }) => table.value).map(({ table }) => table);
  const [isDump, isPart] = [envoy.form === "config dump", !envoy.bootstrap.present];
  const undelivered = managers
    .flatMap(({ filters }) => filters)
    .filter((entry) => entry.get("config_discovery").present && !discovered(entry, envoy));
  const hidesFilters = !isDump && undelivered.length > 0;
  const isWhole = !isPart && !envoy.hiddenListeners && !hidesFilters;

  const findings = [
    ...checkRoles("this Envoy", chains).filter(({ rule }) => isWhole || rule !== "missing-role"),
    ...(isWhole ? checkPresence(envoy, plugins, proxy) : []),
    ...(isWhole || isPart ? [] : [notSeen(envoy, undelivered[0], plugins)]),
    ...checkFleetMix(plugins).filter(({ severity }) => severity !== "info"),
    ...chains.flatMap((chain) =>
      chain.manager.filters.flatMap((entry) => checkDiscovery(entry, chain, envoy)),
    ),
    ...envoy.rejections.map(listenerRejected),
    ...tables.flatMap(checkPolicies),
    ...[...envoy.clusters.values()]
      .flatMap((cluster) => policyOfCluster(cluster) ?? [])
      .flatMap(checkRetryOn),
    ...[...envoy.clusters.values()].flatMap((cluster) =>
      checkBudgetIntervals(cluster.get("circuit_breakers")),
    ),
    ...checkTimeoutGuard(plugins, routes),
    ...chains.filter(isInbound).flatMap((chain) => checkInbound(chain, envoy)),
    ...checkCoverage(
      chains.filter((chain) => !isInbound(chain)),
      envoy,
    ),
    ...checkAttemptCounts(chains, envoy, proxy),
    ...(isPart ? [] : checkBootstrap(envoy.bootstrap, plugins, proxy)),
  ];
  return merge(checkPlugins(plugins), {
    findings,
    routes,
    filters: filtersOf(chains),
    read: [{ source: document.place.source, kind: envoy.form, count: 1 }],
    passedOver: [
      ...distinct(
        reached.flatMap(({ unknown }) => unknown),
        keyOf,
      ).flatMap(passOverUnknown),
      ...all.filter(({ isReached }) => !isReached).map(({ name, route }) => passOver(name, route, UNREACHED)),
    ],
    notSeen: [
      ...(managers.some(({ lacksRoutes }) => lacksRoutes)
        ? ["routes that come by discovery, and their retries"]
        : []),
      ...(isPart ? ["the rest of this Envoy's config, and so whether it runs the filter as it should"] : []),
      ...(isDump || isPart ? [] : ["Envoy's version and build, which only a config dump shows"]),
    ],
  });
}

function filtersOf(chains: HttpChain[]): FilterReport[] {
  const uses = chains.flatMap(({ manager, plugins }) => plugins.map((plugin) => ({ manager, plugin })));
  const groups = groupBy(uses, ({ plugin }) =>
    JSON.stringify([plugin.name, plugin.configText, plugin.version]),
  );
  return [...groups.values()].map((group) => {
    const { size } = new Set(group.map(({ manager }) => manager.listener));
    return filterReport(group[0].plugin, `${size} listener${size === 1 ? "" : "s"}`);
  });
}

function notSeen(
  { hiddenListeners, root }: EnvoyConfig,
  filter: Field | undefined,
  plugins: Plugin[],
): Finding {
  const message = hiddenListeners
    ? "This Envoy's listeners come by discovery (LDS), or were left out, so its filters and routes cannot be seen here."
    : "An HTTP filter comes by discovery (ECDS), so its config cannot be seen here.";
  const severity = plugins.length > 0 ? "info" : "warning";
  return finding(severity, "listeners-not-seen", hiddenListeners ?? filter ?? root, message, HOW_TO_DUMP);
}

function checkPresence({ root, bootstrap }: EnvoyConfig, plugins: Plugin[], proxy: Proxy): Finding[] {
  const id = bootstrap.get("node", "id");
  if (proxy === "waypoint") return checkWaypoint("This Envoy", id, plugins);
  if (proxy === "router" || proxy === "Envoy Gateway") {
    // Istio's id holds the pod's name, as `router~ADDRESS~POD.NAMESPACE~DOMAIN`.
    const pod = id.text()?.replace(/^.*?~.*?~|\.[^~]*~.*$/g, "") ?? "";
    const label = bootstrap.get("node", "metadata", "LABELS", "istio").text() ?? "";
    return checkGateway(pod || "This Envoy", id, facingByName(`${pod} ${label}`), plugins);
  }
  if (plugins.length > 0) return [];
  const fix =
    'Add what "buckstop render" prints. Under Istio, see that the pod has the label that it selects.';
  return [finding("warning", "not-installed", root, "No listener of this Envoy runs buckstop.", fix)];
}

function checkDiscovery(entry: Field, { entries }: HttpChain, envoy: EnvoyConfig): Finding[] {
  if (!entry.get("config_discovery").present) return [];
  const name = entry.get("name").text() ?? "";
  const isLoaded = entries.includes(entry);
  if (!isLoaded && !namesBuckstop(entry.get("name"))) return [];
  const findings = checkDefaultConfig(name, entry, isIstioExtension(name));
  if (isLoaded || envoy.form !== "config dump") return findings;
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

function checkInbound({ manager, plugins }: HttpChain, envoy: EnvoyConfig): Finding[] {
  return [
    ...routesOf([manager], envoy).flatMap(({ policy, field }) => checkInboundRetries(policy, field)),
    ...manager.virtualHosts.flatMap((host) => checkBaggageRoutes(host, plugins)),
  ];
}

/** Takes the chains that make calls. Where none runs the filter, another rule has spoken. */
function checkCoverage(chains: HttpChain[], envoy: EnvoyConfig): Finding[] {
  if (chains.every(({ plugins }) => plugins.length === 0)) return [];
  const fix = "Put the filter on that listener too, and enable it for that route.";
  return chains
    .filter(({ entries }) => entries.every((entry) => entry.get("disabled").isTrue()))
    .flatMap(({ manager, entries }) =>
      routesOf([manager], envoy)
        .filter(
          (route) =>
            route.isReached && canStorm(route.policy) && !entries.some((entry) => isEnabledOn(route, entry)),
        )
        .map(({ route, name }) => {
          const listener = manager.listener.get("name").text() ?? "without a name";
          const message = `The route ${name} can storm, and does not pass the filter on the listener ${listener}.`;
          return finding("warning", "listener-not-covered", route, message, fix);
        }),
    );
}

/** A filter may be off by default and switched on for a route or its host, or the reverse. */
function isEnabledOn({ host, route }: EnvoyRoute, filter: Field): boolean {
  const key = ["typed_per_filter_config", filter.get("name").text() ?? ""];
  return !route
    .get(...key)
    .or(host.get(...key))
    .or(filter)
    .get("disabled")
    .isTrue();
}

function checkAttemptCounts(chains: HttpChain[], envoy: EnvoyConfig, proxy: Proxy): Finding[] {
  const calling = chains.filter(({ plugins }) => plugins.some(({ role }) => role !== "inbound"));
  const retrying = routesOf(
    calling.map(({ manager }) => manager),
    envoy,
  ).filter(({ policy }) => policy.retries > 0);
  const [severity, how] =
    proxy === "Envoy Gateway"
      ? (["info", "Envoy Gateway has no setting for it, so that takes an EnvoyPatchPolicy."] as const)
      : ([
          "warning",
          "Under Istio, remove proxyHeaders.attemptCount.disabled from the proxy config.",
        ] as const);
  const fix = `Set include_request_attempt_count: true on the virtual host. ${how}`;
  return [...new Set(retrying.map(({ host }) => host))]
    .filter((host) => !host.get("include_request_attempt_count").isTrue())
    .map((host) => noAttemptCount(severity, `Virtual host ${host.get("name").text() ?? ""}`, host, fix));
}

function checkBootstrap(bootstrap: Field, plugins: Plugin[], proxy: Proxy): Finding[] {
  const prefix = bootstrap.get("header_prefix").text() ?? DEFAULT_HEADER_PREFIX;
  const stats = bootstrap.get("stats_config");
  const fix =
    proxy === "plain"
      ? 'Add the stats tags of "buckstop render envoy".'
      : 'Add the tags of "buckstop render stat-tags", and restart the pod.';
  const at = stats.get("stats_tags").or(bootstrap);
  return [
    ...checkHeaderPrefix("error", plugins, prefix),
    ...(plugins.length > 0 ? checkLabels("this Envoy", at, labelsExtractedIn(stats), fix) : []),
    ...checkBuild(bootstrap.get("node"), plugins.length > 0, proxy === "Envoy Gateway"),
  ];
}
