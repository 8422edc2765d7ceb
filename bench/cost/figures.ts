// From rounds to the figures that the benchmark prints, and whether they meet their targets.

import { mean, quantile } from "../statistics.ts";
import type { Round } from "./paired.ts";
import type { VariantName } from "./variants.ts";

export interface Figure {
  name: string;
  unit: "x" | "us" | "millicores" | "%" | "KB" | "MB" | "series";
  median: number;
  /** The middle half of the rounds. */
  quartiles?: [number, number];
  atMost?: number;
}

export function misses({ median, atMost = Infinity }: Figure): boolean {
  return !(median <= atMost);
}

export function summarize(name: string, unit: Figure["unit"], values: number[]): Figure {
  return {
    name,
    unit,
    median: quantile(values, 0.5),
    quartiles: [quantile(values, 0.25), quantile(values, 0.75)],
  };
}

const cpuIn = (round: Round, name: VariantName): number => round[name]!.microseconds;

/** A microsecond for each request is a millicore for each 1,000 requests a second. */
export function millicores(rounds: Round[], name: VariantName): Figure {
  const isBaseline = name === "no filter";
  const values = rounds.map((round) => cpuIn(round, name) - (isBaseline ? 0 : cpuIn(round, "no filter")));
  return summarize(
    `for 1,000 requests a second, ${isBaseline ? "with" : "added by"} ${name}`,
    "millicores",
    values,
  );
}

/** How much more CPU one variant takes than another, as a share of the floor's. */
export function excess(rounds: Round[], name: VariantName, over: VariantName, atMost?: number): Figure {
  const shares = rounds.map((round) => (cpuIn(round, name) - cpuIn(round, over)) / cpuIn(round, "floor"));
  return { ...summarize(`(${name} - ${over}) / floor`, "x", shares), atMost };
}

/** A mean, since a median would hide the rounds in which the sidecar woke. */
export function shareAtRest(rounds: Round[], name: VariantName = "default"): Figure {
  const share = mean(rounds.map((round) => round[name]!.atRest));
  return { name: "requests handled at rest, mean", unit: "%", median: 100 * share };
}
