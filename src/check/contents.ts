/** Tells what an input holds, by its content. */
import { readFileSync } from "node:fs";
import { UserError } from "../errors.ts";
import { ROLES } from "../filter/envoy-filter.ts";
import { parseDocuments } from "../io/documents.ts";
import { Field, isRecord } from "../io/field.ts";
import { nearest } from "../io/nearest.ts";
import { ISTIOD_VALUES } from "../mesh/kinds.ts";
import { type Manifest, manifestsIn } from "../mesh/manifests.ts";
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

const TEMPLATE = 'a template, which must be rendered first, as by "helm template"';
const NO_KIND = "not of a kind that check reads";
const OUR_KEYS = /(^|[{,])[\s-]*"?(apiVersion|kind|role|static_resources|configs)"?\s*:/m;

/** One entry for each document. Throws for a file that cannot be parsed, unless it was only found in a folder. */
export function contentsOf(input: Input): Content[] {
  const { source, text, folder } = input;
  const field = new Field(undefined, { source, lineOf: () => undefined });
  const mayBeTemplate = /\{\{|\{%/.test(text.replace(/^\s*#.*/gm, "").replace(/"[^"\n]*"|'[^'\n]*'/g, ""));
  let documents: Field[];
  try {
    documents = parseDocuments(text, source);
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    if (mayBeTemplate && folder === undefined)
      throw new UserError(`${error.message}. It may be ${TEMPLATE}.`);
    if (folder === undefined) throw error;
    if (mayBeTemplate) return [{ is: "other", field, reason: TEMPLATE }];
    if (OUR_KEYS.test(text)) return [{ is: "broken", field, problem: error.message }];
    return [{ is: "other", field, reason: "not YAML or JSON" }];
  }
  if (mayBeTemplate && documents.some(holdsAction)) return [{ is: "other", field, reason: TEMPLATE }];
  if (documents.length === 0) return [{ is: "other", field, reason: "empty" }];
  return documents.map((document) => contentOf(document, input, documents.length === 1));
}

/** YAML reads `attempts: {{ .Values.retries }}` without complaint, as a mapping whose key is a mapping. */
function holdsAction(field: Field): boolean {
  return (
    field.items().some(holdsAction) ||
    field.entries().some(([key, child]) => (key.startsWith("{") && !child.present) || holdsAction(child))
  );
}

function contentOf(field: Field, input: Input, isAlone: boolean): Content {
  if (isEnvoyConfig(field)) return { is: "envoy", field };
  const manifests = manifestsIn(field);
  if (manifests.length > 0 || field.get("kind").present) return { is: "objects", field, manifests };
  if (isRecord(field.get("meshConfig").value)) {
    const values = { kind: ISTIOD_VALUES, group: "", name: input.source, root: field };
    return { is: "objects", field, manifests: [values] };
  }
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
  if (input.folder !== undefined) {
    const isOurs = nearest(role.text() ?? "", ROLES) !== undefined;
    return isOurs || (role.present && keys.length > 1 && keys.every((key) => known.includes(key)));
  }
  const near = keys.filter((key) => nearest(key, known) !== undefined);
  return role.present || near.length * 2 >= keys.length;
}
