// Turns a path into a kind of path: /users/81/orders/3f2a9c1e -> /users/{id}/orders/{id}

import { Builder, Bytes, Char, hexDigit, isDigit, isLetter, isNameChar, isUpperCase } from "../bytes";

const MAX_SEGMENTS = 8;
const MAX_WORD_LENGTH = 40;
const MAX_FOLDED_LENGTH = 80;

/**
 * Equal for paths that differ only in segments with a digit. Every call needs it, so it is rougher than
 * `foldPath`.
 */
export function kindOfPath(path: Bytes): u32 {
  let kind: u32 = 0;
  let segment: u32 = 0;
  let hasDigit = false;
  for (let i = 0, isEnd = false; !isEnd; i++) {
    const byte = path.at(i);
    isEnd = byte < 0 || byte == Char.Question;
    if (!isEnd && byte != Char.Slash) {
      segment = segment * 31 + byte;
      if (isDigit(byte)) hasDigit = true;
      continue;
    }
    kind = (kind + (hasDigit ? 1 : segment)) * 0x9e3779b1;
    segment = 0;
    hasDigit = false;
  }
  return kind;
}

/**
 * Whatever the path holds, the result is short and fits in a metric's name. Nothing tells a user's name or a secret
 * from a word, but they come after the name of what they belong to. So `isBrief` stops at that name.
 */
export function foldPath(method: string, path: Bytes, isBrief: bool): Bytes {
  const into = Builder.create().text(method).byte(Char.Space);
  const start = into.length;
  let segments = 0;
  let isNamed = false;
  for (let rest = path; !rest.isEmpty; rest = rest.after(Char.Slash)) {
    const segment = rest.before(Char.Slash);
    if (segment.isEmpty) continue;
    const isHidden = isBrief && isNamed && !isIdentifier(segment);
    isNamed = isNamed || !isPrefix(segment);
    if (isHidden || ++segments > MAX_SEGMENTS || into.length - start > MAX_FOLDED_LENGTH)
      return into.text("/{more}").finish();
    into.byte(Char.Slash);
    // Google's APIs put a verb behind an id: /jobs/81:cancel
    const verb = segment.after(Char.Colon);
    const hasVerb = !isBrief && !verb.isEmpty && !isIdentifier(verb);
    const noun = hasVerb ? segment.before(Char.Colon) : segment;
    into.bytes(isIdentifier(noun) ? Bytes.of("{id}") : noun);
    if (hasVerb) into.byte(Char.Colon).bytes(verb);
  }
  return (segments == 0 ? into.byte(Char.Slash) : into).finish();
}

/** Such as api, v2 or v1beta1. */
function isPrefix(segment: Bytes): bool {
  return segment.is("api") || (segment.startsWith("v") && isDigit(segment.at(1)));
}

/** Tells 81, a UUID, a hash, a token or an address from a word such as v2, oauth2 or getUserProfile. */
function isIdentifier(segment: Bytes): bool {
  const length = segment.length;
  if (length > MAX_WORD_LENGTH) return true;
  let digits = 0;
  let letters = 0;
  let capitals = 0;
  let isHexadecimal = true;
  for (let i = 0; i < length; i++) {
    const byte = segment.at(i);
    if (!isNameChar(byte)) return true;
    if (isDigit(byte)) digits++;
    if (isUpperCase(byte)) capitals++;
    if (isLetter(byte)) letters++;
    if (hexDigit(byte) < 0 && byte != Char.Dash) isHexadecimal = false;
  }
  if (letters == 0 || digits >= 4 || endsInNumber(segment)) return true;
  if (isHexadecimal && length >= (digits > 0 ? 7 : 16)) return true;
  const isRandomCase = capitals * 3 > letters && capitals < letters;
  return (length >= 10 && (isRandomCase || (digits >= 2 && capitals > 0))) || (length >= 16 && digits >= 2);
}

/** Such as order-7 or user_12. */
function endsInNumber(segment: Bytes): bool {
  let index = segment.length - 1;
  while (isDigit(segment.at(index))) index--;
  const before = segment.at(index);
  return index < segment.length - 1 && (before == Char.Dash || before == Char.Underscore);
}
