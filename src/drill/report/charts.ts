/** The data that assets/drill/page.js draws. */
import type { DrillResult, Timeline } from "../result.ts";
import type { Fault, Scenario, Variant } from "../scenario/types.ts";
import type { Mark } from "../scenario/units.ts";
import { describeFault } from "./faults.ts";
import { mostLoaded, peakLoad } from "./summary.ts";

const MAX_LINES = 5;

export interface Chart {
  seconds: number[];
  /** In percent; null where nothing was sent. */
  served: (number | null)[];
  /** Requests a second. */
  sent: number[];
  received: { service: string; rate: number[] }[];
  /** One for each stretch of time that has faults of its own. */
  bands: Band[];
  /** The faults that last the whole run. */
  throughout: string[];
}

/** Times are in seconds. */
interface Band {
  from: number;
  until: number;
  label: string;
}

function secondsAt(mark: Mark, { sent, stepMs }: Timeline): number {
  if ("ms" in mark) return mark.ms / 1000;
  let before = 0;
  for (const [step, count] of sent.entries()) {
    if (before + count > mark.requests) return ((step + (mark.requests - before) / count) * stepMs) / 1000;
    before += count;
  }
  return (sent.length * stepMs) / 1000;
}

function isTimed({ window }: Fault): boolean {
  return window.from !== undefined || window.until !== undefined;
}

function bandsOf(faults: Fault[], timeline: Timeline, end: number): Band[] {
  const bands: Band[] = [];
  for (const fault of faults) {
    const from = fault.window.from ? secondsAt(fault.window.from, timeline) : 0;
    const until = Math.min(end, fault.window.until ? secondsAt(fault.window.until, timeline) : end);
    const same = bands.find((band) => band.from === from && band.until === until);
    if (same) same.label += `; ${describeFault(fault)}`;
    else if (from < until) bands.push({ from, until, label: describeFault(fault) });
  }
  return bands;
}

function chartOf(variant: Variant, timeline: Timeline, services: string[]): Chart {
  // The last step is cut short, and a timed load has a tail of old work. Both would read as a recovery.
  const steps = Math.max(
    1,
    Math.min(timeline.sent.length - 1, Math.floor(variant.load.durationMs / timeline.stepMs)),
  );
  const stepSeconds = timeline.stepMs / 1000;
  const sent = timeline.sent.slice(0, steps);
  const rate = (counts: number[]): number[] =>
    sent.map((_, step) => Math.round((counts[step] ?? 0) / stepSeconds));
  return {
    seconds: sent.map((_, step) => (step + 0.5) * stepSeconds),
    served: sent.map((count, step) => (count === 0 ? null : (100 * timeline.succeeded[step]!) / count)),
    sent: rate(sent),
    received: services.map((service) => ({ service, rate: rate(timeline.received[service] ?? []) })),
    bands: bandsOf(variant.faults.filter(isTimed), timeline, steps * stepSeconds),
    throughout: variant.faults.filter((fault) => !isTimed(fault)).map(describeFault),
  };
}

/** One for each variant. The lines are those of the faulty services, then of those with most extra load. */
export function chartsOf(scenario: Scenario, result: DrillResult): Chart[] {
  const faulty = scenario.variants.flatMap(({ faults }) => faults.map((fault) => fault.service));
  const amplified = mostLoaded(result, MAX_LINES - 1).filter((name) => peakLoad(result, name) > 1);
  const services = [...new Set([...faulty, ...amplified.reverse()])].slice(0, MAX_LINES);
  return result.variants.map(({ timeline }, index) => chartOf(scenario.variants[index]!, timeline, services));
}
