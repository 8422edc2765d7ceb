import TinyQueue from "tinyqueue";
import type { Cancel, Clock } from "../workload/transport.ts";

interface Timer {
  at: number;
  /** Timers that are due together fire in the order in which they were set. */
  order: number;
  action: (() => void) | undefined;
}

/** Time that jumps from each timer to the next. */
export class VirtualClock implements Clock {
  private readonly timers = new TinyQueue<Timer>([], (a, b) => a.at - b.at || a.order - b.order);
  private time = 0;
  private timersSet = 0;

  now(): number {
    return this.time;
  }

  after(ms: number, action: () => void): Cancel {
    const timer: Timer = { at: this.time + Math.max(0, ms), order: this.timersSet++, action };
    this.timers.push(timer);
    return () => {
      timer.action = undefined;
    };
  }

  /** Fires the next timer. False if none is left. */
  step(): boolean {
    for (let timer = this.timers.pop(); timer; timer = this.timers.pop()) {
      if (!timer.action) continue;
      this.time = timer.at;
      timer.action();
      return true;
    }
    return false;
  }
}
