/** What a preset must achieve in each class of incident. */
import { mean } from "../statistics.ts";
import { BUSY, type IncidentClass, PLAIN } from "./draw.ts";
import type { Played } from "./play.ts";

export interface Verdict {
  target: string;
  found: string;
  met: boolean;
}

const EPSILON = 1e-9;

/** In points: two standard errors of the difference between two runs, and at least one point. */
function noise({ figures }: Played): number {
  const { served, sent } = figures[PLAIN]!;
  return Math.max(1, 2 * Math.sqrt((2 * served * (100 - served)) / sent));
}

/** How badly a draw went for a preset, in the terms of its class's target. */
function badness(incidentClass: IncidentClass, played: Played, preset: string): number {
  const { lost, load } = played.figures[preset]!;
  if (incidentClass === "outage") return played.draw.ratePerReplica >= BUSY ? load : 0;
  return incidentClass === "overload" ? lost - noise(played) : lost;
}

export function worstFirst(incidentClass: IncidentClass, all: Played[], preset: string): Played[] {
  return all.toSorted((a, b) => badness(incidentClass, b, preset) - badness(incidentClass, a, preset));
}

export function judge(incidentClass: IncidentClass, all: Played[], preset: string): Verdict[] {
  const values = all.map((played) => badness(incidentClass, played, preset));
  const over = (limit: number): number => values.filter((value) => value > limit + EPSILON).length;
  const worst = Math.max(...values).toFixed(2);
  if (incidentClass === "outage") {
    const busy = all.filter(({ draw }) => draw.ratePerReplica >= BUSY).length;
    const target = `at most 1.2x once settled, from ${BUSY} requests a second for each replica`;
    return [{ target, found: `${over(1.2)} of ${busy} over; worst ${worst}x`, met: over(1.2) === 0 }];
  }
  if (incidentClass === "overload") {
    const target = "never fewer served than plain retries, beyond noise";
    return [{ target, found: `${over(0)} of ${all.length} serve fewer`, met: over(0) === 0 }];
  }
  return [
    { target: "a mean loss of at most 0.3 points", found: mean(values).toFixed(2), met: mean(values) <= 0.3 },
    {
      target: "at most 2% of draws over 2 points",
      found: `${over(2)} of ${all.length}`,
      met: over(2) <= 0.02 * all.length,
    },
    { target: "none over 5 points", found: `${over(5)}; worst ${worst}`, met: over(5) === 0 },
  ];
}
