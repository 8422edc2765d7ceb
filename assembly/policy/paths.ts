// One path of a dependency may hang or fail while the others are well. Its calls would use up the retries of
// all, so a path that has been answering, and whose own calls give no ground for it, is spared.

import { nextRetries, Tokens } from "./buckets";
import { CallReport } from "./call-report";
import { nextTimeouts, timeoutsForbidRetry } from "./guard";
import { Share } from "./scores";
import { isWithin, SECOND, Time } from "./time";

const MAX_PATHS = 16;
const MAX_RETRIES: Tokens = 10;
const LATELY: Time = 5 * SECOND;

class PathRecord {
  key: u64 = 0;
  lastSuccess: Time = 0;
  timeouts: Share = 0;
  retries: Tokens = 0;
}

/** The paths that succeeded last. Kept by each worker, and only while the dependency has failures. */
export class Paths {
  private records: PathRecord[] = [];

  learn(key: u64, call: CallReport): void {
    let record = this.find(key);
    if (record == null && call.succeeded) record = this.admit(key);
    if (record == null) return;
    if (call.succeeded) record.lastSuccess = call.ended;
    record.timeouts = nextTimeouts(record.timeouts, call);
    record.retries = min(nextRetries(record.retries, call), MAX_RETRIES);
  }

  isSpared(key: u64, time: Time): bool {
    const record = this.find(key);
    if (record == null || !isWithin(LATELY, record.lastSuccess, time)) return false;
    return record.retries >= 1 && !timeoutsForbidRetry(record.timeouts, true);
  }

  private find(key: u64): PathRecord | null {
    for (let i = 0; i < this.records.length; i++) if (this.records[i].key == key) return this.records[i];
    return null;
  }

  private admit(key: u64): PathRecord {
    if (this.records.length < MAX_PATHS) this.records.push(new PathRecord());
    let stalest = this.records[0];
    for (let i = 1; i < this.records.length; i++) {
      if (this.records[i].lastSuccess < stalest.lastSuccess) stalest = this.records[i];
    }
    stalest.key = key;
    stalest.timeouts = 0;
    stalest.retries = 2;
    return stalest;
  }
}
