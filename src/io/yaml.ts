// Reading a user's YAML, and pointing at a place in it.

import {
  Composer,
  type CST,
  type Document,
  type DocumentOptions,
  isAlias,
  isMap,
  isNode,
  isScalar,
  isSeq,
  Lexer,
  LineCounter,
  type ParseOptions,
  Parser,
  type SchemaOptions,
} from "yaml";
import { UserError } from "../errors.ts";

/** The most maps and lists that may lie within each other, in YAML and JSON. */
export const MAX_DEPTH = 100;

export function tooDeep(place: string): UserError {
  return new UserError(`${place}: nested deeper than the limit of ${MAX_DEPTH} levels`);
}

export interface ParsedYaml {
  /** None for a text without content. Each holds its own syntax errors. */
  documents: Document.Parsed[];
  lines: LineCounter;
}

/** Stops where the text gets too deep. To parse it all first takes a kilobyte of memory for each level. */
export function parseYaml(
  text: string,
  source: string,
  options: ParseOptions & DocumentOptions & SchemaOptions,
): ParsedYaml {
  const lines = new LineCounter();
  lines.addNewLine(0);
  const parser = new Parser(lines.addNewLine);
  function* tokens(): Generator<CST.Token> {
    for (const lexeme of new Lexer().lex(text)) {
      yield* parser.next(lexeme);
      // The stack also holds the document, and the scalar that is being read.
      if (parser.stack.length > MAX_DEPTH + 2)
        throw tooDeep(`${source}:${lines.linePos(parser.offset).line}`);
    }
    yield* parser.end();
  }
  return { documents: [...new Composer({ ...options, logLevel: "silent" }).compose(tokens())], lines };
}

/** Where the path leads in the text, and how many of its keys were missing on the way. */
export function locate(
  document: Document,
  path: readonly PropertyKey[],
): { offset: number; missing: number } {
  let node: unknown = document.contents;
  let offset = document.contents?.range?.[0] ?? 0;
  for (const [depth, key] of path.entries()) {
    if (isAlias(node)) node = node.resolve(document);
    const pair = isMap(node)
      ? node.items.find((item) => isScalar(item.key) && String(item.key.value) === String(key))
      : undefined;
    const place = pair?.key ?? (isSeq(node) ? node.items[key as number] : undefined);
    if (!isNode(place)) return { offset, missing: path.length - depth };
    offset = place.range?.[0] ?? offset;
    node = pair ? pair.value : place;
  }
  return { offset, missing: 0 };
}
