/** The routes of VirtualServices, with those of their delegates in place. */
import { groupBy } from "../io/collections.ts";
import type { Field } from "../io/field.ts";
import { mergeMatches } from "./delegation.ts";
import { completeHost, hostMatches, mayShareNamespace } from "./hosts.ts";
import { describeManifest, type Manifest } from "./manifests.ts";
import { EVERY_REQUEST, IGNORES_CASE, type Match, pathIn } from "./matches.ts";
import {
  type Binding,
  editsFor,
  IN_MESH,
  type IstioDefaults,
  MESH,
  onRoute,
  type RouteTable,
  type Rule,
  underIstio,
} from "./route.ts";
import { type HeaderEdit, secondsOf } from "./router.ts";
import { isPlaceholder, type Unknown, unknownIn } from "./unknown.ts";

/** Whether the proxies of a namespace see a VirtualService. */
type IsExported = (manifest: Manifest, namespace: string | undefined) => boolean;

export function virtualServiceTables(
  manifests: Manifest[],
  isExported: IsExported,
): { tables: RouteTable[]; unused: Unknown[] } {
  const services = manifests.filter(({ kind }) => kind === "VirtualService");
  const gateways = manifests.filter(
    ({ kind, root }) => kind === "Gateway" && root.get("spec", "servers").present,
  );
  // One without hosts is a delegate, and its routes are listed under the one that names it.
  const unused = new Set(services.filter((service) => hostsOf(service).length === 0));
  const delegates = groupBy([...unused], ({ name }) => name);

  const rulesOf = (root: Manifest, route: Field, index: number): Rule[] => {
    const own = toRule(root, route, index, matchesOf(route, root));
    const reference = route.get("delegate");
    if (!reference.present) return [own];
    const namespace = reference.get("namespace").text() ?? root.namespace;
    const named = delegates.get(reference.get("name").text() ?? "") ?? [];
    const [delegate, second] = named.filter((one) => mayShareNamespace(one, { namespace }));
    const open = (cause: Unknown["cause"], reason: string): Rule[] => [
      { ...own, unknown: unknownIn(root, cause, reference, reason) },
    ];
    if (!delegate) return open("missing", "its delegate is not among the inputs");
    if (second) return open("conflict", "its delegate is among the inputs more than once");
    unused.delete(delegate);
    if (!isExported(delegate, root.namespace)) return [];
    return httpRoutesOf(delegate).flatMap((inner, position) => {
      const matches = mergeMatches(matchesOf(route, root), matchesOf(inner, delegate));
      return matches ? [toRule(delegate, inner, position, matches, route)] : [];
    });
  };

  const tables = services
    .filter((service) => hostsOf(service).length > 0)
    .flatMap((manifest) => {
      const rules = httpRoutesOf(manifest).flatMap((route, index) => rulesOf(manifest, route, index));
      const hosts = hostsOf(manifest).map((host) => completeHost(host, manifest.namespace));
      const named = manifest.root.get("spec", "gateways").texts();
      return [...new Set(named.length > 0 ? named : [MESH])].map((written): RouteTable => {
        const binding = bindingOf(written, manifest);
        const gateway = gateways.find((one) => one.name === binding.name && mayShareNamespace(one, binding));
        if (!gateway || binding === IN_MESH) return { manifest, hosts, binding, rules };
        const served = hosts.filter((host) => serves(gateway, host, manifest));
        const table = { manifest, binding: { ...binding, manifest: gateway }, rules };
        if (served.length > 0) return { ...table, hosts: served };
        const reason = "no server of its Gateway takes its hosts";
        return {
          ...table,
          hosts,
          refused: unknownIn(manifest, "conflict", manifest.root.get("spec", "hosts"), reason),
        };
      });
    });
  const reason = "it has no hosts, and nothing here delegates to it";
  return { tables, unused: [...unused].map((one) => unknownIn(one, "missing", one.root, reason)) };
}

/** A gateway is written NAME, NAMESPACE/NAME, or as of old NAME.NAMESPACE and more. */
function bindingOf(written: string, from: Manifest): Binding {
  if (written === MESH) return IN_MESH;
  const [name = "", given = "."] = written.includes("/") ? written.split("/").reverse() : written.split(".");
  const namespace = given === "." ? from.namespace : given;
  return { key: namespace === undefined ? name : `${namespace}/${name}`, written, name, namespace };
}

/** Whether a server of Istio's Gateway takes this host from the VirtualService. */
function serves(gateway: Manifest, host: string, service: Manifest): boolean {
  const servers = gateway.root.get("spec", "servers").items();
  return servers
    .flatMap((server) => server.get("hosts").texts())
    .some((written) => {
      const [served = "", from = "*"] = written.split("/").reverse();
      const isOpen = from === "*" || mayShareNamespace(from === "." ? gateway : { namespace: from }, service);
      return (
        isPlaceholder(written + host) || (isOpen && (hostMatches(served, host) || hostMatches(host, served)))
      );
    });
}

/** A delegate's route takes what it leaves out from `parent`, the route that names it. */
function toRule(manifest: Manifest, route: Field, index: number, matches: Match[], parent = route): Rule {
  const get = (key: string): Field => route.get(key).or(parent.get(key));
  const targets = get("directResponse").present ? [] : route.get("route").items();
  const isAlone = targets.length === 1;
  const destinations = targets
    .filter((target) => isAlone || (target.get("weight").present && target.get("weight").number() !== 0))
    .map((target) => {
      const written = {
        what: describeManifest(manifest),
        timeout: secondsOf(get("timeout")) ?? 0,
        edits: editsFor(editsIn(get("headers")), editsIn(target.get("headers")), isAlone),
      };
      return {
        host: completeHost(target.get("destination", "host").text() ?? "", manifest.namespace),
        policy: (defaults: IstioDefaults) => onRoute(underIstio(get("retries"), defaults), written),
      };
    });
  return {
    manifest,
    name: route.get("name").text() ?? `http[${index}]`,
    field: route,
    matches: matches.length > 0 ? matches : [EVERY_REQUEST],
    destinations,
  };
}

function editsIn(headers: Field): HeaderEdit[] {
  const request = headers.get("request");
  const given = (key: string, action: HeaderEdit["action"]): HeaderEdit[] =>
    request
      .get(key)
      .entries()
      .map(([name, value]) => ({ action, name, value }));
  const removed = request.get("remove").items();
  return [
    ...removed.map((value): HeaderEdit => ({ action: "remove", name: value.text() ?? "", value })),
    ...given("set", "set"),
    ...given("add", "append"),
  ];
}

function matchesOf(route: Field, manifest: Manifest): Match[] {
  return route
    .get("match")
    .items()
    .map((match) => {
      const named = (key: string): [string, Field][] =>
        match
          .get(key)
          .entries()
          .map(([name, field]) => [`${key}.${name}`, field]);
      const conditions = [
        ...["scheme", "method", "authority"].map((key): [string, Field] => [key, match.get(key)]),
        ...["headers", "withoutHeaders", "queryParams"].flatMap(named),
        ...(match.get("ignoreUriCase").isTrue() ? [[IGNORES_CASE, match.get("ignoreUriCase")] as const] : []),
      ];
      const gateways = match.get("gateways").texts();
      return {
        path: pathIn(match.get("uri"), { prefix: "prefix", exact: "exact", regex: "regex" }),
        conditions: new Map(
          conditions.filter(([, field]) => field.present).map(([key, { value }]) => [key, value]),
        ),
        port: match.get("port").number() || undefined,
        sourceNamespace: match.get("sourceNamespace").text() || undefined,
        sourceLabels: match.get("sourceLabels").textMap(),
        gateways: gateways.length > 0 ? gateways.map((name) => bindingOf(name, manifest).key) : undefined,
      };
    });
}

function hostsOf({ root }: Manifest): string[] {
  return root.get("spec", "hosts").texts();
}

function httpRoutesOf({ root }: Manifest): Field[] {
  return root.get("spec", "http").items();
}
