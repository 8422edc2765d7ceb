/** The routes that Istio gives a sidecar for a host. */
import type { Call } from "../call.ts";
import { meshSetting } from "../control-planes.ts";
import { hostMatches, indexOfHost, mayShareNamespace, serviceNamed } from "../hosts.ts";
import { isExported, namespacesIn } from "../inventory.ts";
import type { Manifest } from "../manifests.ts";
import { type Passage, policiesOf } from "./passage.ts";
import { areMerged, entriesOf, firstOf, isShadowed } from "./precedence.ts";
import {
  defaultPolicy,
  type EffectivePolicy,
  IN_MESH,
  isOfGatewayApi,
  NOT_ROUTED,
  type RouteTable,
  type Rule,
} from "../route.ts";
import { type Scope, scopeOf } from "./sidecar-scope.ts";
import { type Unknown, unknownIn } from "../unknown.ts";
import type { Viewpoint } from "./viewpoint.ts";

export function inSidecar(call: Call, view: Viewpoint): Passage {
  const { inventory } = view;
  const own = inventory.forHost.matching(call.host);
  const others = inventory.leadingTo
    .matching(call.host)
    .filter((one) => one.binding === IN_MESH && !own.includes(one));
  view.settleNamespace(
    [...own, ...others],
    [...inventory.sidecars.keys(), ...(exportsOfService(call.host, view) ?? [])],
  );
  const scope = scopeOf(view, call.port);

  // The callee may have been reached under another name, whose routes send to it.
  const detours = others.flatMap((table) => {
    const rules = table.hosts.flatMap((host) => rulesFor(host, call.port, scope, view) ?? []);
    const leading = rules.filter(({ destinations }) =>
      destinations.some(({ host }) => hostMatches(host, call.host)),
    );
    return leading.length > 0 ? [{ table, policies: policiesOf(leading, call, view) }] : [];
  });
  // Nobody addresses `cart-v2` or `cart-primary`, which stand behind `cart`.
  const isFront = (host: string): boolean => indexOfHost(call.host).startsWith(`${indexOfHost(host)}-`);
  const front = own.length === 0 ? detours.find(({ table }) => table.hosts.some(isFront)) : undefined;
  const reason = "it sends to the callee under another host, and the inputs do not show which host is called";
  const isTaken = ({ table: { manifest } }: { table: RouteTable }): boolean =>
    view.choose([false, true], unknownIn(manifest, "missing", manifest.root, reason));
  return {
    proxy: "sidecar",
    policies: (front ?? detours.find(isTaken))?.policies ?? direct(call, scope, view),
  };
}

function direct(call: Call, scope: Scope, view: Viewpoint): EffectivePolicy[] {
  const { host, port } = call;
  const rules = rulesFor(host, port, scope, view);
  const entry = view.inventory.serviceAt(host);
  if (entry && isOpaque(entry, port)) return [NOT_ROUTED];
  const isSeen =
    scope.imports(host, entry?.namespace ?? serviceNamed(host)?.namespace) &&
    isExported(exportsOfService(host, view), view.namespace);
  const doubt = (reason: string): Unknown => ({ cause: "missing", what: host, reason });
  if (rules) {
    // Istio builds routes for a host that it does not know only on port 80.
    const reason = "the caller sees routes for it, but not the service itself";
    return isSeen || view.choose([true, false], doubt(reason)) ? policiesOf(rules, call, view) : [NOT_ROUTED];
  }
  const reason = "it lies outside the cluster, and no ServiceEntry for it is among the inputs";
  const isKnown = isSeen && (entry || serviceNamed(host) || view.choose([true, false], doubt(reason)));
  return [isKnown ? defaultPolicy(view.defaults) : NOT_ROUTED];
}

/** A sidecar takes one object's routes for a host, and ignores the rest. Undefined if it takes none. */
function rulesFor(host: string, port: number | undefined, scope: Scope, view: Viewpoint): Rule[] | undefined {
  const namespace = serviceNamed(host)?.namespace;
  const visible = view.inventory.forHost
    .matching(host)
    .filter(
      (table) => view.sees(table) && table.hosts.some((one) => scope.imports(one, table.manifest.namespace)),
    );
  const closeness = ({ hosts }: RouteTable): number =>
    Math.max(
      ...hosts
        .filter((one) => hostMatches(one, host))
        .map((one) => (one.startsWith("*") ? one.length : Infinity)),
    );
  const closest = Math.max(...visible.map(closeness));
  const rivals = visible.filter((table) => closeness(table) === closest);
  // An HTTPRoute outside its Service's namespace is for the callers in its own.
  const applies = (table: RouteTable): boolean =>
    (!isOfGatewayApi(table) || [{ namespace }, view].some((one) => mayShareNamespace(table.manifest, one))) &&
    entriesOf(table, view, port).length > 0;
  const candidates = (closest === Infinity ? rivals : [firstOf(rivals, view) ?? []].flat()).filter(applies);
  const first = firstAtOnePlace(candidates, host, view);
  if (!first) return undefined;
  const entries = candidates
    .filter((table) => areMerged(table, first))
    .flatMap((table) => entriesOf(table, view, port));
  return entries.filter((entry) => !isShadowed(entry, entries, view)).map(({ rule }) => rule);
}

/** A bare name may stand for the services of several namespaces, whose routes do not compete. */
function firstAtOnePlace(tables: RouteTable[], host: string, view: Viewpoint): RouteTable | undefined {
  const placeOf = ({ hosts, port }: RouteTable): string =>
    `${serviceNamed(hosts.find((one) => hostMatches(one, host)) ?? "")?.namespace} ${port}`;
  const isOpen =
    serviceNamed(host)?.namespace === undefined || tables.every(({ port }) => port !== undefined);
  const places = [...new Set(tables.map(placeOf))];
  if (!isOpen || places.length < 2) return firstOf(tables, view);
  const reason = "its routes differ by namespace or by port, and the inputs do not show the call's";
  const place = view.choose(places, { cause: "missing", what: host, reason });
  return firstOf(
    tables.filter((table) => placeOf(table) === place),
    view,
  );
}

function exportsOfService(host: string, { inventory, plane }: Viewpoint): string[] | undefined {
  const service = inventory.serviceAt(host);
  const annotated = service?.root
    .get("metadata", "annotations", "networking.istio.io/exportTo")
    .text()
    ?.split(",");
  const own = annotated?.map((one) => one.trim()) ?? service?.root.get("spec", "exportTo").texts() ?? [];
  const listed = own.length > 0 ? own : (meshSetting(plane, "defaultServiceExportTo")?.texts() ?? []);
  return namespacesIn(listed, service ?? serviceNamed(host) ?? {});
}

/** Whether a Service or a ServiceEntry declares the port, or without one all its ports, to be no HTTP. */
function isOpaque({ kind, root }: Manifest, port: number | undefined): boolean {
  const protocols = root
    .get("spec", "ports")
    .items()
    .filter((one) => port === undefined || port === one.get("port").or(one.get("number")).number())
    .map(
      (one) =>
        (kind === "Service" ? one.get("appProtocol").or(one.get("name")) : one.get("protocol")).text() ?? "",
    );
  return (
    protocols.length > 0 && protocols.every((one) => /^(tcp|tls|https|mongo|mysql|redis)(-|$)/i.test(one))
  );
}
