/** Tells what an input holds, by its content. */
import { readFileSync } from "node:fs";
import { distance } from "fastest-levenshtein";
import { UserError } from "../errors.ts";
import { ROLES } from "../filter/envoy-filter.ts";
import { Field, isRecord } from "../io/field.ts";
import { nearest } from "../io/nearest.ts";
import type { Manifest } from "../mesh/manifests.ts";
import { objectsIn, renderedDocuments, TemplateError } from "../mesh/sources.ts";
import { packagePath } from "../package.ts";
import { isEnvoyConfig } from "../mesh/envoy/config.ts";
import type { Input } from "./inputs.ts";

export type Content = { field: Field } & (
  | { is: "envoy" }
  /** What "render envoy" prints. */
  | { is: "pieces" }
  | { is: "objects"; manifests: Manifest[] }
  | { is: "config"; text: string }
  /** Meant as one of those, but not YAML or JSON. */
  | { is: "broken"; problem: string }
  | { is: "other"; reason: string }
);

/** The levels of the deepest filter config, and some to spare. */
const DEEPEST_CONFIG = 6;
const NO_KIND = "not of a kind that check reads";
const OUR_KEYS = /(^|[{,])[\s-]*"?(apiVersion|kind|role|static_resources|configs)"?\s*:/m;

/** One entry for each document. Throws for a file that cannot be parsed, unless it was only found in a folder. */
export function contentsOf(input: Input): Content[] {
  const { source, text, folder } = input;
  const field = new Field(undefined, { source, lineOf: () => undefined });
  let documents: Field[];
  try {
    documents = renderedDocuments(text, source);
  } catch (error) {
    if (!(error instanceof UserError) || folder === undefined) throw error;
    if (error instanceof TemplateError) return [{ is: "other", field, reason: error.reason }];
    if (OUR_KEYS.test(text)) return [{ is: "broken", field, problem: error.message }];
    return [{ is: "other", field, reason: /nested deeper.*/.exec(error.message)?.[0] ?? "not YAML or JSON" }];
  }
  if (documents.length === 0) return [{ is: "other", field, reason: "empty" }];
  return documents.map((document) => contentOf(document, input, documents.length === 1));
}

function contentOf(field: Field, input: Input, isAlone: boolean): Content {
  if (isEnvoyConfig(field)) return { is: "envoy", field };
  const manifests = objectsIn(field);
  if (manifests.length > 0 || field.get("kind").present) return { is: "objects", field, manifests };
  if (ROLES.some((role) => field.get(role, "http_filters").present)) return { is: "pieces", field };
  if (isAlone && isFilterConfig(field, input)) {
    // JSON goes to the module as it was written, since YAML's reader forgives more than the module does.
    return { is: "config", field, text: looksLikeJson(input) ? input.text : JSON.stringify(field.value) };
  }
  if (field.get("apiVersion").present && field.get("spec").present) {
    return { is: "broken", field, problem: `${input.source}: an object has no "kind"` };
  }
  const [dump] = field.find("configs").filter((configs) => configs.items().length > 0);
  const hint = dump ? `. If ${dump.place.path} is from a config dump, give the object that holds it` : "";
  return { is: "other", field, reason: NO_KIND + hint };
}

function looksLikeJson({ text }: Input): boolean {
  return text.trimStart().startsWith("{");
}

/** A file that the user names may have its keys misspelt. In a folder, `role` may be anyone's. */
function isFilterConfig(document: Field, input: Input): boolean {
  if (!isRecord(document.value)) return false;
  const schema = readFileSync(packagePath("schema/config.schema.json"), "utf8");
  const known = Object.keys((JSON.parse(schema) as { properties: object }).properties);
  const keys = Object.keys(document.value);
  const role = document.get("role");
  if (nearest(role.text() ?? "", ROLES) !== undefined) return true;
  if (!isWithin(document, DEEPEST_CONFIG)) return false;
  if (input.folder !== undefined)
    return role.present && keys.length > 1 && keys.every((key) => known.includes(key));
  // A slip of the hand changes less of a key than it takes to turn `title` into `role`.
  const isSlip = (key: string): boolean =>
    known.some((one) => distance(key, one) <= Math.max(1, key.length / 4));
  return role.present || keys.filter(isSlip).length * 2 >= keys.length;
}

function isWithin(field: Field, depth: number): boolean {
  const children = [...field.items(), ...field.entries().map(([, child]) => child)];
  return children.every((child) => depth > 0 && isWithin(child, depth - 1));
}
