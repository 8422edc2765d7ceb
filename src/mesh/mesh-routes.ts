/** Every route of the manifests with its retry policy, whoever the caller. The resolver reads the same tables. */
import { distinct, groupBy } from "../io/collections.ts";
import { type ControlPlane, meshSetting, VERSION_NOT_SHOWN } from "./control-planes.ts";
import { type Gap, gapsIn, type Site } from "./gaps.ts";
import { exportsOf, type Inventory } from "./inventory.ts";
import type { Manifest } from "./manifests.ts";
import { holdsEverywhere, reachable } from "./matches.ts";
import {
  defaultPolicy,
  type EffectivePolicy,
  IN_MESH,
  isOfGatewayApi,
  type IstioDefaults,
  type RouteTable,
  type Rule,
} from "./route.ts";
import { keyOf, type Unknown } from "./unknown.ts";

export interface ListedPolicy extends EffectivePolicy {
  /** The revisions of Istio under which it holds. Absent when it holds under all. */
  revisions?: string[];
  /** What may make it another. */
  doubts: Unknown[];
}

/** A route of a VirtualService, an HTTPRoute or a GRPCRoute. */
export interface MeshRoute extends ListedPolicy {
  manifest: Manifest;
  name: string;
  /** The services that it sends to. */
  destinations: string[];
  /** Whether it applies in sidecars. */
  sidecars: boolean;
  gateways: string[];
  /** The namespaces whose proxies see it. Absent when all do. */
  exportedTo?: string[];
}

export interface MeshRoutes {
  /** One whose policy differs by revision, gateway or destination is repeated. */
  routes: MeshRoute[];
  /** The policy of calls that no route takes: one, or several where revisions of Istio differ. */
  fallbacks: ListedPolicy[];
  /** The routes whose policy cannot be told, and whatever may change that of others. */
  unknown: Unknown[];
  /** The routes that an earlier one leaves no request. */
  unreached: Rule[];
}

interface Use {
  table: RouteTable;
  rule: Rule;
  host: string;
  listed: ListedPolicy;
}

export function meshRoutes(inventory: Inventory): MeshRoutes {
  const { tables, controlPlanes } = inventory;
  const gaps = gapsIn(inventory);
  const served = tables
    .filter(({ refused }) => !refused)
    .map((table) => ({ table, rules: reachedIn(table) }));
  const uses = served.flatMap(({ table, rules }) =>
    rules
      .filter(({ unknown }) => !unknown)
      .flatMap((rule) =>
        rule.destinations.flatMap(({ host, policy }) =>
          underEachPlane(policy, controlPlanes, gapsAt(siteOf(table, host), gaps)).map((listed): Use => ({
            table,
            rule,
            host,
            listed,
          })),
        ),
      ),
  );
  const fallbacks = underEachPlane(defaultPolicy, controlPlanes, gapsAt({ proxy: "sidecar" }, gaps));
  const reached = new Set(served.flatMap(({ rules }) => rules.map(({ field }) => field.value)));
  const unknown = [
    ...tables.flatMap(({ refused }) => refused ?? []),
    ...served.flatMap(({ rules }) => rules.flatMap((rule) => rule.unknown ?? [])),
    ...[...uses.map(({ listed }) => listed), ...fallbacks].flatMap((listed) => listed.unknown ?? []),
    ...gaps.map((gap) => gap.unknown),
  ];
  return {
    routes: [
      ...groupBy(
        uses.filter(({ listed }) => !listed.unknown),
        ({ rule }) => rule.field.value,
      ).values(),
    ]
      .flatMap((ofRule) => [
        ...groupBy(ofRule, ({ table, listed }) =>
          JSON.stringify([inventory.positionOf(table.manifest), ...essenceOf(listed), listed.revisions]),
        ).values(),
      ])
      .map((group) => routeOf(group, controlPlanes)),
    fallbacks: fallbacks.filter((listed) => !listed.unknown),
    unknown: distinct(unknown, keyOf),
    unreached: distinct(
      served
        .flatMap(({ table }) => table.rules)
        .filter(({ field, destinations }) => destinations.length > 0 && !reached.has(field.value)),
      ({ field }) => field.value,
    ),
  };
}

/** The Gateway API orders its rules by how specific they are, so only a VirtualService's hide each other. */
function reachedIn(table: RouteTable): Rule[] {
  if (isOfGatewayApi(table)) return table.rules;
  const bound = table.rules.map((rule) => ({
    ...rule,
    matches: rule.matches
      .filter(({ gateways }) => gateways?.includes(table.binding.key) ?? true)
      .map((match) =>
        match.gateways ? { path: match.path, port: match.port, conditions: match.conditions } : match,
      ),
  }));
  const told = reachable(
    bound.filter(({ unknown }) => !unknown),
    ({ matches }) => matches,
    holdsEverywhere,
  );
  return [...told, ...bound.filter(({ unknown }) => unknown)];
}

function siteOf({ binding, isOfEnvoyGateway }: RouteTable, host: string): Site {
  if (binding === IN_MESH) return { proxy: "sidecar", host };
  return { proxy: isOfEnvoyGateway ? "Envoy Gateway" : "gateway", gateway: binding, host };
}

function gapsAt(site: Site, gaps: Gap[]): Unknown[] {
  return gaps.filter(({ reaches }) => reaches(site)).map(({ unknown }) => unknown);
}

function essenceOf({ policy, from, attached }: EffectivePolicy): unknown[] {
  return [policy, from, attached];
}

/** One policy, or one for each group of revisions that agree. Without a version, that of a recent Istio. */
function underEachPlane(
  policyUnder: (defaults: IstioDefaults) => EffectivePolicy,
  planes: ControlPlane[],
  gaps: Unknown[],
): ListedPolicy[] {
  const all = planes.map((plane) => {
    const defaults = {
      meshDefault: meshSetting(plane, "defaultHttpRetryPolicy"),
      retries503: plane.retries503,
    };
    const effective = policyUnder(defaults);
    const ofOld = plane.version ? effective : policyUnder({ ...defaults, retries503: true });
    const isOpen = ofOld.policy.retryOn.length !== effective.policy.retryOn.length;
    return { plane, listed: { ...effective, doubts: [...gaps, ...(isOpen ? [VERSION_NOT_SHOWN] : [])] } };
  });
  const groups = [...groupBy(all, ({ listed }) => JSON.stringify(essenceOf(listed))).values()];
  return groups.map((group) => ({
    ...group[0].listed,
    ...(groups.length > 1 && { revisions: [...new Set(group.map(({ plane }) => plane.revision))] }),
  }));
}

function routeOf(uses: [Use, ...Use[]], [plane]: ControlPlane[]): MeshRoute {
  const [{ table, rule, listed }] = uses;
  const bindings = uses.map((use) => use.table.binding);
  const exportedTo = plane && !table.isOfEnvoyGateway ? exportsOf(table.manifest, plane) : undefined;
  return {
    ...listed,
    doubts: distinct(
      uses.flatMap((use) => use.listed.doubts),
      keyOf,
    ),
    manifest: rule.manifest,
    name: rule.name,
    destinations: [...new Set(uses.map(({ host }) => host))],
    sidecars: bindings.includes(IN_MESH),
    gateways: [...new Set(bindings.filter((binding) => binding !== IN_MESH).map(({ written }) => written))],
    ...(exportedTo && { exportedTo }),
  };
}
