/** The rules of HTTPRoutes and GRPCRoutes, with the retries that each parent's controller gives them. */
import type { Field } from "../io/field.ts";
import { classOf, type Gateways, type Parent, refusalOf } from "./gateways.ts";
import { completeHost, hostMatches, mayShareNamespace } from "./hosts.ts";
import { describeManifest, type Manifest } from "./manifests.ts";
import { EVERY_REQUEST, type Match, type PathMatch } from "./matches.ts";
import {
  type Binding,
  editsFor,
  IN_MESH,
  type IstioDefaults,
  onRoute,
  type RouteTable,
  type Rule,
  type Translation,
  underIstio,
} from "./route.ts";
import { type HeaderEdit, secondsOf } from "./router.ts";
import { underEnvoyGateway } from "./traffic-policies.ts";
import { isPlaceholder, type Unknown, unknownIn } from "./unknown.ts";
import { fromGatewayApi, ISTIO_DEFAULT } from "./written-policies.ts";

export function isGatewayApiRoute({ kind }: Manifest): boolean {
  return kind === "HTTPRoute" || kind === "GRPCRoute";
}

export function isServiceReference(parent: Field): boolean {
  return /^Service(Entry)?$/.test(parent.get("kind").text() ?? "");
}

export function gatewayApiTables(manifests: Manifest[], gateways: Gateways): RouteTable[] {
  const entries = manifests.filter(({ kind }) => kind === "ServiceEntry");
  return manifests.filter(isGatewayApiRoute).flatMap((route) =>
    route.root
      .get("spec", "parentRefs")
      .items()
      .flatMap((reference) =>
        isServiceReference(reference)
          ? [meshTable(route, reference, entries)]
          : gatewayTables(route, gateways.parentNamed(reference, route), gateways),
      ),
  );
}

function hostOf(reference: Field, from: Manifest): string {
  const name = reference.get("name").text() ?? "";
  return completeHost(name, reference.get("namespace").text() ?? from.namespace);
}

function meshTable(route: Manifest, reference: Field, entries: Manifest[]): RouteTable {
  const namespace = reference.get("namespace").text() ?? route.namespace;
  const entry = entries.find(
    (one) => one.name === reference.get("name").text() && mayShareNamespace(one, { namespace }),
  );
  const isEntry = reference.get("kind").text() === "ServiceEntry";
  const port = reference.get("port").number();
  return {
    manifest: route,
    hosts: isEntry && entry ? entry.root.get("spec", "hosts").texts() : [hostOf(reference, route)],
    binding: IN_MESH,
    port,
    rules: rulesOf(route, (rule) => istioTranslation(route, rule)).map((rule) => ({
      ...rule,
      matches: rule.matches.map((match) => ({ ...match, port })),
    })),
  };
}

function gatewayTables(route: Manifest, parent: Parent, gateways: Gateways): RouteTable[] {
  const { name, namespace, manifest } = parent.gateway;
  const key = namespace === undefined ? name : `${namespace}/${name}`;
  const binding: Binding = { key, written: key, name, namespace, manifest };
  const hostnames = route.root.get("spec", "hostnames").texts();
  const table = { manifest: route, hosts: hostnames.length > 0 ? hostnames : ["*"], binding };
  const controller = gateways.controllerOf(parent.gateway, route);
  const listeners = listenersOf(route, parent, table.hosts);
  const ofIstio = (): Rule[] => rulesOf(route, (rule) => istioTranslation(route, rule));
  const because = (cause: Unknown["cause"], reason: string): Unknown =>
    unknownIn(route, cause, parent.reference, reason);
  const untold = (unknown: Unknown): RouteTable[] => [
    { ...table, rules: ofIstio().map((rule) => ({ ...rule, unknown })) },
  ];
  const refused = (reason: string): RouteTable[] => [
    { ...table, rules: ofIstio(), refused: because("conflict", reason) },
  ];
  if (parent.listenerSet && !parent.listenerSet.manifest)
    return untold(because("missing", "its ListenerSet is not among the inputs"));
  if (controller === "other") {
    const className = manifest && classOf(manifest);
    return untold(
      because("operator", `the class ${className} is not known to be Istio's or Envoy Gateway's`),
    );
  }
  if (listeners.length === 0) return refused("no listener of its parent admits it");
  if (isRefusedBy(parent, route)) return refused("its status says that its parent did not accept it");
  return listeners.map((listener) => ({
    ...table,
    listener: `${parent.listenerSet?.name} ${listener}`,
    isOfEnvoyGateway: controller === "Envoy Gateway",
    rules:
      controller === "Istio"
        ? ofIstio()
        : rulesOf(route, (rule) => underEnvoyGateway({ route, rule, parent, listener }, gateways)),
  }));
}

function isRefusedBy({ reference }: Parent, route: Manifest): boolean {
  const statuses = route.root.get("status", "parents").items();
  const own = statuses.filter((one) => one.get("parentRef", "name").text() === reference.get("name").text());
  return own.length > 0 && own.every((status) => refusalOf(status));
}

/** The names of the listeners that the route attaches to. One that names none attaches to each that admits it. */
function listenersOf(route: Manifest, parent: Parent, hosts: string[]): (string | undefined)[] {
  const { reference, gateway, listenerSet = gateway } = parent;
  const [section, port] = [reference.get("sectionName").text(), reference.get("port").text()];
  const listeners = listenerSet.manifest?.root.get("spec", "listeners").items() ?? [];
  if (listeners.length === 0) return [section];
  const admits = (listener: Field): boolean => {
    const hostname = listener.get("hostname").text() ?? "*";
    const from = listener.get("allowedRoutes", "namespaces", "from").text() ?? "Same";
    return (
      listener.get("name").text() === (section ?? listener.get("name").text()) &&
      listener.get("port").text() === (port ?? listener.get("port").text()) &&
      !/^(TCP|TLS|UDP)$/.test(listener.get("protocol").text() ?? "") &&
      (from !== "Same" || mayShareNamespace(route, listenerSet)) &&
      hosts.some(
        (host) =>
          isPlaceholder(host + hostname) || hostMatches(hostname, host) || hostMatches(host, hostname),
      )
    );
  };
  return listeners.filter(admits).map((listener) => listener.get("name").text());
}

function istioTranslation(route: Manifest, rule: Field): Translation {
  const field = rule.get("retry");
  const timeouts = rule.get("timeouts");
  // Without a `retry`, Istio takes the timeout of one attempt for that of the route.
  const ofAttempt = field.present ? undefined : secondsOf(timeouts.get("backendRequest"));
  const timeout = ofAttempt || (secondsOf(timeouts.get("request")) ?? 0);
  return {
    policy: (edits, defaults) =>
      onRoute(
        field.present
          ? { written: fromGatewayApi(rule, ISTIO_DEFAULT), from: "route", field }
          : underIstio(undefined, defaults),
        { what: describeManifest(route), timeout, edits },
      ),
  };
}

function rulesOf(manifest: Manifest, translate: (rule: Field) => Translation): Rule[] {
  return manifest.root
    .get("spec", "rules")
    .items()
    .map((rule, index) => {
      const translation = translate(rule);
      const backends = rule
        .get("backendRefs")
        .items()
        .filter((backend) => backend.get("weight").number() !== 0);
      const matches = rule.get("matches").items().map(matchOf);
      return {
        manifest,
        name: rule.get("name").text() ?? `rules[${index}]`,
        field: rule,
        matches: matches.length > 0 ? matches : [EVERY_REQUEST],
        limitedBy: translation.limitedBy,
        destinations: backends.map((backend) => {
          const edits = editsFor(editsIn(rule), editsIn(backend), backends.length === 1);
          return {
            host: hostOf(backend, manifest),
            policy: (defaults: IstioDefaults) => translation.policy(edits, defaults),
          };
        }),
      };
    });
}

function editsIn(owner: Field): HeaderEdit[] {
  const filters = owner.get("filters").items();
  return filters.flatMap((filter) => {
    const listed = (key: string, action: HeaderEdit["action"]): HeaderEdit[] =>
      filter
        .get("requestHeaderModifier", key)
        .items()
        .map((item) => ({ action, name: item.get("name").or(item).text() ?? "", value: item.get("value") }));
    return [...listed("remove", "remove"), ...listed("set", "set"), ...listed("add", "append")];
  });
}

const PATH_KINDS = new Map<string | undefined, PathMatch["kind"]>([
  ["Exact", "exact"],
  ["RegularExpression", "regex"],
]);

function matchOf(match: Field): Match {
  const kind = PATH_KINDS.get(match.get("path", "type").text()) ?? "segments";
  const value = match.get("path", "value").text() ?? "/";
  const others = match.entries().filter(([key, field]) => key !== "path" && field.present);
  return {
    path: { kind, value: kind === "segments" ? value.replace(/(?<=.)\/$/, "") : value },
    conditions: new Map(others.map(([key, field]) => [key, field.value])),
  };
}
