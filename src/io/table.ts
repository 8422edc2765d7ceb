import Table from "cli-table3";
import { forTerminal } from "./escape.ts";

export interface Column {
  title: string;
  align?: "left" | "right";
}

const BORDERS = ["top", "bottom", "left", "right", "mid"].flatMap((side) =>
  ["", "-mid", "-left", "-right"].map((part) => side + part),
);

/** A plain table with no borders or colour, so that it survives a pipe or a paste. */
export function formatTable(columns: Column[], rows: (string | number)[][]): string {
  const table = new Table({
    head: columns.map((column) => forTerminal(column.title)),
    colAligns: columns.map((column) => column.align ?? "left"),
    chars: { ...Object.fromEntries(BORDERS.map((border) => [border, ""])), middle: "  " },
    style: { head: [], border: [], "padding-left": 0, "padding-right": 0 },
  });
  for (const row of rows) table.push(row.map((cell) => forTerminal(String(cell))));
  return table.toString().replace(/ +$/gm, "");
}
