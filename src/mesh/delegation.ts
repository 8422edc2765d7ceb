/** How Istio joins the matches of a delegate's route with those of the route that names it. */
import { isRecord } from "../io/field.ts";
import { IGNORES_CASE, type Match, type PathMatch } from "./matches.ts";

/** Undefined if one of the delegate's matches lies within none of the root's. Istio then drops the route. */
export function mergeMatches(ofRoot: Match[], ofDelegate: Match[]): Match[] | undefined {
  if (ofRoot.length === 0 || ofDelegate.length === 0) return [...ofRoot, ...ofDelegate];
  const merged = ofDelegate.map((leaf) =>
    ofRoot.filter((root) => liesWithin(root, leaf)).map((root) => merge(root, leaf)),
  );
  return merged.every((matches) => matches.length > 0) ? merged.flat() : undefined;
}

function merge(root: Match, leaf: Match): Match {
  return {
    path: leaf.path ?? root.path,
    conditions: new Map([...root.conditions, ...leaf.conditions]),
    port: leaf.port ?? root.port,
    sourceNamespace: leaf.sourceNamespace,
    sourceLabels: new Map([...(root.sourceLabels ?? []), ...(leaf.sourceLabels ?? [])]),
    gateways: leaf.gateways ?? root.gateways,
  };
}

function liesWithin(root: Match, leaf: Match): boolean {
  return (
    narrows(root.path, leaf.path) &&
    root.conditions.has(IGNORES_CASE) === leaf.conditions.has(IGNORES_CASE) &&
    [...leaf.conditions].every(([key, value]) =>
      narrows(textMatch(root.conditions.get(key)), textMatch(value)),
    ) &&
    (root.port === undefined || root.port === (leaf.port ?? root.port)) &&
    (root.sourceNamespace === undefined || root.sourceNamespace === leaf.sourceNamespace) &&
    [...(leaf.sourceLabels ?? [])].every(
      ([key, value]) => (root.sourceLabels?.get(key) ?? value) === value,
    ) &&
    (leaf.gateways ?? []).every((gateway) => root.gateways?.includes(gateway) ?? true)
  );
}

/** Istio's StringMatch. */
function textMatch(written: unknown): PathMatch | undefined {
  const [kind, value] = (isRecord(written) && Object.entries(written)[0]) || [];
  return kind === "prefix" || kind === "exact" || kind === "regex"
    ? { kind, value: String(value) }
    : undefined;
}

function narrows(root: PathMatch | undefined, leaf: PathMatch | undefined): boolean {
  if (!root || !leaf) return true;
  if (root.kind === "prefix") return leaf.kind !== "regex" && leaf.value.startsWith(root.value);
  return root.kind === "exact" && leaf.kind === "exact" && leaf.value === root.value;
}
