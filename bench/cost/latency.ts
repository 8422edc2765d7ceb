import { setTimeout } from "node:timers/promises";
import { quantile } from "../statistics.ts";
import type { Figure } from "./figures.ts";
import type { Load } from "./load.ts";
import { type Bench, Group } from "./paired.ts";
import { withDependency } from "./sidecar.ts";
import { HEALTHY } from "./targets.ts";
import type { VariantName } from "./variants.ts";

const PER_SECOND = 200;
const REQUESTS_PER_ROUND = 400;
const FILTERED: VariantName[] = ["default", "awake"];

/** Microseconds for each request. The variants take turns on one timetable, so noise falls on all alike. */
async function latencies(loads: Load[], count: number): Promise<number[][]> {
  const timings: number[][] = loads.map(() => []);
  const start = performance.now();
  for (let turn = 0; turn < count * loads.length; turn++) {
    const early = start + (turn * 1000) / (PER_SECOND * loads.length) - performance.now();
    if (early > 0) await setTimeout(early);
    timings[turn % loads.length]!.push(await loads[turn % loads.length]!.time());
  }
  return timings;
}

export async function addedLatency(bench: Bench): Promise<Figure[]> {
  const [plain, ...filtered] = await withDependency(undefined, async (dependency) => {
    const group = await Group.start(
      bench,
      { names: ["no filter", ...FILTERED], failing: HEALTHY, dependency },
      1,
    );
    try {
      group.beginWarmUp();
      await group.endWarmUp();
      return await latencies([...group.loads.values()], REQUESTS_PER_ROUND * bench.rounds);
    } finally {
      await group.stop();
    }
  });
  return [0.5, 0.99].flatMap((share): Figure[] => [
    { name: `p${share * 100}, no filter`, unit: "us", median: quantile(plain!, share) },
    ...FILTERED.map((name, index): Figure => {
      const median = quantile(filtered[index]!, share) - quantile(plain!, share);
      return { name: `p${share * 100} added by ${name}`, unit: "us", median };
    }),
  ]);
}
