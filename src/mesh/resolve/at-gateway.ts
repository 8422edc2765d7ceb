/** Which gateway a caller is, and which of its routes lead to the callee. */
import { groupBy } from "../../io/collections.ts";
import type { Call } from "../call.ts";
import { classOf } from "../gateways.ts";
import { hostMatches, mayShareNamespace } from "../hosts.ts";
import { GATEWAY_NAME_LABEL } from "../istio.ts";
import { formatLabels, type Labels } from "../labels.ts";
import { covers } from "../matches.ts";
import { type Passage, policiesOf } from "./passage.ts";
import { type Entry, entriesOf, isShadowed } from "./precedence.ts";
import { type Binding, IN_MESH, isOfGatewayApi, NOT_ROUTED, type RouteTable, type Rule } from "../route.ts";
import type { Unknown } from "../unknown.ts";
import type { Viewpoint } from "./viewpoint.ts";

/** Envoy Gateway has a cluster for each rule: `httproute/NAMESPACE/NAME/rule/INDEX`. */
const RULE_CLUSTER = /^(?:http|grpc)route\/([^/]+)\/([^/]+)\/rule\/(\d+)/;

function tablesLeadingTo({ host, callee = host, cluster }: Call, { inventory }: Viewpoint): RouteTable[] {
  const [, namespace, name] = RULE_CLUSTER.exec(cluster ?? "") ?? [];
  const tables =
    name === undefined
      ? [host, callee].flatMap((one) => inventory.leadingTo.matching(one))
      : inventory.tables.filter(
          ({ manifest }) => manifest.name === name && mayShareNamespace(manifest, { namespace }),
        );
  return [...new Set(tables)].filter(({ binding }) => binding !== IN_MESH);
}

/** Istio calls a Gateway's pods NAME-CLASS, and Envoy Gateway calls its spans NAME. */
function isNamedAfter(
  { name, namespace, manifest }: Pick<Binding, "name" | "namespace" | "manifest">,
  view: Viewpoint,
): boolean {
  const own = [name, `${name}-${(manifest && classOf(manifest)) ?? "istio"}`];
  const isLabelled = view.workload?.labels.get(GATEWAY_NAME_LABEL) === name;
  return (
    (isLabelled || view.names.some((one) => own.includes(one.name))) && mayShareNamespace({ namespace }, view)
  );
}

export function isGateway(call: Call, view: Viewpoint): boolean {
  const { proxy, name } = call.caller;
  if (proxy !== undefined) return proxy === "gateway";
  if (view.workload?.proxy === "gateway") return true;
  // Without a proxy's own word, a name will do, if a gateway's route also leads to the callee.
  const tables = tablesLeadingTo(call, view);
  const isNamed = (table: RouteTable): boolean => isOfGatewayApi(table) && isNamedAfter(table.binding, view);
  return tables.length > 0 && (/gateway|ingress/i.test(name) || (!view.workload && tables.some(isNamed)));
}

function selectorOf({ manifest }: Binding): Labels | undefined {
  const selector = manifest?.root.get("spec", "selector");
  return selector?.present ? selector.textMap() : undefined;
}

/** Whether the caller's pods serve the table. Undefined if the inputs do not tell. */
function serves(table: RouteTable, view: Viewpoint): boolean | undefined {
  const { binding } = table;
  if (isOfGatewayApi(table)) {
    if (isNamedAfter(binding, view)) return true;
    const isAnother = view.inventory.gateways.all.some((manifest) =>
      isNamedAfter({ ...manifest, manifest }, view),
    );
    return isAnother ? false : undefined;
  }
  const selector = selectorOf(binding);
  const answers = [...(selector ?? [])].map(([key, value]) => view.knowsLabel(key, value));
  return answers.includes(false) ? false : selector && !answers.includes(undefined) ? true : undefined;
}

/** Those that are known to be the caller's, or else the ones of any one gateway that it may be. */
function servedTables(tables: RouteTable[], view: Viewpoint): RouteTable[] {
  const certain = tables.filter((table) => serves(table, view));
  if (certain.length > 0) return certain;
  const possible = groupBy(
    tables.filter((table) => serves(table, view) === undefined),
    ({ binding }) => formatLabels(selectorOf(binding) ?? new Map([["gateway", binding.key]])),
  );
  const reason = "several gateways lead to the callee, and the inputs do not show which of them it is";
  const what = view.names[0]?.name ?? "";
  return possible.size > 0 ? view.choose([...possible.values()], { cause: "missing", what, reason }) : [];
}

export function atGateway(call: Call, view: Viewpoint): Passage {
  const { host, callee = host, cluster } = call;
  const leading = tablesLeadingTo(call, view);
  view.settleNamespace(leading.filter((table) => !isOfGatewayApi(table)));
  const isServed = (table: RouteTable): boolean =>
    !table.refused && (table.isOfEnvoyGateway || view.sees(table));
  const tables = servedTables(leading.filter(isServed), view);

  const index = RULE_CLUSTER.exec(cluster ?? "")?.[3];
  const leads = ({ table, rule }: Entry): boolean =>
    index === undefined
      ? rule.destinations.some((one) => [host, callee].some((name) => hostMatches(one.host, name))) ||
        (rule.unknown !== undefined && rule.destinations.length === 0)
      : rule === table.rules[Number(index)];
  const live = tables.flatMap((table) => {
    const own = table.rules.flatMap(({ matches }) => matches);
    const overlaps = ({ matches }: Rule): boolean =>
      matches.some((one) => own.some((match) => covers(one, match)));
    const beside = (view.inventory.atGateways.get(table.binding.key) ?? []).filter(
      (other) => other.listener === table.listener && other.rules.some(overlaps) && isServed(other),
    );
    return table.hosts.flatMap((name) => {
      const entries = beside
        .filter(({ hosts }) => hosts.includes(name))
        .flatMap((one) => entriesOf(one, view));
      return entries.filter(
        (entry) => entry.table === table && leads(entry) && !isShadowed(entry, entries, view),
      );
    });
  });
  const [first] = live;
  if (!first) {
    const reason = "none of its routes to the callee is among the inputs";
    const missing: Unknown = { cause: "missing", what: `The gateway ${call.caller.name}`, reason };
    const unknown = leading.find(({ refused }) => refused)?.refused ?? missing;
    return { proxy: "gateway", policies: [{ ...NOT_ROUTED, from: "route", unknown }] };
  }
  const rules = live.map(({ rule }) => rule);
  return {
    proxy: first.table.isOfEnvoyGateway ? "Envoy Gateway" : "gateway",
    gateway: first.table.binding,
    policies: policiesOf(rules, call, view),
    limitedBy: rules.flatMap(({ limitedBy = [] }) => limitedBy),
  };
}
