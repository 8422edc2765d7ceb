import { Builder, Bytes } from "./bytes";

export const enum Char {
  Tab = 0x09,
  Newline = 0x0a,
  Space = 0x20,
  Quote = 0x22,
  Hash = 0x23,
  Percent = 0x25,
  Star = 0x2a,
  Plus = 0x2b,
  Comma = 0x2c,
  Dash = 0x2d,
  Dot = 0x2e,
  Slash = 0x2f,
  Zero = 0x30,
  Colon = 0x3a,
  Semicolon = 0x3b,
  Equals = 0x3d,
  Question = 0x3f,
  UpperC = 0x43,
  OpenBracket = 0x5b,
  Backslash = 0x5c,
  CloseBracket = 0x5d,
  Underscore = 0x5f,
  LowerG = 0x67,
  Pipe = 0x7c,
  Tilde = 0x7e,
}

export function isDigit(byte: i32): bool {
  return <u32>(byte - 0x30) < 10;
}

export function isUpperCase(byte: i32): bool {
  return <u32>(byte - 0x41) < 26;
}

export function isLetter(byte: i32): bool {
  return isUpperCase(byte & ~0x20);
}

export function isPrintable(byte: i32): bool {
  return byte >= Char.Space && byte <= Char.Tilde;
}

/** What is safe in a metric's name, a header and a log line alike. */
export function isNameChar(byte: i32): bool {
  return isLetter(byte) || isDigit(byte) || byte == Char.Dot || byte == Char.Dash || byte == Char.Underscore;
}

const MAX_NAME_LENGTH = 100;

export function isName(text: Bytes): bool {
  for (let i = 0; i < text.length; i++) if (!isNameChar(text.at(i))) return false;
  return !text.isEmpty && text.length <= MAX_NAME_LENGTH;
}

/** Any text as a name. A long one ends in its hash, so that two long names stay apart. */
export function toName(text: Bytes): Bytes {
  if (text.isEmpty) return Bytes.of("unknown");
  const name = Builder.create();
  const kept = text.length <= MAX_NAME_LENGTH ? text.length : MAX_NAME_LENGTH - 9;
  for (let i = 0; i < kept; i++) name.byte(isNameChar(text.at(i)) ? text.at(i) : Char.Underscore);
  if (kept < text.length) name.byte(Char.Dash).hex(text.hash(), 8);
  return name.finish();
}

/** From 0 to 15, or -1. Without branches, which random ids would mislead. */
export function hexDigit(byte: i32): i32 {
  const letter = <u32>((byte | 0x20) - 0x61);
  const ofLetter = select<i32>(letter + 10, -1, letter < 6);
  return select<i32>(byte - Char.Zero, ofLetter, <u32>(byte - Char.Zero) < 10);
}

export function isHex(text: Bytes): bool {
  for (let i = 0; i < text.length; i++) if (hexDigit(text.at(i)) < 0) return false;
  return !text.isEmpty;
}

/** The value of the last 16 digits, or 0 if any is not a digit. */
export function parseHex(text: Bytes): u64 {
  let value: u64 = 0;
  for (let i = 0; i < text.length; i++) {
    const digit = inline.always(hexDigit(text.at(i)));
    if (digit < 0) return 0;
    value = (value << 4) | digit;
  }
  return value;
}

/** A whole number of up to nine digits, or -1. */
export function parseCount(text: Bytes): i32 {
  if (text.isEmpty || text.length > 9) return -1;
  let value = 0;
  for (let i = 0; i < text.length; i++) {
    if (!isDigit(text.at(i))) return -1;
    value = value * 10 + text.at(i) - Char.Zero;
  }
  return value;
}

export function decimal(value: u32): string {
  return Builder.create().decimal(value).finish().toString();
}

function skipBlanks(text: Bytes, index: i32): i32 {
  while (text.at(index) == Char.Space || text.at(index) == Char.Tab) index++;
  return index;
}

/** Whether the member of a list between two indexes is `key`, or `key=` and a value. */
export function hasKey(list: Bytes, start: i32, end: i32, key: string): bool {
  start = skipBlanks(list, start);
  if (!list.hasAt(start, key)) return false;
  const next = skipBlanks(list, start + key.length);
  return next == end || list.at(next) == Char.Equals;
}

/** The first member with a key in a list such as `a=1; b=2`, or nothing. */
export function memberOfList(list: Bytes, separator: i32, key: string): Bytes {
  for (let start = 0, end = 0; start < list.length; start = end + 1) {
    end = list.find(separator, start);
    if (hasKey(list, start, end, key)) return list.slice(start, end);
  }
  return Bytes.empty();
}

export function valueInList(list: Bytes, separator: i32, key: string): Bytes {
  return memberOfList(list, separator, key).after(Char.Equals).trim();
}

/** In a pattern, `*` stands for any run of characters. */
export function matchesPattern(pattern: string, text: Bytes): bool {
  let inPattern = 0;
  let inText = 0;
  let lastStar = -1;
  let starEnd = 0;
  while (inText < text.length) {
    const wanted = pattern.charCodeAt(inPattern);
    if (wanted == Char.Star) {
      lastStar = inPattern++;
      starEnd = inText;
    } else if (wanted == text.at(inText)) {
      inPattern++;
      inText++;
    } else if (lastStar >= 0) {
      inPattern = lastStar + 1;
      inText = ++starEnd;
    } else {
      return false;
    }
  }
  while (pattern.charCodeAt(inPattern) == Char.Star) inPattern++;
  return inPattern == pattern.length;
}

/** The parts of a text between single spaces. */
export function words(text: string): string[] {
  const parts: string[] = [];
  for (let rest = Bytes.of(text); !rest.isEmpty; rest = rest.after(Char.Space)) {
    parts.push(rest.before(Char.Space).toString());
  }
  return parts;
}

/** Nothing past the last. */
export function wordAt(text: string, index: i32): Bytes {
  let rest = Bytes.of(text);
  for (let i = 0; i < index; i++) rest = rest.after(Char.Space);
  return rest.before(Char.Space);
}

/** -1 if it is none of them. */
export function indexOfWord(text: Bytes, choices: string[]): i32 {
  for (let i = 0; i < choices.length; i++) if (text.is(choices[i])) return i;
  return -1;
}
