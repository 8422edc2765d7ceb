// Timing variants one after another gives about 20% noise. Run at the same time on one core, they suffer the
// same noise, and the ratio of their CPU time per request is steady to about 2%.

import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { LOAD_CORE, type Sidecar } from "./sidecar.ts";

const SCRIPT = fileURLToPath(new URL("requests.lua", import.meta.url));
const ROUND_SECONDS = 2;
const WARM_UP_ROUNDS = 1;

export type Traffic = "/orders" | "/fail/orders";
/** CPU microseconds per request, by variant. */
export type Round = Record<string, number>;

async function costOf(sidecar: Sidecar, path: Traffic): Promise<number> {
  const before = sidecar.cpuMicroseconds();
  const wrk = ["wrk", "-t1", "-c16", `-d${ROUND_SECONDS}s`, "-s", SCRIPT, sidecar.url + path];
  const { stdout } = await promisify(execFile)("taskset", ["--cpu-list", LOAD_CORE, ...wrk]);
  const { requests, failed, broken } = JSON.parse(stdout.trim().split("\n").at(-1)!);
  if (broken > 0 || failed !== (path === "/orders" ? 0 : requests))
    throw new Error(`Wrong answers:\n${stdout}`);
  return (sidecar.cpuMicroseconds() - before) / requests;
}

export async function measure(
  sidecars: Record<string, Sidecar>,
  path: Traffic,
  count: number,
): Promise<Round[]> {
  const rounds: Round[] = [];
  for (let i = 0; i < WARM_UP_ROUNDS + count; i++) {
    const costs = Object.entries(sidecars).map(async ([name, sidecar]) => [
      name,
      await costOf(sidecar, path),
    ]);
    rounds.push(Object.fromEntries(await Promise.all(costs)));
  }
  return rounds.slice(WARM_UP_ROUNDS);
}

export function quantile(values: number[], share: number): number {
  return values.toSorted((a, b) => a - b)[Math.round((values.length - 1) * share)]!;
}

export interface Spread {
  median: number;
  /** The middle half of the rounds. */
  quartiles: [number, number];
}

export function spread(rounds: Round[], figure: (round: Round) => number): Spread {
  const values = rounds.map(figure);
  return { median: quantile(values, 0.5), quartiles: [quantile(values, 0.25), quantile(values, 0.75)] };
}
