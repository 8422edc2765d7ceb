/** Which rules are left to take a call, where several objects give routes to one host. */
import { exportsOf } from "../inventory.ts";
import { covers, type Match, takesEveryRequest } from "../matches.ts";
import { IN_MESH, isOfGatewayApi, type RouteTable, type Rule } from "../route.ts";
import type { Viewpoint } from "./viewpoint.ts";

/** One match of a rule, which is one route to Envoy. */
export interface Entry {
  table: RouteTable;
  rule: Rule;
  match: Match;
  position: number;
}

/** The table's entries that this proxy has. Without a port, those of every port. */
export function entriesOf(table: RouteTable, view: Viewpoint, port?: number): Entry[] {
  return table.rules
    .flatMap((rule) => rule.matches.map((match) => ({ table, rule, match })))
    .filter(
      ({ match }) => (port === undefined || port === (match.port ?? port)) && view.isSourceOf(match, table),
    )
    .map((entry, position) => ({
      ...entry,
      match: port === undefined ? entry.match : { ...entry.match, port: undefined },
      position,
    }));
}

/** Routes of the Gateway API for one host are merged, and ordered by how specific they are. */
export function areMerged(one: RouteTable, other: RouteTable): boolean {
  if (one === other) return true;
  const isAlike = isOfGatewayApi(one) && one.manifest.kind === other.manifest.kind;
  const isBeside = one.manifest.namespace === other.manifest.namespace && one.port === other.port;
  return isAlike && (one.binding !== IN_MESH || isBeside);
}

/** Istio puts first what is private to the proxy's namespace, then what is exported to it by name, then the rest. */
function rankOf(table: RouteTable, view: Viewpoint, isSidecar: boolean): number {
  const isLocal = table.manifest.namespace === view.namespace;
  const visibility = exportsOf(table.manifest, view.plane) ? (isLocal ? 0 : 2) : 4;
  // Gateways and waypoints prefer their namespace's HTTPRoutes only among what is public.
  return visibility + (isLocal && isOfGatewayApi(table) && (isSidecar || visibility === 4) ? 0 : 1);
}

function comesBefore(one: RouteTable, other: RouteTable, view: Viewpoint, isSidecar = false): boolean {
  const difference = rankOf(one, view, isSidecar) - rankOf(other, view, isSidecar);
  return difference === 0 ? view.isOlder(one.manifest, other.manifest) : difference < 0;
}

/** The one that a sidecar takes. */
export function firstOf(tables: RouteTable[], view: Viewpoint): RouteTable | undefined {
  const [head, ...rest] = tables;
  return head && rest.reduce((first, next) => (comesBefore(next, first, view, true) ? next : first), head);
}

/** The Gateway API leaves the place of a regular expression to the controller. */
function rankOfPath({ table, match }: Entry): number {
  const order = table.isOfEnvoyGateway ? ["exact", "regex", "segments"] : ["exact", "segments", "regex"];
  return order.indexOf(match.path?.kind ?? "segments");
}

/** Whether another of the entries that are served together takes all the requests of this one first. */
export function isShadowed(entry: Entry, all: Entry[], view: Viewpoint): boolean {
  const leader = ({ table }: Entry): RouteTable =>
    firstOf(
      [...new Set(all.map((one) => one.table))].filter((one) => areMerged(one, table)),
      view,
    ) ?? table;
  const precedes = (other: Entry): boolean => {
    if (!areMerged(other.table, entry.table)) {
      // A gateway moves the catch-all routes of all its objects to the end.
      const isMoved = entry.table.binding !== IN_MESH && takesEveryRequest(other.match);
      return (!isMoved || takesEveryRequest(entry.match)) && comesBefore(leader(other), leader(entry), view);
    }
    if (isOfGatewayApi(entry.table)) {
      const difference = rankOfPath(other) - rankOfPath(entry);
      if (difference !== 0) return difference < 0;
      // Of two of one kind, the more specific goes first.
      if (!covers(entry.match, other.match)) return false;
    }
    return other.table.manifest === entry.table.manifest
      ? other.position < entry.position
      : view.isOlder(other.table.manifest, entry.table.manifest);
  };
  const isTold = ({ rule }: Entry): boolean => !rule.unknown;
  return all.some(
    (other) => other !== entry && isTold(other) && covers(other.match, entry.match) && precedes(other),
  );
}
