// A strict JSON reader that returns its errors. The libraries for AssemblyScript trap on malformed text.

import { Builder, Bytes, Char, decimal, isDigit, isHex, parseHex } from "../bytes";

const MAX_DEPTH = 8;
/** More than the largest good config has. A VM never gives memory back, so a bad one must not take much. */
const MAX_VALUES = 9000;
const BYTE_ORDER_MARK = "\xef\xbb\xbf";

/** Its bytes last for one callback. */
export class Json {
  /** As it was written, which shows its type. */
  source: Bytes = Bytes.empty();
  /** Its key, in an object. */
  key: Bytes = Bytes.empty();
  text: Bytes = Bytes.empty();
  number: f64 = NaN;
  children: Json[] = [];
}

export class JsonReader {
  private index: i32 = 0;
  private values: i32 = 0;
  /** What should have stood where reading stopped. Empty if all is well. */
  expected: string = "";

  constructor(private input: Bytes) {}

  read(): Json {
    if (this.input.startsWith(BYTE_ORDER_MARK)) this.index = BYTE_ORDER_MARK.length;
    const value = this.readValue(0);
    if (this.peek() >= 0) this.fail("the end of the text");
    return value;
  }

  /** Where reading stopped. */
  get place(): string {
    let line = 1;
    let lineStart = 0;
    for (let i = 0; i < this.index; i++) {
      if (this.input.at(i) != Char.Newline) continue;
      line++;
      lineStart = i + 1;
    }
    return "line " + decimal(line) + ", column " + decimal(this.index - lineStart + 1);
  }

  private get isSound(): bool {
    return this.expected.length == 0;
  }

  private fail(expected: string): void {
    if (this.isSound) this.expected = expected;
  }

  /** The next byte that is not white space. */
  private peek(): i32 {
    while (this.take(" ") || this.take("\n") || this.take("\r") || this.take("\t"));
    return this.input.at(this.index);
  }

  private take(text: string): bool {
    const isThere = this.isSound && this.input.hasAt(this.index, text);
    if (isThere) this.index += text.length;
    return isThere;
  }

  private takeToken(text: string): bool {
    this.peek();
    return this.take(text);
  }

  private readValue(depth: i32): Json {
    const value = new Json();
    const first = this.peek();
    const start = this.index;
    if (depth > MAX_DEPTH) this.fail("less nesting");
    else if (++this.values > MAX_VALUES) this.fail("fewer values");
    else if (this.take("{")) this.readChildren(value, "}", depth);
    else if (this.take("[")) this.readChildren(value, "]", depth);
    else if (first == Char.Quote) value.text = this.readString();
    else if (first == Char.Dash || isDigit(first)) value.number = this.readNumber();
    else if (!this.take("true") && !this.take("false") && !this.take("null")) this.fail("a value");
    value.source = this.input.slice(start, this.index);
    return value;
  }

  private readChildren(parent: Json, closer: string, depth: i32): void {
    if (this.takeToken(closer)) return;
    do {
      let key = Bytes.empty();
      if (closer == "}") {
        key = this.readString();
        if (!this.takeToken(":")) this.fail("a colon");
      }
      const child = this.readValue(depth + 1);
      child.key = key;
      parent.children.push(child);
    } while (this.takeToken(","));
    if (!this.takeToken(closer)) this.fail("a comma or " + closer);
  }

  private readString(): Bytes {
    const text = Builder.create();
    if (!this.takeToken('"')) this.fail("a key in double quotes");
    while (this.isSound && !this.take('"')) {
      const byte = this.input.at(this.index);
      if (byte < Char.Space) {
        this.fail("a closing quote");
      } else {
        this.index++;
        text.byte(byte == Char.Backslash ? this.readEscape() : byte);
      }
    }
    return text.finish();
  }

  /** No key or value may hold more than printable ASCII, so anything else need only stay unprintable. */
  private readEscape(): i32 {
    if (this.take("u")) {
      const digits = this.input.slice(this.index, this.index + 4);
      if (digits.length == 4 && isHex(digits)) {
        this.index += 4;
        return min(<i32>parseHex(digits), 0xff);
      }
    } else {
      const byte = this.input.at(this.index);
      const known = Bytes.of('"\\/bfnrt');
      if (known.find(byte) < known.length) {
        this.index++;
        return known.find(byte) < 3 ? byte : 0;
      }
    }
    this.fail("an escape");
    return 0;
  }

  private readNumber(): f64 {
    const sign = this.take("-") ? -1.0 : 1.0;
    let digits = this.take("0") ? 0.0 : this.readDigits(0);
    let exponent = 0.0;
    if (this.take(".")) {
      const start = this.index;
      digits = this.readDigits(digits);
      exponent = start - this.index;
    }
    if (this.take("e") || this.take("E")) {
      const direction = !this.take("+") && this.take("-") ? -1.0 : 1.0;
      exponent += direction * this.readDigits(0);
    }
    let scale = 1.0;
    for (let i = 0; i < min(abs(exponent), 308); i++) scale *= 10;
    return sign * (exponent < 0 ? digits / scale : digits * scale);
  }

  private readDigits(value: f64): f64 {
    if (!isDigit(this.input.at(this.index))) this.fail("a digit");
    while (this.isSound && isDigit(this.input.at(this.index))) {
      value = value * 10 + (this.input.at(this.index++) - Char.Zero);
    }
    return value;
  }
}
