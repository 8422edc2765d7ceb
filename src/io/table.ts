import stringWidth from "string-width";
import { forTerminal } from "./escape.ts";

export interface Column {
  title: string;
  align?: "left" | "right";
}

/**
 * A plain table with no borders or colour, so that it survives a pipe or a paste. Table libraries allow for
 * cells that span rows, and take minutes over the tens of thousands of rows of a large mesh.
 */
export function formatTable(columns: Column[], rows: (string | number)[][]): string {
  const lines = [columns.map(({ title }) => title), ...rows].map((row) =>
    row.map((cell) => {
      const text = forTerminal(String(cell));
      return { text, width: /^[ -~]*$/.test(text) ? text.length : stringWidth(text) };
    }),
  );
  const widths = columns.map((_, index) =>
    lines.reduce((widest, cells) => Math.max(widest, cells[index]?.width ?? 0), 0),
  );
  const padded = lines.map((cells) =>
    cells.map(({ text, width }, index) => {
      const padding = " ".repeat((widths[index] ?? width) - width);
      return columns[index]?.align === "right" ? padding + text : text + padding;
    }),
  );
  return padded.map((cells) => cells.join("  ").trimEnd()).join("\n");
}
