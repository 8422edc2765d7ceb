import { recoverySeconds } from "../../src/drill/checks.ts";
import type { Tally, VariantResult } from "../../src/drill/result.ts";
import type { Runner } from "../../src/drill/runner.ts";
import { resolveScenario } from "../../src/drill/scenario/resolve.ts";
import { useModule } from "../module.ts";
import { AFTERWARDS, BASELINE, type Draw, MEASURED, PLAIN } from "./draw.ts";

export interface Figures {
  sent: number;
  /** In percent. */
  served: number;
  /** Points of requests served that plain retries have over this variant. */
  lost: number;
  /** On the watched service that has most, as a multiple of what it gets with no retries. */
  load: number;
  /** Seconds from the end of the faults; Infinity for never. */
  recovery: number;
  /** Requests that failed when all should have been well again. */
  failedAfterwards: number;
}

export interface Played {
  draw: Draw;
  /** By variant. */
  figures: Record<string, Figures>;
}

/** A variant of a few requests has its faults from the start, and ends before the phase. */
function measured({ phases, overall }: VariantResult): Tally {
  return phases[MEASURED]!.sent > 0 ? phases[MEASURED]! : overall;
}

/**
 * What arrived while the phase lasted, per request sent in it. To count an outage's work with the request that caused
 * it would take in the retries that are rightly let through once it is over.
 */
function loadDuring(
  { measuredMs: [from = 0, until = 0] }: Draw,
  { timeline }: VariantResult,
  service: string,
): number {
  const { stepMs, sent, received } = timeline;
  const sum = (counts: number[] = []): number =>
    counts.slice(Math.ceil(from / stepMs), Math.floor(until / stepMs)).reduce((all, count) => all + count, 0);
  return sum(received[service]) / sum(sent);
}

/** Every variant meets the same bad luck, since the seed and not the timing decides which attempts fail. */
export async function play(draw: Draw, runner: Runner, module?: string): Promise<Played> {
  const results = new Map<string, VariantResult>();
  for (const variant of useModule(resolveScenario(draw.file), module).variants) {
    results.set(variant.name, await runner.run(variant, { maxRequests: Infinity }));
  }
  const baseline = results.get(BASELINE)!.overall.services;
  results.delete(BASELINE);
  const reached = draw.watched.filter((service) => baseline[service]!.load > 0);
  const figuresOf = (result: VariantResult): Figures => {
    const { sent, served, services } = measured(result);
    const afterwards = result.phases[AFTERWARDS]!;
    const isSettled = draw.lot.incidentClass === "outage" && result.name !== PLAIN;
    const loadOn = (name: string): number =>
      isSettled ? loadDuring(draw, result, name) : services[name]!.load;
    return {
      sent,
      served: 100 * served,
      lost: 100 * (measured(results.get(PLAIN)!).served - served),
      load: Math.max(0, ...reached.map((name) => loadOn(name) / baseline[name]!.load)),
      recovery: recoverySeconds(result) ?? Infinity,
      failedAfterwards: afterwards.sent - afterwards.succeeded,
    };
  };
  return {
    draw,
    figures: Object.fromEntries([...results].map(([name, result]) => [name, figuresOf(result)])),
  };
}
