// Whether this worker rests. One shared record wakes the whole sidecar, and each worker looks at it now and then.

import { copy } from "../bytes";
import { Cell, Table } from "../host/shared";
import { now, randomId } from "../host/system";
import { CALLS_PER_SAMPLE, FIRST_WATCH, isBusy, nextWatch, RATE_WINDOW } from "../policy/rest";
import { isWithin, MILLISECOND, SECOND, Time } from "../policy/time";

const LOOK_EVERY: Time = 25 * MILLISECOND;
/** The shared times are renewed no more often than this. */
const RENEW_EVERY: Time = SECOND;

const CLOCK_READS_PER_SECOND = 200;
const MAX_STREAMS_PER_CLOCK = 8;

/** This layout is stored. */
@unmanaged
class Vigil {
  awakeUntil: Time = 0;
  /** How long trouble keeps the sidecar awake. */
  watch: Time = 0;
  /** When a worker last let a stream pass at rest, or 0. */
  lastRest: Time = 0;
}

class Rest {
  /** The clock as last read: a few streams ago, on a very busy worker. */
  time: Time = 0;
  private streamsPerClock: i32 = 1;
  private streamsToClock: i32 = 0;

  /** This worker's copy. */
  private vigil: Vigil = changetype<Vigil>(memory.data(offsetof<Vigil>(), 8));
  private lookedAt: Time = 0;

  /** A new worker first sees for itself that all is well, and how its calls are linked. */
  private firstStream: Time = 0;
  private windowBegan: Time = 0;
  private requests: i32 = 0;
  private calls: i32 = 0;
  private isBusy: bool = false;

  /** Counts a new stream, and returns whether it begins at rest. */
  @inline
  admit(isRequest: bool): bool {
    if (isRequest) this.requests++;
    else this.calls++;
    return (--this.streamsToClock > 0 && this.mayRest(this.time)) || this.admitByClock();
  }

  private admitByClock(): bool {
    this.streamsToClock = this.streamsPerClock;
    const time = (this.time = now());
    if (!isWithin(LOOK_EVERY, this.lookedAt, time)) this.look(time);
    return this.mayRest(time);
  }

  /** Whether any worker may have let a stream pass at rest since a time. */
  hasRestedSince(time: Time): bool {
    return this.vigil.lastRest != 0 && this.vigil.lastRest + 2 * RENEW_EVERY > time;
  }

  /** Keeps the sidecar awake. Returns whether it was at rest until now. */
  wake(time: Time): bool {
    const awakeFor = this.vigil.awakeUntil - time;
    if (awakeFor > 0 && awakeFor + RENEW_EVERY > this.vigil.watch) return false;
    const cell = Cell.read(Table.Rest, 0);
    while (true) {
      const vigil = cell.record<Vigil>();
      const wasResting = vigil.awakeUntil <= time && vigil.lastRest >= max(vigil.awakeUntil, 1);
      if (wasResting) vigil.watch = nextWatch(vigil.watch, time - vigil.awakeUntil);
      vigil.watch = max(vigil.watch, FIRST_WATCH);
      vigil.awakeUntil = time + vigil.watch;
      this.adopt(vigil);
      if (cell.commitRecord(vigil)) return wasResting;
    }
  }

  @inline
  private mayRest(time: Time): bool {
    return this.isBusy && time >= this.vigil.awakeUntil && time - this.firstStream >= FIRST_WATCH;
  }

  private look(time: Time): void {
    this.lookedAt = time;
    if (this.firstStream == 0) this.firstStream = this.windowBegan = time;
    if (time - this.windowBegan >= RATE_WINDOW) {
      const perSecond = <i32>((max(this.requests, this.calls) * SECOND) / (time - this.windowBegan));
      this.isBusy = isBusy(perSecond, this.isBusy);
      this.streamsPerClock = min(perSecond / CLOCK_READS_PER_SECOND, MAX_STREAMS_PER_CLOCK);
      this.windowBegan = time;
      this.requests = this.calls = 0;
    }

    const cell = Cell.read(Table.Rest, 0);
    const vigil = cell.record<Vigil>();
    this.adopt(vigil);
    if (!this.mayRest(time) || isWithin(RENEW_EVERY, vigil.lastRest, time)) return;
    this.vigil.lastRest = vigil.lastRest = time;
    cell.commitRecord(vigil);
  }

  private adopt(vigil: Vigil): void {
    copy(changetype<usize>(this.vigil), changetype<usize>(vigil), offsetof<Vigil>());
  }
}

/** One for all the roles in a worker's VM. */
export const rest = new Rest();

/** Picks one stream at a random place in each run of them, so that the total is exact and no rhythm can hide. */
export class Sampler {
  private seen: u32 = 0;
  private picked: u32 = 0;

  @inline
  draw(): bool {
    const place = this.seen++ % CALLS_PER_SAMPLE;
    if (place == 0) this.picked = <u32>randomId() % CALLS_PER_SAMPLE;
    return place == this.picked;
  }
}
