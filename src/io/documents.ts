import { messageOf, UserError } from "../errors.ts";
import { locate, MAX_DEPTH, type ParsedYaml, parseYaml, tooDeep } from "./yaml.ts";
import { Field, type Path } from "./field.ts";

const MIB = 1024 * 1024;

/** The most text that one input may hold. The config dump of a sidecar in a large mesh has tens of MiB. */
export const MAX_INPUT_MIB = 128;
/** YAML is read some fifty times slower than JSON. */
const MAX_YAML_MIB = 16;
/** JSON's line numbers come from reading it again as YAML. Past this size, a place has only its path. */
const MAX_JSON_WITH_LINES_MIB = 1;
const MAX_ALIASES = 10_000;
/** Kubernetes and Envoy read YAML 1.1, in which `<<` merges and a bare `off` is false. */
const DIALECT = { version: "1.1", uniqueKeys: false } as const;

/** The documents of a YAML or JSON text, without the empty ones that Helm leaves. */
export function parseDocuments(text: string, source: string): Field[] {
  if (/^\s*[[{]/.test(text)) limitBrackets(text, source);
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
  let parsed: ParsedYaml | undefined;
  const lineOf = (path: Path): number | undefined => {
    if (text.length > MAX_JSON_WITH_LINES_MIB * MIB) return undefined;
    parsed ??= parseYaml(text, source, DIALECT);
    const [document] = parsed.documents;
    return document && parsed.lines.linePos(locate(document, path).offset).line;
  };
  return new Field(value, { source, lineOf });
}

function yamlDocuments(text: string, source: string): Field[] {
  if (text.length > MAX_YAML_MIB * MIB) {
    throw new UserError(
      `${source}: not JSON, and larger than the limit of ${MAX_YAML_MIB} MiB for YAML. Use JSON, as with kubectl -o json.`,
    );
  }
  const { documents, lines } = parseYaml(text, source, DIALECT);
  return documents.map((document) => {
    const unreadable = (offset: number, cause: string): UserError =>
      new UserError(`${source}:${lines.linePos(offset).line}: not YAML or JSON: ${cause}`);
    const [error] = document.errors;
    if (error) throw unreadable(error.pos[0], error.message);
    try {
      const lineOf = (path: Path): number => lines.linePos(locate(document, path).offset).line;
      return new Field(document.toJS({ maxAliasCount: MAX_ALIASES }), { source, lineOf });
    } catch (cause) {
      throw unreadable(locate(document, []).offset, messageOf(cause));
    }
  });
}

/** JSON.parse has no limit of its own, and would build every level first. */
function limitBrackets(text: string, source: string): void {
  let [depth, inString] = [0, false];
  for (let at = 0; at < text.length; at++) {
    const character = text[at];
    if (character === '"') inString = !inString;
    else if (inString) at += Number(character === "\\");
    else if (character === "]" || character === "}") depth--;
    else if ((character === "[" || character === "{") && ++depth > MAX_DEPTH) throw tooDeep(source);
  }
}

/** Aliases add depth that the text does not show, and an anchor may hold its own. */
function limitDepth(value: unknown, source: string, depth: number): void {
  if (typeof value !== "object" || value === null) return;
  if (depth >= MAX_DEPTH) throw tooDeep(source);
  for (const child of Object.values(value)) limitDepth(child, source, depth + 1);
}
