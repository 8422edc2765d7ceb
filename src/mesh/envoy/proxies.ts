/** The retries of a call, as the config of a running proxy has them. */
import { basename } from "node:path";
import { groupBy } from "../../io/collections.ts";
import type { Field } from "../../io/field.ts";
import type { Call, Reading } from "../call.ts";
import { hostMatches, indexOfHost, mayShareNamespace, serviceNamed, type ServiceName } from "../hosts.ts";
import { canonicalName } from "../labels.ts";
import { retriesOfErrors } from "../retry-policy.ts";
import { mayRemoveRetries } from "../unknown.ts";
import { type EnvoyConfig, readEnvoyConfig } from "./config.ts";
import { type EnvoyRoute, routesOf } from "./routes.ts";

/** One way to a host. Istio's clusters are `outbound|PORT|SUBSET|HOST`, and a waypoint's `inbound-vip|PORT|http|HOST`. */
interface Way {
  route: EnvoyRoute;
  cluster: string;
  host: string;
  port?: number;
}

/** A breaker that lets this many retries run at once is as good as none. Istio sets 2^32 - 1. */
const NO_CAP = 1024;
const ENVOY_DEFAULT_CAP = 3;

export class Proxy {
  readonly source: string;
  readonly isWaypoint: boolean;
  /** The names that its config gives it. A list of routes may give none. */
  readonly names: ServiceName[];
  private readonly envoy: EnvoyConfig;
  private readonly ways: Map<string, Way[]>;
  private readonly byDomain: Map<string, { way: Way; domain: string }[]>;

  constructor(document: Field) {
    this.source = document.place.source;
    this.envoy = readEnvoyConfig(document);
    const isInbound = (listener: Field): boolean => listener.get("traffic_direction").text() === "INBOUND";
    const routes = routesOf(this.envoy.managers, this.envoy).filter(({ isReached }) => isReached);
    this.isWaypoint = routes.some(({ table }) => table.get("name").text()?.startsWith("inbound-vip|"));
    const inbound = new Set(
      this.envoy.managers
        .filter(({ listener }) => isInbound(listener) && !this.isWaypoint)
        .flatMap(({ virtualHosts }) => virtualHosts.map(({ value }) => value)),
    );
    const all = routes.flatMap((route) => route.clusters.map((cluster) => wayOf(route, cluster)));
    const isOwn = ({ route, cluster }: Way): boolean =>
      inbound.has(route.host.value) || cluster.startsWith("inbound|");
    const ways = all.filter((way) => !isOwn(way));
    this.names = [...namesOfNode(this.envoy.bootstrap.get("node")), ...all.filter(isOwn).flatMap(servedBy)];
    this.ways = groupBy(ways, ({ host }) => indexOfHost(host));
    // A waypoint has a table for each service, and names it as it does the service's cluster.
    const domains = ways
      .filter((way) => !isOfGateway(way))
      .flatMap((way) =>
        [
          ...way.route.host.get("domains").texts(),
          hostOfCluster(way.route.table.get("name").text() ?? ""),
        ].map((domain) => ({ way, domain })),
      );
    this.byDomain = groupBy(domains, ({ domain }) => indexOfHost(domain));
  }

  /** By the names in its config, or else by that of its file, such as `cart.shop.json` or `cart-7d9f8-x2b4q.json`. */
  isOf(workload: ServiceName): boolean {
    const stem = basename(this.source)
      .replace(/(\.(json|ya?ml|gz))+$/i, "")
      .replace(/[-._](routes?|listeners?|dump)$/, "");
    const ofFile = serviceNamed(stem);
    const names =
      this.names.length > 0 || !ofFile
        ? this.names
        : [ofFile, { ...ofFile, name: withoutPodSuffix(ofFile.name) }];
    return names.some((one) => one.name === workload.name && mayShareNamespace(one, workload));
  }

  /** Undefined if none of its routes leads to the callee. */
  resolve(call: Call): Reading | undefined {
    const ways = this.waysOf(call);
    if (ways.length === 0) return undefined;
    const retriesOf = ({ route }: Way): number => retriesOfErrors(route.policy, call.protocol);
    const most = ways.reduce((one, other) => (retriesOf(other) > retriesOf(one) ? other : one));
    return {
      retries: retriesOf(most),
      effective: { policy: most.route.policy, from: "proxy config", field: most.route.field },
      unknown: ways.flatMap(({ route }) =>
        route === most.route ? route.unknown.map(mayRemoveRetries) : route.unknown,
      ),
      limitedBy: isCapped(this.envoy.clusters.get(most.cluster))
        ? [`the circuit breaker of the cluster ${most.cluster}`]
        : [],
    };
  }

  /** The routes to the very cluster, else to the callee, else for the host. Those that are addressed so come first. */
  private waysOf({ cluster, host, callee = host, port }: Call): Way[] {
    const leadingTo = (name: string): Way[] =>
      (this.ways.get(indexOfHost(name)) ?? []).filter((way) => hostMatches(way.host, name));
    const named = (this.byDomain.get(indexOfHost(host)) ?? []).filter(({ domain }) =>
      namesHost(domain, host),
    );
    const onPort = named.filter(({ way }) => way.port === port);
    const addressed = new Set((onPort.length > 0 ? onPort : named).map(({ way }) => way));
    const ofCluster =
      cluster === undefined ? [] : leadingTo(hostOfCluster(cluster)).filter((way) => way.cluster === cluster);
    const leading = [ofCluster, leadingTo(callee), leadingTo(host)];
    const direct = leading.map((ways) => ways.filter((way) => addressed.has(way)));
    return [...direct, [...addressed], ...leading].find(({ length }) => length > 0) ?? [];
  }
}

/** A bare domain stands for the service of the proxy's own namespace, whose full name is listed too. */
function namesHost(domain: string, host: string): boolean {
  return (domain.includes(".") || !host.includes(".")) && hostMatches(domain, host);
}

/** A gateway's domains are its clients' names for it, and say nothing of the callee. */
function isOfGateway({ route }: Way): boolean {
  return /^https?\./.test(route.table.get("name").text() ?? "");
}

function hostOfCluster(cluster: string): string {
  return cluster.split("|").at(-1)!;
}

function wayOf(route: EnvoyRoute, cluster: string): Way {
  // Istio ends the name of a virtual host with the port that is called.
  const port = Number(/[:|](\d+)$/.exec(route.host.get("name").text() ?? "")?.[1]);
  return { route, cluster, host: hostOfCluster(cluster), ...(port > 0 && { port }) };
}

/** Istio names the spans of an inbound route after the service: `cart.shop.svc.cluster.local:80/*`. */
function servedBy({ route }: Way): ServiceName[] {
  const host = /^([^:]+\.svc[^:]*):/.exec(route.route.get("decorator", "operation").text() ?? "")?.[1];
  const service = host === undefined ? undefined : serviceNamed(host);
  return service ? [service] : [];
}

function withoutPodSuffix(name: string): string {
  return name.replace(/(-[\da-z]{5,10})?-[\da-z]{5}$|-\d+$/, "");
}

/** A node's cluster is `APP.NAMESPACE` under Istio, and `NAMESPACE/GATEWAY` under Envoy Gateway. */
function namesOfNode(node: Field): ServiceName[] {
  const metadata = node.get("metadata");
  const cluster = node.get("cluster").text()?.split("/").reverse().join(".");
  const ofCluster = cluster === undefined ? undefined : serviceNamed(cluster);
  const namespace = metadata.get("NAMESPACE").text() ?? ofCluster?.namespace;
  const names = [
    canonicalName(metadata.get("LABELS").textMap()),
    metadata.get("WORKLOAD_NAME").text(),
    ofCluster?.name,
    node.get("id").text(),
  ];
  return names.flatMap((name) => (name ? { name: name.toLowerCase(), namespace } : []));
}

function isCapped(cluster: Field | undefined): boolean {
  if (!cluster) return false;
  const all = cluster.get("circuit_breakers", "thresholds").items();
  const thresholds =
    all.find((one) => one.get("priority").text() !== "HIGH") ?? cluster.get("circuit_breakers");
  return (
    thresholds.get("retry_budget").present ||
    (thresholds.get("max_retries").number() ?? ENVOY_DEFAULT_CAP) < NO_CAP
  );
}
