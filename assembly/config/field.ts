// One value of the config, with its path, and the ways to read it. Each way notes what is wrong and returns
// something harmless, so that one pass reports every mistake.

import { Builder, Bytes, Char, decimal, indexOfWord, isPrintable, words } from "../bytes";
import { Json } from "./json";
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

  complain(problem: string): void {
    if (this.problems.length < MAX_PROBLEMS)
      this.problems.push((this.path != "" ? this.path + ": " : "") + problem);
  }

  reject(allowed: string): void {
    this.complain("got " + show(this.json.source) + ", allowed: " + allowed);
  }

  /** Checks that this is an object with no keys but these, which are separated by spaces. */
  expectObject(keys: string): bool {
    const known = words(keys);
    if (!this.json.source.startsWith("{")) {
      this.reject("an object");
      return false;
    }
    const members = this.json.children;
    for (let i = 0; i < members.length && this.problems.length < MAX_PROBLEMS; i++) {
      const key = members[i].key;
      if (indexOfWord(key, known) < 0) {
        const guess = nearest(key, known);
        const advice = guess != "" ? 'did you mean "' + guess + '"?' : "allowed: " + quoteEach(known);
        this.member(members[i]).complain("unknown key; " + advice);
      } else if (this.find(key) != members[i]) {
        this.member(members[i]).complain("given twice");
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
    this.member(missing).complain("missing, allowed: " + allowed);
  }

  /** The items of the list under a key; none if it is absent. */
  list(key: string, maxItems: i32): Field[] {
    const items: Field[] = [];
    const list = this.get(key);
    if (list == null) return items;
    const children = list.json.children;
    const isList = list.json.source.startsWith("[") && children.length <= maxItems;
    if (!isList) list.reject("a list of up to " + decimal(maxItems));
    for (let i = 0; isList && i < children.length; i++)
      items.push(new Field(children[i], list.path + "[" + decimal(i) + "]", this.problems));
    return items;
  }

  flag(key: string, fallback: bool = true): bool {
    const field = this.getOrNote(key, fallback ? "true" : "false");
    if (field == null) return fallback;
    if (!field.json.source.is("true") && !field.json.source.is("false")) field.reject("true, false");
    return field.json.source.is("true");
  }

  /** A number from 0 to a limit. */
  number(key: string, limit: i32, fallback: f64): f64 {
    const field = this.getOrNote(key, fallback >= 0 ? showTenths(fallback) : "");
    if (field == null) return fallback;
    if (field.isBetween(0, limit)) return field.json.number;
    field.reject("a number from 0 to " + decimal(limit));
    return fallback;
  }

  /** The index of one of some words, which are separated by spaces. Without a fallback, the key is required. */
  choice(key: string, choices: string, fallback: i32 = -1): i32 {
    const known = words(choices);
    if (fallback < 0) this.require(key, quoteEach(known));
    const field = this.getOrNote(key, fallback >= 0 ? known[fallback] : "");
    if (field == null) return fallback;
    const index = indexOfWord(field.json.text, known);
    if (index < 0) field.reject(quoteEach(known));
    return index;
  }

  isBetween(low: i32, high: i32): bool {
    return this.json.number >= low && this.json.number <= high;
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
    const field = this.getOrNote(key, fallback);
    return field != null ? field.asText(isValid, allowed) : fallback;
  }

  private getOrNote(key: string, fallback: string): Field | null {
    const field = this.get(key);
    if (field == null && fallback != "") defaultsTaken.push(key + "=" + fallback);
    return field;
  }

  private find(key: Bytes): Json | null {
    const members = this.json.children;
    for (let i = 0; i < members.length; i++) if (members[i].key.equals(key)) return members[i];
    return null;
  }

  private member(json: Json): Field {
    return new Field(json, this.path + (this.path != "" ? "." : "") + show(json.key), this.problems);
  }
}

function showTenths(value: f64): string {
  const tenths = <u32>Math.round(value * 10);
  return decimal(tenths / 10) + (tenths % 10 == 0 ? "" : "." + decimal(tenths % 10));
}

export function quoteEach(choices: string[]): string {
  return '"' + choices.join('", "') + '"';
}

/** Short and on one line, for the log. */
function show(text: Bytes): string {
  const shown = Builder.create();
  for (let i = 0; i < min(text.length, MAX_SHOWN_LENGTH); i++) {
    const byte = text.at(i);
    shown.byte(isPrintable(byte) ? byte : byte < Char.Space ? Char.Space : Char.Question);
  }
  return shown.finish().toString() + (text.length > MAX_SHOWN_LENGTH ? "..." : "");
}
