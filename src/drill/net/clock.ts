import type { Cancel, Clock } from "../workload/transport.ts";

export class RealClock implements Clock {
  /** The most that a timer has been late. */
  worstLagMs = 0;

  readonly #pending = new Set<Cancel>();
  #stopped = false;

  now(): number {
    return performance.now();
  }

  after(ms: number, action: () => void): Cancel {
    if (this.#stopped) return () => {};
    const due = this.now() + ms;
    const fire = (): void => {
      if (ms > 0) this.worstLagMs = Math.max(this.worstLagMs, this.now() - due);
      this.#pending.delete(cancel);
      action();
    };
    // setTimeout never waits less than a millisecond.
    const immediate = ms <= 0 ? setImmediate(fire) : undefined;
    const timeout = ms > 0 ? setTimeout(fire, ms) : undefined;
    const cancel = (): void => {
      this.#pending.delete(cancel);
      clearImmediate(immediate);
      clearTimeout(timeout);
    };
    this.#pending.add(cancel);
    return cancel;
  }

  /** No action runs after this. */
  stop(): void {
    this.#stopped = true;
    for (const cancel of this.#pending) cancel();
  }
}
