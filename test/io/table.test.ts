import { expect, it } from "vitest";
import { formatTable } from "../../src/io/table.ts";

const COLUMNS = [{ title: "NAME" }, { title: "N", align: "right" as const }, { title: "NOTE" }];

it("aligns by width on screen, escapes control characters and allows short rows", () => {
  const rows = [
    ["注文管理", 7, "a\nb"],
    ["cart", 1200],
  ];
  expect(formatTable(COLUMNS, rows).split("\n")).toEqual([
    "NAME         N  NOTE",
    "注文管理     7  a\\u000ab",
    "cart      1200",
  ]);
});

it("keeps one set of columns over 200,000 rows", () => {
  const rows = Array.from({ length: 200_000 }, (_, index) => ["cart", index, "x"]);
  const lines = formatTable(COLUMNS, rows).split("\n");
  expect(lines).toHaveLength(200_001);
  expect([lines[1], lines.at(-1)]).toEqual(["cart       0  x", "cart  199999  x"]);
});
