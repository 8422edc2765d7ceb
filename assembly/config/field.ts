// One value of the config, with its path, and the ways to read it. Each way notes what is wrong and returns
// something harmless, so that one pass reports every mistake.

import { Builder, Bytes } from "../bytes/bytes";
import { Char, indexOfWord, isPrintable, words } from "../bytes/text";
import { Json, JsonType } from "./json";
import { nearest } from "./nearest";

const MAX_PROBLEMS = 10;
const MAX_TEXT_LENGTH = 256;
const MAX_SHOWN_LENGTH = 60;

/** The default that each absent key took, as `key=value`, for the log. */
export const defaultsTaken: string[] = [];

export class Field {
  constructor(
    readonly json: Json,
    private path: string,
    private problems: string[],
  ) {}

  complain(problem: Builder): void {
    if (this.problems.length == MAX_PROBLEMS) return;
    this.problems.push((this.path.length > 0 ? this.path + ": " : "") + problem.finish().toString());
  }

  reject(allowed: string): void {
    this.complain(show(this.json.source, Builder.create().text("got ")).text(", allowed: ").text(allowed));
  }

  /** Checks that this is an object with no keys but these, which are separated by spaces. */
  expectObject(keys: string): bool {
    const known = words(keys);
    if (this.json.type != JsonType.Object) {
      this.reject("an object");
      return false;
    }
    const members = this.json.children;
    for (let i = 0; i < members.length && this.problems.length < MAX_PROBLEMS; i++) {
      const key = members[i].key;
      if (indexOfWord(key, known) < 0) {
        const guess = nearest(key, known);
        const problem = Builder.create().text("unknown key; ");
        if (guess.length > 0) problem.text('did you mean "').text(guess).text('"?');
        else problem.text("allowed: ").text(quoteEach(known));
        this.member(members[i]).complain(problem);
      } else if (this.find(key) != members[i]) {
        this.member(members[i]).complain(Builder.create().text("given twice"));
      }
    }
    return true;
  }

  get(key: string): Field | null {
    const json = this.find(Bytes.of(key));
    return json != null ? this.member(json) : null;
  }

  require(key: string, allowed: string): void {
    if (this.get(key) != null) return;
    const missing = new Json();
    missing.key = Bytes.of(key);
    this.member(missing).complain(Builder.create().text("missing, allowed: ").text(allowed));
  }

  /** The items of the list under a key; none if it is absent. */
  list(key: string, maxItems: i32): Field[] {
    const items: Field[] = [];
    const list = this.get(key);
    if (list == null) return items;
    if (list.json.type != JsonType.List || list.json.children.length > maxItems) {
      list.reject(Builder.create().text("a list of up to ").decimal(maxItems).finish().toString());
      return items;
    }
    for (let i = 0; i < list.json.children.length; i++) {
      const path = Builder.create().text(list.path).byte(Char.OpenBracket).decimal(i).byte(Char.CloseBracket);
      items.push(new Field(list.json.children[i], path.finish().toString(), this.problems));
    }
    return items;
  }

  flag(key: string, fallback: bool = true): bool {
    const field = this.get(key);
    if (field == null) {
      noteDefault(key, fallback ? "true" : "false");
      return fallback;
    }
    if (field.json.type != JsonType.Boolean) field.reject("true, false");
    return field.json.source.is("true");
  }

  /** A number from 0 to a limit. */
  number(key: string, limit: i32, fallback: f64): f64 {
    const field = this.get(key);
    if (field == null && fallback >= 0) noteDefault(key, showTenths(fallback));
    if (field == null) return fallback;
    if (field.isBetween(0, limit)) return field.json.number;
    field.reject(Builder.create().text("a number from 0 to ").decimal(limit).finish().toString());
    return fallback;
  }

  /** The index of one of some words, which are separated by spaces. Without a fallback, the key is required. */
  choice(key: string, choices: string, fallback: i32 = -1): i32 {
    const known = words(choices);
    if (fallback < 0) this.require(key, quoteEach(known));
    const field = this.get(key);
    if (field == null && fallback >= 0) noteDefault(key, known[fallback]);
    if (field == null) return fallback;
    const index = indexOfWord(field.json.text, known);
    if (index < 0) field.reject(quoteEach(known));
    return index;
  }

  isBetween(low: i32, high: i32): bool {
    return this.json.type == JsonType.Number && this.json.number >= low && this.json.number <= high;
  }

  /** A short, printable string that passes a test. */
  asText(isValid: (text: Bytes) => bool, allowed: string): string {
    const text = this.json.text;
    let isPlain: bool = !text.isEmpty && text.length <= MAX_TEXT_LENGTH;
    for (let i = 0; i < text.length; i++) isPlain = isPlain && isPrintable(text.at(i));
    if (!isPlain || !isValid(text)) this.reject(allowed);
    return text.toString();
  }

  text(key: string, isValid: (text: Bytes) => bool, allowed: string, fallback: string = ""): string {
    const field = this.get(key);
    if (field == null && fallback.length > 0) noteDefault(key, fallback);
    return field != null ? field.asText(isValid, allowed) : fallback;
  }

  private find(key: Bytes): Json | null {
    const members = this.json.children;
    for (let i = 0; i < members.length; i++) if (members[i].key.equals(key)) return members[i];
    return null;
  }

  private member(json: Json): Field {
    const path = Builder.create().text(this.path);
    if (path.length > 0) path.byte(Char.Dot);
    return new Field(json, show(json.key, path).finish().toString(), this.problems);
  }
}

function noteDefault(key: string, value: string): void {
  defaultsTaken.push(key + "=" + value);
}

function showTenths(value: f64): string {
  const tenths = <u32>Math.round(value * 10);
  const text = Builder.create().decimal(tenths / 10);
  return (tenths % 10 == 0 ? text : text.byte(Char.Dot).decimal(tenths % 10)).finish().toString();
}

export function quoteEach(choices: string[]): string {
  const list = Builder.create();
  for (let i = 0; i < choices.length; i++)
    list
      .text(i > 0 ? ', "' : '"')
      .text(choices[i])
      .byte(Char.Quote);
  return list.finish().toString();
}

/** Short and on one line, for the log. */
function show(text: Bytes, into: Builder): Builder {
  for (let i = 0; i < min(text.length, MAX_SHOWN_LENGTH); i++) {
    const byte = text.at(i);
    into.byte(isPrintable(byte) ? byte : byte < Char.Space ? Char.Space : Char.Question);
  }
  return text.length > MAX_SHOWN_LENGTH ? into.text("...") : into;
}
