// Linking by time, for apps that forward no headers: a request that fails just after a call did is taken to
// have failed because of it. Two scores keep chance from deciding. A dead optional dependency would take the
// blame for everything, so each dependency is scored by how many of its failures are taken and how many just
// expire. A failing background job would be blamed by a service that often fails by itself, so the sidecar is
// scored by how many of its failing requests find a call at all.

import { Rows } from "../bytes/rows";
import { Cell, KEYS_PER_TABLE, MAX_TRIES, Table } from "../host/shared";
import { now } from "../host/system";
import { isWithin, Time } from "../policy/time";
import { ALL } from "../policy/scores";
import { Blame } from "../state/blame";
import { FailedCall } from "./failed-call";

/** The dependencies have the indexes from 0. */
const SIDECAR_SCORE = KEYS_PER_TABLE - 1;
const MAX_KEPT = 32;

/** Keeps a settled failure that matched no request, for as long as `window`. */
export function keepUnlinked(call: FailedCall, firstKey: u64, lastKey: u64, window: Time): void {
  // With no request, and no repeat to absorb, these two fields are free to hold its ids.
  call.request = firstKey;
  call.fingerprint = lastKey;
  for (let tries = 0; tries < MAX_TRIES; tries++) {
    const cell = Cell.read(Table.Unlinked, 0);
    const kept = readKept(cell);
    const expired = takeExpired(kept, call.ended, window);
    if (kept.length == MAX_KEPT) {
      expired.push(kept.at(0));
      kept.remove(0);
    }
    kept.push(call);
    if (!cell.write(kept.toBytes())) continue;
    scoreExpired(expired);
    return;
  }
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

/** Decides first, then counts the sample. */
function isCredible(score: i32, sample: bool): bool {
  const blame = Blame.read(Table.TimeScore, score);
  blame.learn(sample);
  return blame.score >= ALL / 2;
}

/** Of the calls that began after the request did, and bear its keys if any are given, the one that began first. */
function takeUnlinked(requestBegan: Time, firstKey: u64, lastKey: u64, window: Time): FailedCall | null {
  for (let tries = 0; tries < MAX_TRIES; tries++) {
    const cell = Cell.read(Table.Unlinked, 0);
    const kept = readKept(cell);
    if (kept.length == 0) return null;
    const expired = takeExpired(kept, now(), window);

    let first = -1;
    for (let i = 0; i < kept.length; i++) {
      const call = kept.at(i);
      const began = call.began;
      if (firstKey != 0 && !bears(call, firstKey) && !bears(call, lastKey)) continue;
      if (began >= requestBegan && (first < 0 || began < kept.at(first).began)) first = i;
    }
    if (first < 0 && expired.length == 0) return null;
    const taken = Rows.create<FailedCall>();
    taken.push(kept.at(first));
    kept.remove(first);
    if (!cell.write(kept.toBytes())) continue;
    scoreExpired(expired);
    return first < 0 ? null : taken.at(0);
  }
  return null;
}

function bears(call: FailedCall, key: u64): bool {
  return call.request == key || call.fingerprint == key;
}

function readKept(cell: Cell): Rows<FailedCall> {
  const kept = Rows.over<FailedCall>(cell.content);
  return kept.length <= MAX_KEPT && kept.toBytes().length == cell.content.length
    ? kept
    : Rows.create<FailedCall>();
}

function takeExpired(kept: Rows<FailedCall>, time: Time, window: Time): Rows<FailedCall> {
  const expired = Rows.create<FailedCall>();
  for (let i = kept.length - 1; i >= 0; i--) {
    if (isWithin(window, kept.at(i).ended, time)) continue;
    expired.push(kept.at(i));
    kept.remove(i);
  }
  return expired;
}

function scoreExpired(expired: Rows<FailedCall>): void {
  for (let i = 0; i < expired.length; i++) Blame.read(Table.TimeScore, expired.at(i).dependency).learn(false);
}
