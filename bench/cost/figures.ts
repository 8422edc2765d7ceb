// From rounds to the figures that the benchmark prints, and whether they meet their targets.

import { mean, quantile } from "../statistics.ts";
import type { Round } from "./paired.ts";
import type { VariantName } from "./variants.ts";

export interface Figure {
  name: string;
  unit: "x" | "us" | "%" | "KB" | "MB";
  median: number;
  /** The middle half of the rounds. */
  quartiles?: [number, number];
  atMost?: number;
  under?: number;
}

export function misses({ median, atMost = Infinity, under = Infinity }: Figure): boolean {
  return !(median <= atMost && median < under);
}

export function summarize(name: string, unit: Figure["unit"], values: number[]): Figure {
  return {
    name,
    unit,
    median: quantile(values, 0.5),
    quartiles: [quantile(values, 0.25), quantile(values, 0.75)],
  };
}

export function cpu(rounds: Round[], name: VariantName): Figure {
  return summarize(
    `CPU per request, ${name}`,
    "us",
    rounds.map((round) => round[name]!.microseconds),
  );
}

function ratioIn(round: Round, over: VariantName, under: VariantName = "floor"): number {
  return round[over]!.microseconds / round[under]!.microseconds;
}

export function ratio(rounds: Round[], over: VariantName, under: VariantName = "floor"): Figure {
  return summarize(
    `${over} / ${under}`,
    "x",
    rounds.map((round) => ratioIn(round, over, under)),
  );
}

/** By how much a variant's ratio to the floor exceeds that of release 0.1.0. */
export function overRelease(rounds: Round[], name: VariantName): Figure {
  const excess = rounds.map((round) => ratioIn(round, name) - ratioIn(round, "0.1.0"));
  return summarize(`(${name} - 0.1.0) / floor`, "x", excess);
}

/** A mean, since a median would hide the rounds in which the sidecar woke. */
export function shareAtRest(rounds: Round[]): Figure {
  const share = mean(rounds.map((round) => round.adaptive!.atRest));
  return { name: "requests handled at rest, mean", unit: "%", median: 100 * share };
}
