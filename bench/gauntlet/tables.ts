import { formatRecovery } from "../../src/drill/checks.ts";
import { formatTable } from "../../src/io/table.ts";
import { labelsOf, NO_RETRIES, PLAIN } from "./draw.ts";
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
  return [mean(values), ...quantiles].map((value) => (value === Infinity ? "never" : value.toFixed(2)));
}

export function distributions(all: Played[]): string {
  const variants = Object.keys(all[0]!.figures);
  const contenders = variants.filter((name) => name !== PLAIN && name !== NO_RETRIES);
  const rowsOf = (title: string, key: keyof Figures, names: string[]): string[][] =>
    names.map((name) => [title, name, ...spread(all.map(({ figures }) => figures[name]![key]))]);
  // An outage serves nothing, and its plain retries get too few requests to recover from it.
  const isOutage = all[0]!.draw.lot.incidentClass === "outage";
  return table(
    ["", ""],
    ["mean", "least", "median", "90%", "98%", "most"],
    [
      ...rowsOf("served, %", "served", isOutage ? [] : variants),
      ...rowsOf("points lost", "lost", isOutage ? [] : contenders),
      ...rowsOf("load", "load", variants),
      ...rowsOf("time to recover, s", "recovery", isOutage ? contenders : variants),
    ],
  );
}

/** A draw with two faults counts for both kinds. */
export function byKind(all: Played[], preset: string): string {
  const kinds = [...new Set(all.flatMap(({ draw }) => labelsOf(draw)))].sort();
  const rows = kinds.map((kind) => {
    const figures = all
      .filter(({ draw }) => labelsOf(draw).includes(kind))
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
  return table([`${preset}, by kind`], ["draws", "over 2", "mean lost", "most", "mean load", "most"], rows);
}

const cell = ({ served, load, recovery }: Figures): string =>
  `${served.toFixed(1)}%, ${load.toFixed(2)}x, ${formatRecovery(recovery)}`;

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
  const rows = list.map(({ target, found, met }) => [
    target,
    found,
    met === undefined ? "" : met ? "met" : "MISSED",
  ]);
  return table([`Target for ${preset}`, "Found", ""], [], rows);
}
