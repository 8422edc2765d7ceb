import type { Cancel, Clock } from "../workload/transport.ts";

export class RealClock implements Clock {
  readonly #pending = new Set<Cancel>();
  #stopped = false;

  now(): number {
    return performance.now();
  }

  after(ms: number, action: () => void): Cancel {
    if (this.#stopped) return () => {};
    const fire = (): void => {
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
