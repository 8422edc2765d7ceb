import { type Document, LineCounter, parseAllDocuments } from "yaml";
import { messageOf, UserError } from "../errors.ts";
import { findPasteDamage, findPastedIndent, locate } from "./yaml.ts";
import { Field, type Path } from "./field.ts";

const MIB = 1024 * 1024;

/** The most text that one input may hold. The config dump of a sidecar in a large mesh has tens of MiB. */
export const MAX_INPUT_MIB = 128;
/** YAML is read some fifty times slower than JSON. */
const MAX_YAML_MIB = 16;
/** JSON's line numbers come from reading it again as YAML. Past this size, a place has only its path. */
const MAX_JSON_WITH_LINES_MIB = 1;
const MAX_DEPTH = 100;
const MAX_ALIASES = 10_000;

/** The documents of a YAML or JSON text, without the empty ones that Helm leaves. */
export function parseDocuments(text: string, source: string): Field[] {
  const json = parseJson(text);
  const fields = json === undefined ? yamlDocuments(text, source) : [jsonDocument(json, text, source)];
  for (const field of fields) limitDepth(field.value, source, 0);
  return fields.filter((field) => field.present);
}

/** The document in a text field, such as a ConfigMap's `mesh`. Its parts keep the line of that field. */
export function embeddedDocument(field: Field): Field {
  const text = field.text();
  if (text === undefined) return field;
  const { source, path } = field.place;
  return field.holding(parseDocuments(text, `${source}, in ${path}`)[0]?.value);
}

export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

function jsonDocument(value: unknown, text: string, source: string): Field {
  let parsed: ReturnType<typeof parseYaml> | undefined;
  const lineOf = (path: Path): number | undefined => {
    if (text.length > MAX_JSON_WITH_LINES_MIB * MIB) return undefined;
    parsed ??= parseYaml(text);
    const [document] = parsed.documents;
    return document && parsed.lines.linePos(locate(document, path).offset).line;
  };
  return new Field(value, { source, lineOf });
}

function parseYaml(text: string): { documents: Document.Parsed[]; lines: LineCounter } {
  const lines = new LineCounter();
  // Kubernetes and Envoy read YAML 1.1, in which `<<` merges and a bare `off` is false.
  const options = { version: "1.1", lineCounter: lines, uniqueKeys: false, prettyErrors: false } as const;
  return { documents: parseAllDocuments(text, { ...options, logLevel: "silent" }), lines };
}

function yamlDocuments(text: string, source: string): Field[] {
  if (text.length > MAX_YAML_MIB * MIB) {
    throw new UserError(
      `${source}: not JSON, and larger than the limit of ${MAX_YAML_MIB} MiB for YAML. Use JSON, as with kubectl -o json.`,
    );
  }
  const { documents, lines } = parseYaml(text);
  return documents.map((document) => {
    const unreadable = (offset: number, cause: string): UserError =>
      new UserError(`${source}:${lines.linePos(offset).line}: not YAML or JSON: ${cause}`);
    const [error] = document.errors;
    // Paste damage is sought only in keys and on the line at fault: a ConfigMap's values may hold any text.
    const indent = findPastedIndent(document);
    if (indent) throw unreadable(indent.offset, indent.cause);
    if (error) {
      const { line } = lines.linePos(error.pos[0]);
      const damage = findPasteDamage(text.slice(lines.lineStarts[line - 1], lines.lineStarts[line]));
      throw unreadable(error.pos[0], damage?.cause ?? error.message);
    }
    try {
      const lineOf = (path: Path): number => lines.linePos(locate(document, path).offset).line;
      return new Field(document.toJS({ maxAliasCount: MAX_ALIASES }), { source, lineOf });
    } catch (cause) {
      throw unreadable(locate(document, []).offset, messageOf(cause));
    }
  });
}

/** Also catches an anchor that holds its own alias. */
function limitDepth(value: unknown, source: string, depth: number): void {
  if (typeof value !== "object" || value === null) return;
  if (depth > MAX_DEPTH)
    throw new UserError(`${source}: nested deeper than the limit of ${MAX_DEPTH} levels`);
  for (const child of Object.values(value)) limitDepth(child, source, depth + 1);
}
