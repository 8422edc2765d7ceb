import { formatTable } from "../../src/io/table.ts";
import { PLAIN } from "./draw.ts";
import type { Figures, Played } from "./play.ts";
import { mean, quantile } from "../statistics.ts";
import type { Verdict } from "./targets.ts";

function table(left: string[], right: string[], rows: (string | number)[][]): string {
  const columns = [
    ...left.map((title) => ({ title })),
    ...right.map((title) => ({ title, align: "right" as const })),
  ];
  return formatTable(columns, rows);
}

function spread(values: number[]): string[] {
  const quantiles = [0, 0.5, 0.9, 0.98, 1].map((share) => quantile(values, share));
  return [mean(values), ...quantiles].map((value) => value.toFixed(2));
}

export function distributions(all: Played[]): string {
  const variants = Object.keys(all[0]!.figures);
  const rowsOf = (title: string, key: keyof Figures, names: string[]): string[][] =>
    names.map((name) => [title, name, ...spread(all.map(({ figures }) => figures[name]![key]))]);
  return table(
    ["", ""],
    ["mean", "least", "median", "90%", "98%", "most"],
    [
      ...rowsOf("served, %", "served", variants),
      ...rowsOf(
        "points lost",
        "lost",
        variants.filter((name) => name !== PLAIN),
      ),
      ...rowsOf("load", "load", variants),
    ],
  );
}

/** A draw with two faults counts for both kinds. */
export function byKind(all: Played[], preset: string): string {
  const kinds = [...new Set(all.flatMap(({ draw }) => draw.kinds))].sort();
  const rows = kinds.map((kind) => {
    const figures = all
      .filter(({ draw }) => draw.kinds.includes(kind))
      .map((played) => played.figures[preset]!);
    const [lost, load] = [figures.map((one) => one.lost), figures.map((one) => one.load)];
    const summary = [mean(lost), Math.max(...lost), mean(load), Math.max(...load)];
    return [
      kind,
      figures.length,
      lost.filter((points) => points > 2).length,
      ...summary.map((n) => n.toFixed(2)),
    ];
  });
  return table([`${preset}, by fault`], ["draws", "over 2", "mean lost", "most", "mean load", "most"], rows);
}

const cell = ({ served, load }: Figures): string => `${served.toFixed(1)}%, ${load.toFixed(2)}x`;

/** One line for each draw. `notes` replace the draws' descriptions. */
export function drawByDraw(all: Played[], notes = all.map(({ draw }) => draw.file.description!)): string {
  const rows = all.map(({ draw, figures }, row) => [
    draw.name,
    notes[row]!,
    ...Object.values(figures).map(cell),
  ]);
  return table(["draw", ""], Object.keys(all[0]!.figures), rows);
}

export function verdicts(list: Verdict[], preset: string): string {
  const rows = list.map(({ target, found, met }) => [target, found, met ? "met" : "MISSED"]);
  return table([`Target for ${preset}`, "Found", ""], [], rows);
}
