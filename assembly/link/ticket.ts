// The inbound role's side of the ledger: opens a request, moves it to the annex if it lasts, and closes it.

import { scratch } from "../host/arena";
import { Bytes } from "../host/bytes";
import { Rows } from "../host/rows";
import { MAX_TRIES } from "../host/shared";
import { now, randomId, SECOND, Time } from "../host/system";
import { ANNEX, Bucket, bucketOf, Entry } from "./bucket";
import { FailedCall } from "./failed-call";
import { LinkKeys } from "./keys";
import { formatToken, Trait } from "./link";

/** A move costs as much as opening and closing, so it is for requests that are too slow to be frequent. */
const MOVE_AFTER: Time = 5 * SECOND;

/** The ends of this VM's queue of open requests that have not had their turn to move. */
let oldest: Ticket | null = null;
let newest: Ticket | null = null;

/** The inbound role's hold on one request. */
export class Ticket {
  private request: u64 = 0;
  /** The buckets with an entry, 16 bits each, the first lowest. */
  private buckets: u64 = 0;
  openedAt: Time = 0;
  private older: Ticket | null = null;
  private newer: Ticket | null = null;
  private bucketCount: i32 = 0;
  traits: i32 = 0;

  get isOpen(): bool {
    return this.bucketCount > 0;
  }

  /** Only until the request moves. */
  get token(): Bytes {
    return formatToken(this.request, this.bucketAt(0), this.traits);
  }

  /** False if an entry found no room. The request may still be open under its other keys. */
  open(keys: LinkKeys, traits: i32): bool {
    this.buckets = 0;
    this.traits = traits;
    this.openedAt = now();
    this.request = randomId();
    if (this.request == 0) return false;

    // One move for each new request keeps up with any rate, and holds none of them up for long.
    const first = oldest;
    if (first != null && this.openedAt - first.openedAt >= MOVE_AFTER) first.moveToAnnex(this.openedAt);

    let isComplete = true;
    for (let i = 0; i < keys.length; i++) if (!this.enter(keys.at(i))) isComplete = false;
    // With no key, or no room under any, the token still needs an entry to name.
    if (!this.isOpen && !this.enter(this.request)) return false;
    this.joinQueue();
    return isComplete;
  }

  /** Returns the request's failed calls. */
  close(callerLeft: bool): Rows<FailedCall> {
    if (callerLeft) this.traits |= Trait.CallerLeft;
    this.leaveQueue();
    const failures = Rows.create<FailedCall>();
    for (let i = 0; i < this.bucketCount; i++) this.leave(this.bucketAt(i), this.traits != 0, failures);
    this.bucketCount = 0;
    return failures;
  }

  private bucketAt(index: i32): i32 {
    return <u16>(this.buckets >> (16 * index));
  }

  private enter(key: u64): bool {
    const entry = scratch<Entry>();
    entry.request = this.request;
    entry.key = key;
    entry.since = this.openedAt;
    entry.traits = <u8>this.traits;
    if (!insert(entry)) return false;
    this.buckets |= (<u64>bucketOf(key)) << (16 * this.bucketCount++);
    return true;
  }

  private leave(index: i32, isRemembered: bool, failures: Rows<FailedCall>): void {
    const takenBefore = failures.length;
    for (let tries = 0; tries < MAX_TRIES; tries++) {
      const bucket = Bucket.read(index);
      failures.length = takenBefore;
      bucket.takeFailures(this.request, failures);
      // Only a new entry clears a bucket of old closed ones, and an annex may see none for long.
      const goingBack = Rows.create<Entry>();
      for (let i = bucket.entries.length - 1; i >= 0; i--) {
        const entry = bucket.entries.at(i);
        if (entry.request != this.request) continue;
        if (isRemembered) {
          entry.traits = <u8>(this.traits | Trait.Closed);
          entry.since = now();
          if (index < ANNEX) continue;
          goingBack.push(entry);
        }
        bucket.entries.remove(i);
      }
      if (!bucket.save()) continue;
      for (let i = 0; i < goingBack.length; i++) insert(goingBack.at(i));
      return;
    }
  }

  private moveToAnnex(time: Time): void {
    this.leaveQueue();
    for (let i = 0; i < this.bucketCount; i++) {
      if (this.moveOutOf(this.bucketAt(i), time)) this.buckets |= (<u64>ANNEX) << (16 * i);
    }
  }

  /**
   * Writes the annex first, so that whoever misses the request in the bucket finds it there. To stay is harmless,
   * so it does at any obstacle: a failed call of its own, no room, or another worker's write.
   */
  private moveOutOf(index: i32, time: Time): bool {
    const bucket = Bucket.read(index);
    const failures = Rows.create<FailedCall>();
    bucket.takeFailures(this.request, failures);
    if (failures.length > 0 || bucket.find(this.request) == null) return false;

    const annex = Bucket.read(index + ANNEX);
    for (let i = bucket.entries.length - 1; i >= 0; i--) {
      if (bucket.entries.at(i).request != this.request) continue;
      if (!annex.add(bucket.entries.at(i), time)) return false;
      bucket.entries.remove(i);
    }
    if (!annex.save()) return false;
    if (bucket.save()) return true;
    // Any failure that reached the copy meanwhile is in the bucket too.
    this.leave(index + ANNEX, false, failures);
    return false;
  }

  private joinQueue(): void {
    const last = newest;
    if (last != null) last.newer = this;
    else oldest = this;
    this.older = last;
    newest = this;
  }

  private leaveQueue(): void {
    const older = this.older;
    const newer = this.newer;
    if (older != null) older.newer = newer;
    else if (oldest == this) oldest = newer;
    if (newer != null) newer.older = older;
    else if (newest == this) newest = older;
    this.older = this.newer = null;
  }
}

/** False if there is no room. */
function insert(entry: Entry): bool {
  for (let tries = 0; tries < MAX_TRIES; tries++) {
    const bucket = Bucket.read(bucketOf(entry.key));
    if (!bucket.add(entry, entry.since)) return false;
    if (bucket.save()) return true;
  }
  return false;
}
