import { LIMITS } from "../limits.ts";

/** The text of one top-level JSON value, or of a line that is none. */
export interface JsonRecord {
  text: string;
  line: number;
  /** It is one line among lines of JSON, so the rest of the file does not depend on it. */
  isLine: boolean;
}

export class LimitError extends Error {
  readonly line: number;

  constructor(message: string, line: number) {
    super(message);
    this.line = line;
  }
}

export class DepthError extends LimitError {}

const [NEWLINE, SPACE, QUOTE, BACKSLASH, BYTE_ORDER_MARK] = [0x0a, 0x20, 0x22, 0x5c, 0xfeff];
const [OPEN_BRACE, CLOSE_BRACE, OPEN_BRACKET, CLOSE_BRACKET] = [0x7b, 0x7d, 0x5b, 0x5d];

/**
 * Cuts a stream of text into top-level JSON values, so that only one is in memory at a time. One document,
 * JSON Lines and documents joined by `cat` are all the same to it. It only counts brackets, which lets it
 * refuse what is too large or too deep before JSON.parse spends anything on it.
 */
export class JsonSplitter {
  #state: "between" | "value" | "string" | "escape" | "junk" = "between";
  #pieces: string[] = [];
  #size = 0;
  #depth = 0;
  #line = 1;
  #firstLine = 1;
  #afterLine = false;

  *push(chunk: string): Generator<JsonRecord> {
    let start = 0;
    for (let end = this.#scan(chunk, 0); end >= 0; end = this.#scan(chunk, end)) {
      this.#pieces.push(chunk.slice(start, end));
      yield this.#take();
      start = end;
    }
    if (this.#state !== "between") this.#pieces.push(chunk.slice(start));
    this.#size += chunk.length - start;
    if (this.#size > LIMITS.recordMib * 2 ** 20) {
      const advice = "Split it, or save it as JSON Lines";
      throw new LimitError(
        `one JSON value is larger than the limit of ${LIMITS.recordMib} MiB. ${advice}`,
        this.#firstLine,
      );
    }
  }

  /** What is left when the text ends: a value cut short. */
  *end(): Generator<JsonRecord> {
    if (this.#state !== "between") yield this.#take();
  }

  /** Returns where the current record ends, or -1 if the chunk ends first. */
  #scan(chunk: string, from: number): number {
    for (let at = from; at < chunk.length; at++) {
      const code = chunk.charCodeAt(at);
      if (code === NEWLINE) {
        if (this.#endsAtNewline(chunk, at)) return at;
        this.#line++;
      } else if (this.#state === "string") {
        if (code === QUOTE) this.#state = "value";
        else if (code === BACKSLASH) this.#state = "escape";
      } else if (this.#state === "value") {
        if (code === QUOTE) this.#state = "string";
        else if (code === OPEN_BRACE || code === OPEN_BRACKET) this.#descend();
        else if ((code === CLOSE_BRACE || code === CLOSE_BRACKET) && --this.#depth === 0) return at + 1;
      } else if (this.#state === "escape") {
        this.#state = "string";
      } else if (this.#state === "between" && code > SPACE && code !== BYTE_ORDER_MARK) {
        this.#firstLine = this.#line;
        this.#depth = 1;
        this.#state = code === OPEN_BRACE || code === OPEN_BRACKET ? "value" : "junk";
      }
    }
    return -1;
  }

  /** A broken line must not swallow the lines after it. */
  #endsAtNewline(chunk: string, at: number): boolean {
    if (this.#state !== "value") return this.#state !== "between";
    if (!this.#afterLine || this.#line > this.#firstLine) return false;
    // An indented document opens with a bracket alone on its line.
    const before = (this.#pieces.at(-1)?.slice(-4) ?? "") + chunk.slice(Math.max(0, at - 4), at);
    return this.#depth > 1 || !/[[{]\s*$/.test(before);
  }

  #descend(): void {
    if (++this.#depth > LIMITS.nesting) {
      throw new DepthError(`nested deeper than the limit of ${LIMITS.nesting} levels`, this.#line);
    }
  }

  #take(): JsonRecord {
    const oneLine = this.#line === this.#firstLine;
    const record = {
      text: this.#pieces.join("").trimStart(),
      line: this.#firstLine,
      isLine: oneLine && this.#afterLine,
    };
    this.#afterLine = oneLine;
    this.#state = "between";
    this.#pieces = [];
    this.#size = 0;
    return record;
  }
}
