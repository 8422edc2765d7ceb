/** What one input tells of a mesh's retry policies: Kubernetes objects, or the config that a proxy really has. */
import { messageOf, UserError } from "../errors.ts";
import { parseDocuments } from "../io/documents.ts";
import { Field, isRecord } from "../io/field.ts";
import { isEnvoyConfig } from "./envoy/config.ts";
import { ISTIOD_VALUES } from "./kinds.ts";
import { type Manifest, manifestsIn } from "./manifests.ts";
import { mayReplaceDefaults, type Unknown } from "./unknown.ts";

export interface MeshSource {
  manifests: Manifest[];
  /** Config dumps, bootstraps, and what `istioctl proxy-config` prints. */
  proxies: Field[];
  unread: Unknown[];
}

const TEMPLATE = 'a template, which must be rendered first, as by "helm template"';
const FIRST_KEYS =
  /^[ \t-]*["']?(apiVersion|meshConfig|static_?resources|dynamic_?resources|virtual_?hosts|filter_?chains|@type)["']?:/im;

export class TemplateError extends UserError {
  readonly reason = TEMPLATE;
}

/** For YAML, without parsing it. */
export function isMeshText(text: string): boolean {
  return FIRST_KEYS.test(text);
}

export function isMeshJson(value: unknown): boolean {
  const document = new Field(value, { source: "", lineOf: () => undefined });
  const [first = document] = document.items();
  return isEnvoyConfig(document) || first.get("apiVersion").present || isIstiodValues(document);
}

/** Throws for a template, and for a text that is not YAML or JSON. */
export function readMeshSource(text: string, source: string): MeshSource {
  const documents = renderedDocuments(text, source);
  return {
    manifests: documents.filter((document) => !isEnvoyConfig(document)).flatMap(objectsIn),
    proxies: documents.filter(isEnvoyConfig),
    unread: [],
  };
}

/** Stands for a file of a folder that was passed over, though it may set retries. */
export function unreadSource(source: string, text: string, error: unknown): MeshSource {
  const unread: Unknown =
    error instanceof TemplateError
      ? { cause: "template", what: source, reason: `it is ${TEMPLATE}` }
      : { cause: "unreadable", what: source, reason: `it cannot be read (${messageOf(error)})` };
  return {
    manifests: [],
    proxies: [],
    unread: [/retr(y|ies)/i.test(text) ? mayReplaceDefaults(unread) : unread],
  };
}

/** The Kubernetes objects of a document. The values of istiod's chart count as one. */
export function objectsIn(document: Field): Manifest[] {
  if (!isIstiodValues(document)) return manifestsIn(document);
  return [{ kind: ISTIOD_VALUES, group: "", name: document.place.source, root: document }];
}

function isIstiodValues(document: Field): boolean {
  return !document.get("kind").present && isRecord(document.get("meshConfig").value);
}

/** As `parseDocuments`, but a template is refused even where it happens to be YAML. */
export function renderedDocuments(text: string, source: string): Field[] {
  const mayBeTemplate = (): boolean =>
    /\{\{|\{%/.test(text) &&
    /\{\{|\{%/.test(text.replace(/^\s*#.*/gm, "").replace(/"[^"\n]*"|'[^'\n]*'/g, ""));
  let documents: Field[];
  try {
    documents = parseDocuments(text, source);
  } catch (error) {
    if (!(error instanceof UserError) || !mayBeTemplate()) throw error;
    throw new TemplateError(`${error.message}. It may be ${TEMPLATE}.`);
  }
  const action = mayBeTemplate() ? documents.flatMap(actionsIn)[0] : undefined;
  if (action) throw new TemplateError(`${source}:${action.place.line}: ${TEMPLATE}.`);
  return documents;
}

/** YAML reads `attempts: {{ .Values.retries }}` without complaint, as a mapping whose key is a mapping. */
function actionsIn(field: Field): Field[] {
  const entries = field.entries();
  if (entries.some(([key, child]) => key.startsWith("{") && !child.present)) return [field];
  return [...field.items(), ...entries.map(([, child]) => child)].flatMap(actionsIn);
}
