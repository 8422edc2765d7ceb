import type { Reason, Tally, Timeline, VariantResult } from "../result.ts";
import { troubleEnds } from "../scenario/faults.ts";
import type { Variant, Window } from "../scenario/types.ts";
import { recoveryMs } from "./recovery.ts";
import { within } from "./window.ts";

const FINEST_STEP_MS = 50;
const MAX_STEPS = 120;

/** Counts by step of time. A sparse map, because most of a large mesh is idle. */
class Series {
  readonly #counts = new Map<number, number>();

  add(ms: number): void {
    const step = Math.floor(ms / FINEST_STEP_MS);
    this.#counts.set(step, (this.#counts.get(step) ?? 0) + 1);
  }

  coarsen(stepMs: number, steps: number): number[] {
    const counts = new Array<number>(steps).fill(0);
    for (const [step, count] of this.#counts) {
      counts[Math.min(steps - 1, Math.floor((step * FINEST_STEP_MS) / stepMs))]! += count;
    }
    return counts;
  }
}

/** The shortest of 50, 100, 250, 500, 1000, ... ms that does not make too many steps. */
function stepFor(durationMs: number): number {
  for (let scale = 1; ; scale *= 10) {
    const step = [50, 100, 250].map((ms) => ms * scale).find((ms) => durationMs / ms < MAX_STEPS);
    if (step !== undefined) return step;
  }
}

class Counter {
  sent = 0;
  succeeded = 0;
  readonly services: Map<string, { received: number; verdicts: Partial<Record<Reason, number>> }>;

  constructor(
    readonly window: Window,
    variant: Variant,
  ) {
    this.services = new Map(
      [...variant.services.keys()].map((name) => [name, { received: 0, verdicts: {} }]),
    );
  }

  tally(): Tally {
    const { sent, succeeded } = this;
    const perRequest = (count: number): number => (sent === 0 ? 0 : count / sent);
    const services = [...this.services].map(
      ([name, { received, verdicts }]) =>
        [name, { received, load: perRequest(received), verdicts: { ...verdicts } }] as const,
    );
    return { sent, succeeded, served: perRequest(succeeded), services: Object.fromEntries(services) };
  }
}

/** Keeps the score of one run. Times are since the load began. */
export class Recorder {
  readonly #overall: Counter;
  readonly #phases: Map<string, Counter>;
  readonly #counters: Counter[];
  readonly #sentAt: number[] = [];
  readonly #served: boolean[] = [];
  readonly #sent = new Series();
  readonly #succeeded = new Series();
  readonly #received = new Map<string, Series>();

  constructor(private readonly variant: Variant) {
    this.#overall = new Counter({ from: variant.load.warmup }, variant);
    this.#phases = new Map([...variant.phases].map(([name, window]) => [name, new Counter(window, variant)]));
    this.#counters = [this.#overall, ...this.#phases.values()];
  }

  #countersOf(root: number): Counter[] {
    return this.#counters.filter((counter) => within(counter.window, root, this.#sentAt[root] ?? 0));
  }

  sent(root: number, ms: number): void {
    this.#sentAt[root] = ms;
    this.#served[root] = false;
    this.#sent.add(ms);
    for (const counter of this.#countersOf(root)) counter.sent++;
  }

  succeeded(root: number): void {
    this.#served[root] = true;
    this.#succeeded.add(this.#sentAt[root]!);
    for (const counter of this.#countersOf(root)) counter.succeeded++;
  }

  received(service: string, root: number, ms = this.#sentAt[root] ?? 0): void {
    if (!this.#received.has(service)) this.#received.set(service, new Series());
    this.#received.get(service)!.add(ms);
    for (const counter of this.#countersOf(root)) counter.services.get(service)!.received++;
  }

  verdict(service: string, root: number, reason: Reason): void {
    for (const counter of this.#countersOf(root)) {
      const { verdicts } = counter.services.get(service)!;
      verdicts[reason] = (verdicts[reason] ?? 0) + 1;
    }
  }

  summarize(durationMs: number): Pick<VariantResult, "recoveryMs" | "overall" | "phases" | "timeline"> {
    const stepMs = stepFor(durationMs);
    const coarsen = (series: Series): number[] => series.coarsen(stepMs, Math.floor(durationMs / stepMs) + 1);
    const timeline: Timeline = {
      stepMs,
      sent: coarsen(this.#sent),
      succeeded: coarsen(this.#succeeded),
      received: Object.fromEntries([...this.#received].map(([name, series]) => [name, coarsen(series)])),
    };
    const phases = Object.fromEntries([...this.#phases].map(([name, counter]) => [name, counter.tally()]));
    const recovery = recoveryMs(troubleEnds(this.variant), this.#sentAt, this.#served);
    return {
      ...(recovery !== undefined && { recoveryMs: recovery }),
      overall: this.#overall.tally(),
      phases,
      timeline,
    };
  }
}
