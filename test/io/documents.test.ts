import { expect, test } from "vitest";
import { parseDocuments } from "../../src/io/documents.ts";
import { decodeText } from "../../src/io/text.ts";

const NESTINGS = {
  "JSON lists": (depth) => `${"[".repeat(depth)}1${"]".repeat(depth)}`,
  "JSON objects": (depth) => `${'{"a\\"]":'.repeat(depth)}1${"}".repeat(depth)}`,
  "flow lists in YAML": (depth) => `a: ${"[".repeat(depth - 1)}x${"]".repeat(depth - 1)}`,
  "block lists": (depth) => `${"- ".repeat(depth)}x`,
} satisfies Record<string, (depth: number) => string>;

test.each(Object.entries(NESTINGS))("%s may be 100 deep, and no more", (_, nested) => {
  expect(parseDocuments(nested(100), "input")).toHaveLength(1);
  for (const depth of [101, 2_000_000]) {
    expect(() => parseDocuments(nested(depth), "input")).toThrow(
      "nested deeper than the limit of 100 levels",
    );
  }
});

test("YAML is refused at the line where it gets too deep", () => {
  const text = Array.from({ length: 500 }, (_, depth) => `${" ".repeat(depth)}a:`).join("\n");
  expect(() => parseDocuments(text, "input")).toThrow(/^input:10[12]: nested deeper/);
});

test("brackets in a text are no nesting", () => {
  const value = { text: `"${"[".repeat(500)}` };
  expect(parseDocuments(JSON.stringify(value), "input")[0]!.value).toEqual(value);
});

const SAVED = "\ufeffname: café\r\nport: 80\r\n";

test.each([
  ["UTF-8", Buffer.from(SAVED)],
  ["UTF-16", Buffer.from(SAVED, "utf16le")],
  ["big-endian UTF-16", Buffer.from(SAVED, "utf16le").swap16()],
])("%s with a byte-order mark and CRLF reads as plain text", (_, bytes) => {
  expect(decodeText(bytes)).toBe("name: café\nport: 80\n");
});
