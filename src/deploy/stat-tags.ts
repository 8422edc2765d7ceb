/** Adds the filter's stat tags to those that a user has. Each of these lists is replaced whole by a change. */
import { isSeq, parseDocument } from "yaml";
import { UserError } from "../errors.ts";
import { LABELS, type StatsTag, statsTags } from "../filter/envoy-filter.ts";
import { embeddedDocument, parseDocuments } from "../io/documents.ts";
import type { Field } from "../io/field.ts";
import { STAT_TAGS_ANNOTATION } from "../mesh/istio.ts";

/** Values for istiod's chart. */
export function meshValues(present: string[] = []): object {
  return { meshConfig: { defaultConfig: { extraStatTags: joined(present) } } };
}

/** For Istio's mesh ConfigMap, values for istiod's chart. For a workload or an EnvoyProxy, a merge patch. */
export function statTagsChange(text: string, source: string): object {
  const objects = parseDocuments(text, source).flatMap((document) =>
    document.get("items").present ? document.get("items").items() : [document],
  );
  const [object] = objects;
  if (object && objects.length === 1) {
    const mesh = object.get("data", "mesh");
    const template = object.get("spec", "template");
    if (mesh.present) return meshValues(embeddedDocument(mesh).get("defaultConfig", "extraStatTags").texts());
    if (template.present) return workloadPatch(template);
    if (object.get("kind").text() === "EnvoyProxy") {
      return { spec: { bootstrap: bootstrapPatch(object.get("spec", "bootstrap")) } };
    }
  }
  const found =
    object && objects.length === 1 ? (object.get("kind").text() ?? "no kind") : `${objects.length} objects`;
  throw new UserError(
    `${source}: expected one object: the ConfigMap that holds Istio's "mesh", a workload with a pod template, ` +
      `or an EnvoyProxy. Got ${found}.`,
  );
}

function joined(present: string[]): string[] {
  return [...new Set([...present, ...LABELS])].filter((tag) => tag !== "");
}

function workloadPatch(template: Field): object {
  const present = template.get("metadata", "annotations").textMap().get(STAT_TAGS_ANNOTATION) ?? "";
  const annotations = { [STAT_TAGS_ANNOTATION]: joined(present.split(",")).join(",") };
  return { spec: { template: { metadata: { annotations } } } };
}

function missingTags(present: Field): StatsTag[] {
  const patterns = present.find("regex").map((regex) => regex.text());
  return statsTags().filter(({ regex }) => !patterns.includes(regex));
}

function bootstrapPatch(bootstrap: Field): object {
  if (bootstrap.get("type").text() === "JSONPatch") {
    const patches = bootstrap.get("jsonPatches");
    const added = missingTags(patches).map((value) => ({
      op: "add",
      path: "/stats_config/stats_tags/-",
      value,
    }));
    return { jsonPatches: [...patches.items().map((patch) => patch.value), ...added] };
  }
  const value = bootstrap.get("value");
  const missing = missingTags(embeddedDocument(value));
  // Edited as a document, so that its comments stay.
  const document = parseDocument(value.text() ?? "");
  const stats = document.has("statsConfig") ? "statsConfig" : "stats_config";
  const path = [stats, document.hasIn([stats, "statsTags"]) ? "statsTags" : "stats_tags"];
  if (!document.get(stats)) document.set(stats, document.createNode({}));
  if (!isSeq(document.getIn(path))) document.setIn(path, document.createNode([]));
  for (const tag of missing) document.addIn(path, document.createNode(tag));
  // A value without a type replaces the whole bootstrap.
  return { ...(!value.present && { type: "Merge" }), value: document.toString({ lineWidth: 0 }) };
}
