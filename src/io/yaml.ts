// Pointing at a place in a user's YAML.

import { type Document, isAlias, isMap, isNode, isScalar, isSeq, visit } from "yaml";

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

export interface Damage {
  offset: number;
  cause: string;
}

const NO_BREAK_SPACE = "a no-break space where YAML needs a plain one";
const PASTED: [RegExp, string][] = [
  [/^```/m, "a Markdown code fence; remove it"],
  [/\u00a0(?<=^(?: *-?|[ \w-]+:).)/m, NO_BREAK_SPACE],
];

/** What pasting from a web page leaves behind. YAML's own complaint would be about something else. */
export function findPasteDamage(text: string): Damage | undefined {
  return PASTED.map(([pattern, cause]) => ({ offset: text.search(pattern), cause })).find(
    ({ offset }) => offset >= 0,
  );
}

/** Lines indented with no-break spaces may still parse, as other keys at another level. */
export function findPastedIndent(document: Document): Damage | undefined {
  let damage: Damage | undefined;
  visit(document, {
    Pair(_, { key }) {
      if (!isScalar(key) || !/^-?\u00a0/.test(key.source ?? "")) return undefined;
      damage = { offset: key.range?.[0] ?? 0, cause: NO_BREAK_SPACE };
      return visit.BREAK;
    },
  });
  return damage;
}
