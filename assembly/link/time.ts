// Linking by time, for apps that forward no headers: a request that fails just after a call did is taken to
// have failed because of it. Two scores keep chance from deciding. A dead optional dependency would take the
// blame for everything, so each dependency is scored by how many of its failures are taken and how many just
// expire. A failing background job would be blamed by a service that often fails by itself, so the sidecar is
// scored by how many of its failing requests find a call at all.

import { copy, Rows, scratch } from "../bytes";
import { Cell, Table } from "../host/shared";
import { now } from "../host/system";
import { ALL } from "../policy/scores";
import { isWithin, Time } from "../policy/time";
import { Score } from "../state/scores";
import { FailedCall } from "./failed-call";

/** The key of a dependency's score is its index. */
const SIDECAR_SCORE: u64 = 0xffff;
const MAX_KEPT = 32;
/** The first key of the table holds the failures that wait for a link. */
const LAST_FAILURE = 1;

/** With two of its ids, by which a request that began at rest can find it. This layout is stored. */
@unmanaged
class UnlinkedCall extends FailedCall {
  firstKey: u64 = 0;
  lastKey: u64 = 0;

  bears(key: u64): bool {
    return this.firstKey == key || this.lastKey == key;
  }
}

/** Keeps a settled failure that matched no request, for as long as `window`. */
export function keepUnlinked(call: FailedCall, firstKey: u64, lastKey: u64, window: Time): void {
  const unlinked = scratch<UnlinkedCall>();
  copy(changetype<usize>(unlinked), changetype<usize>(call), offsetof<FailedCall>());
  unlinked.firstKey = firstKey;
  unlinked.lastKey = lastKey;
  const cell = Cell.read(Table.Unlinked, 0);
  const expired = Rows.create<UnlinkedCall>();
  while (true) {
    const kept = readKept(cell, call.ended, window, expired);
    if (kept.length == MAX_KEPT) {
      expired.push(kept.at(0));
      kept.remove(0);
    }
    kept.push(unlinked);
    if (cell.commit(kept.toBytes())) break;
  }
  scoreExpired(expired);
}

/** For a failing request with no linked failure: the call that explains it, if both scores bear that out. */
export function linkByTime(requestBegan: Time, window: Time): FailedCall | null {
  const call = takeUnlinked(requestBegan, 0, 0, window);
  const areErrorsExplained = isCredible(SIDECAR_SCORE, call != null);
  return call != null && isCredible(call.dependency, true) && areErrorsExplained ? call : null;
}

/** For a failing request that began at rest, and so is in no ledger: the call that bears one of its ids. */
export function linkLate(requestBegan: Time, firstKey: u64, lastKey: u64, window: Time): FailedCall | null {
  return firstKey != 0 ? takeUnlinked(requestBegan, firstKey, lastKey, window) : null;
}

export function keepLastFailure(call: FailedCall): void {
  // If another worker gets there first, its failure is as late.
  Cell.read(Table.Unlinked, LAST_FAILURE).commitRecord(call);
}

/** With none, a request that began at rest at that time, and failed, has only itself to blame. */
export function lastFailureSince(time: Time): FailedCall | null {
  const call = Cell.read(Table.Unlinked, LAST_FAILURE).record<FailedCall>();
  return call.ended >= max(time, 1) ? call : null;
}

/** Decides first, then counts the sample. */
function isCredible(score: u64, sample: bool): bool {
  return Score.open(score).learn(sample) >= ALL / 2;
}

/** Of the calls that began after the request did, and bear its keys if any are given, the one that began first. */
function takeUnlinked(requestBegan: Time, firstKey: u64, lastKey: u64, window: Time): FailedCall | null {
  const cell = Cell.read(Table.Unlinked, 0);
  const expired = Rows.create<UnlinkedCall>();
  while (!cell.content.isEmpty) {
    const kept = readKept(cell, now(), window, expired);
    let first = -1;
    for (let i = 0; i < kept.length; i++) {
      const call = kept.at(i);
      if (firstKey != 0 && !call.bears(firstKey) && !call.bears(lastKey)) continue;
      if (call.began >= requestBegan && (first < 0 || call.began < kept.at(first).began)) first = i;
    }
    if (first < 0 && expired.length == 0) return null;
    const taken = Rows.create<UnlinkedCall>();
    taken.push(kept.at(first));
    kept.remove(first);
    if (!cell.commit(kept.toBytes())) continue;
    scoreExpired(expired);
    // It may be another request's.
    taken.at(0).isSample = false;
    return first < 0 ? null : taken.at(0);
  }
  return null;
}

/** Those that are too old go into `expired` instead. */
function readKept(cell: Cell, time: Time, window: Time, expired: Rows<UnlinkedCall>): Rows<UnlinkedCall> {
  const kept = Rows.over<UnlinkedCall>(cell.content.slice(0, MAX_KEPT * <i32>offsetof<UnlinkedCall>()));
  expired.length = 0;
  for (let i = kept.length - 1; i >= 0; i--) {
    if (isWithin(window, kept.at(i).ended, time)) continue;
    expired.push(kept.at(i));
    kept.remove(i);
  }
  return kept;
}

function scoreExpired(expired: Rows<UnlinkedCall>): void {
  for (let i = 0; i < expired.length; i++) Score.open(expired.at(i).dependency).learn(false);
}
