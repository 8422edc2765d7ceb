// One path of a dependency may hang or fail while the others are well. Its failures would use up the retries of
// all, and their successes would earn it lifts. So a path whose own calls give no ground for a denial is spared,
// and one that only fails is not lifted.

import { nextRetries, Tokens } from "./buckets";
import { CallReport } from "./call-report";
import { nextTimeouts, timeoutsForbidRetry } from "./guard";
import { Health } from "./health";
import { Share } from "./scores";
import { isWithin, SECOND, Time } from "./time";

const MAX_PATHS = 16;
const FIRST_RETRIES: Tokens = 2;
const MAX_RETRIES: Tokens = 10;
const FAILURES_OF_THE_DEAD = 3;
const A_MOMENT: Time = 2 * SECOND;
const LATELY: Time = 5 * SECOND;

class PathRecord {
  key: u32 = 0;
  lastCall: Time = 0;
  lastSuccess: Time = 0;
  timeouts: Share = 0;
  retries: Tokens = 0;
  failuresInARow: i32 = 0;
}

/** A dependency's latest kinds of path. Each worker keeps its own. */
export class Paths {
  private records: PathRecord[] = [];

  learn(call: CallReport): void {
    const known = this.find(call.path);
    const record = known != null ? known : this.admit(call.path);
    record.lastCall = call.ended;
    if (call.isTrouble) record.failuresInARow++;
    if (call.succeeded) {
      record.lastSuccess = max(record.lastSuccess, call.ended);
      record.failuresInARow = 0;
    }
    record.timeouts = nextTimeouts(record.timeouts, call);
    record.retries = min(nextRetries(record.retries, call), MAX_RETRIES);
  }

  isSpared(key: u32, isDispensable: bool, time: Time): bool {
    const record = this.find(key);
    if (record == null || !isWithin(LATELY, record.lastSuccess, time)) return false;
    const timesOut = isDispensable ? record.timeouts > 0 : timeoutsForbidRetry(record.timeouts, true);
    return record.retries >= 1 && !timesOut;
  }

  isAnswering(key: u32, time: Time): bool {
    const record = this.find(key);
    return record != null && isWithin(SECOND, record.lastSuccess, time);
  }

  isDead(key: u32, health: Health, time: Time): bool {
    const record = this.find(key);
    if (record != null && isWithin(A_MOMENT, record.lastSuccess, time)) return false;
    return health.failsAlone(key) || (record != null && this.keepsFailingAlone(record, time));
  }

  /** Where no other path has succeeded since, a run of failures is the dependency's, and may be bad luck. */
  private keepsFailingAlone(record: PathRecord, time: Time): bool {
    if (record.failuresInARow < FAILURES_OF_THE_DEAD || isWithin(LATELY, record.lastSuccess, time))
      return false;
    for (let i = 0; i < this.records.length; i++)
      if (this.records[i].lastSuccess > record.lastSuccess) return true;
    return false;
  }

  private find(key: u32): PathRecord | null {
    for (let i = 0; i < this.records.length; i++) if (this.records[i].key == key) return this.records[i];
    return null;
  }

  private admit(key: u32): PathRecord {
    if (this.records.length < MAX_PATHS) this.records.push(new PathRecord());
    let stalest = this.records[0];
    for (let i = 1; i < this.records.length; i++) {
      if (this.records[i].lastCall < stalest.lastCall) stalest = this.records[i];
    }
    stalest.key = key;
    stalest.lastSuccess = stalest.timeouts = stalest.failuresInARow = 0;
    stalest.retries = FIRST_RETRIES;
    return stalest;
  }
}
