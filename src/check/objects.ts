/** Sorts Kubernetes objects into those that have rules, those that have none, and those that are misspelt. */
import { distance } from "fastest-levenshtein";
import { embeddedDocument } from "../io/documents.ts";
import type { Field } from "../io/field.ts";
import { istiodReleaseOf } from "../mesh/charts.ts";
import { isKnownKind, KINDS, KINDS_BY_GROUP } from "../mesh/kinds.ts";
import { describeManifest, type Manifest } from "../mesh/manifests.ts";
import { groupBy } from "../io/collections.ts";
import { type Finding, finding } from "./finding.ts";
import { passOver, type Report } from "./report.ts";

const KUSTOMIZED = 'what it adds or patches shows only in the output of "kubectl kustomize"';
/** They bear on what one caller gets for one host, which `assess` asks, and on no route or rule. */
const ONLY_FOR_CALLS = ["Service", "ServiceEntry", "Sidecar"];
const MOST_TYPOS = 2;
/** Real kinds of the Gateway API that are as near to one of ours as a slip of the hand. */
const NEIGHBOURS = ["TCPRoute", "TLSRoute", "UDPRoute", "XGateway"];

export function hasRules(manifest: Manifest): boolean {
  if (istiodReleaseOf(manifest)) return true;
  if (manifest.kind !== "ConfigMap") return isKnownKind(manifest) && !ONLY_FOR_CALLS.includes(manifest.kind);
  const data = manifest.root.get("data");
  return data.get("mesh").present || data.get("custom_bootstrap.json").present;
}

/** The bootstraps with the filter in them that a ConfigMap holds for a plain Envoy. Other Envoys are not ours. */
export function bootstrapsIn({ kind, root }: Manifest): Field[] {
  const texts =
    kind === "ConfigMap"
      ? root
          .get("data")
          .entries()
          .map(([, field]) => field)
      : [];
  return texts
    .filter(
      (field) =>
        /^\s*"?static_resources"?:/m.test(field.text() ?? "") && /buckstop/i.test(field.text() ?? ""),
    )
    .map(embeddedDocument);
}

export function takeStock(manifests: Manifest[]): Partial<Report> {
  const sorted = groupBy(manifests.filter(hasRules), ({ root, kind }) =>
    JSON.stringify([root.place.source, kind]),
  );
  const others = manifests.filter((manifest) => !hasRules(manifest) && bootstrapsIn(manifest).length === 0);
  return {
    read: [...sorted.values()].map((group) => ({
      source: group[0].root.place.source,
      kind: group[0].kind,
      count: group.length,
    })),
    passedOver: others.map(({ kind, group, root }) =>
      passOver(
        KINDS.includes(kind) && !isKnownKind({ kind, group }) ? `${kind}.${group}` : kind,
        root,
        kind === "Kustomization" ? KUSTOMIZED : "no rule reads them",
      ),
    ),
    findings: others.flatMap(checkSpelling),
  };
}

function checkSpelling(manifest: Manifest): Finding[] {
  const { kind, group, root } = manifest;
  if (isKnownKind(manifest) || NEIGHBOURS.includes(kind)) return [];
  const isNear = (one: string, other: string, typos = MOST_TYPOS): boolean =>
    distance(one.toLowerCase(), other.toLowerCase()) <= typos;
  const ofGroup = KINDS_BY_GROUP.get(group) ?? [];
  // Short names are near everything, so only their case counts as a slip.
  const meant = (group === "" ? KINDS : ofGroup).find((one) =>
    isNear(kind, one, one.length > 5 ? MOST_TYPOS : 0),
  );
  const [meantGroup] =
    [...KINDS_BY_GROUP].find(
      ([one, kinds]) =>
        kinds.includes(kind) && one.includes(".") && (isNear(group, one) || isSameVendor(group, one)),
    ) ?? [];
  const why = "The cluster refuses it, and it was not checked.";
  if (meant) {
    const message = `${describeManifest(manifest)}: there is no kind ${kind}. ${why}`;
    return [finding("warning", "unknown-kind", root.get("kind"), message, `Write ${meant}.`)];
  }
  if (!meantGroup) return [];
  const message = `${describeManifest(manifest)}: the group ${group} has no such kind. ${why}`;
  return [
    finding("warning", "unknown-kind", root.get("apiVersion"), message, `Use the group ${meantGroup}.`),
  ];
}

function isSameVendor(group: string, other: string): boolean {
  return group.endsWith(".istio.io") && other.endsWith(".istio.io");
}
