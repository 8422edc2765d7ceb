// Timing variants one after another gives about 20% noise. Run at the same time on one core, they suffer the
// same noise, and the ratio of their CPU time per request is steady to about 2%.

import { setTimeout } from "node:timers/promises";
import { Load } from "./load.ts";
import { type Setup, Sidecar } from "./sidecar.ts";
import type { Variant, VariantName } from "./variants.ts";

/** A worker rests 10 s after its first request, and learns that it is busy in windows of 2 s. */
export const WARM_UP_SECONDS = 13;
/** At full load before a round counts: for caches, connection pools and V8's compiler. */
const RUN_UP_SECONDS = 1;
const ROUND_SECONDS = 2;
/** So many groups warm up while one is measured. */
const GROUPS_AHEAD = 4;

export interface Bench {
  /** The path of the build under measurement. */
  module: string;
  variants: Record<VariantName, Variant>;
  rounds: number;
  folder: string;
}

export interface Trial extends Setup {
  names: VariantName[];
  /** The share of requests that fail. */
  failing: number;
  roundSeconds?: number;
}

export interface Cost {
  /** Of CPU time, for each request. */
  microseconds: number;
  /** The share of requests that the filter handled at rest. */
  atRest: number;
}

export type Round = Partial<Record<VariantName, Cost>>;

/** One Envoy for each variant, all under the same load. */
export class Group {
  readonly loads = new Map<VariantName, Load>();
  private warmAt = 0;

  static async start({ variants }: Bench, trial: Trial, seed: number): Promise<Group> {
    const group = new Group();
    for (const name of trial.names)
      group.loads.set(name, new Load(await Sidecar.start(variants[name], trial), trial, seed));
    return group;
  }

  sidecar(name: VariantName): Sidecar {
    return this.loads.get(name)!.sidecar;
  }

  beginWarmUp(): void {
    for (const load of this.loads.values()) load.trickle();
    this.warmAt = performance.now() + WARM_UP_SECONDS * 1000;
  }

  async endWarmUp(): Promise<void> {
    await setTimeout(Math.max(0, this.warmAt - performance.now()));
    await this.each((load) => load.pause());
    await this.saturate(RUN_UP_SECONDS);
  }

  /** Returns how many requests each variant served. */
  saturate(seconds: number): Promise<number[]> {
    const end = performance.now() + seconds * 1000;
    return this.each((load) => load.saturate(() => performance.now() > end));
  }

  async measure(seconds = ROUND_SECONDS): Promise<Round> {
    const countsBefore = await this.each(({ sidecar }) => sidecar.counts());
    const cpuBefore = await this.each(({ sidecar }) => sidecar.cpuMicroseconds());
    const served = await this.saturate(seconds);
    const cpu = await this.each(({ sidecar }) => sidecar.cpuMicroseconds());
    const counts = await this.each(({ sidecar }) => sidecar.counts());
    const round: Round = {};
    for (const [i, name] of [...this.loads.keys()].entries()) {
      const counted = counts[i]!.requests - countsBefore[i]!.requests;
      // A filter that failed to load, or went inert, would look very cheap.
      if (this.sidecar(name).variant.isBuckstop && counted < served[i]! / 2)
        throw new Error(`"${name}" counted ${counted} of ${served[i]} requests. Is the filter running?`);
      round[name] = {
        microseconds: (cpu[i]! - cpuBefore[i]!) / served[i]!,
        atRest: (counts[i]!.atRest - countsBefore[i]!.atRest) / Math.max(counted, 1),
      };
    }
    return round;
  }

  async stop(): Promise<void> {
    await this.each((load) => load.pause());
    await this.each((load) => load.hangUp());
    await this.each(({ sidecar }) => sidecar.envoy.stop());
  }

  each<T>(work: (load: Load) => T | Promise<T>): Promise<T[]> {
    return Promise.all([...this.loads.values()].map(work));
  }
}

/** Two Envoys with one config differ by a few percent for as long as they run, so each round has new ones. */
export async function compare(bench: Bench, trial: Trial): Promise<Round[]> {
  const rounds: Round[] = [];
  const queue: Group[] = [];
  try {
    while (rounds.length < bench.rounds) {
      while (queue.length < Math.min(GROUPS_AHEAD, bench.rounds - rounds.length)) {
        queue.push(await Group.start(bench, trial, rounds.length + queue.length + 1));
        queue.at(-1)!.beginWarmUp();
      }
      await queue[0]!.endWarmUp();
      rounds.push(await queue[0]!.measure(trial.roundSeconds));
      await queue.shift()!.stop();
    }
    return rounds;
  } finally {
    await Promise.all(queue.map((group) => group.stop()));
  }
}
