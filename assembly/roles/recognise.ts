// Tells what kind of call this is, from the calls that have just failed.

import { mix } from "../bytes";
import { Table } from "../host/shared";
import { Call, Hint, Kind } from "../policy/call";
import { Fault } from "../policy/fault";
import { Health } from "../policy/health";
import { isRepeatOf, kindOf, LastTry } from "../policy/repeats";
import { isRecent, Time } from "../policy/time";
import { JUST_NOW, MAX_GUESSES, NO_PAUSE } from "../policy/tuning";
import { Slot } from "../state/slot";
import { Stream } from "./stream";

/** Sets the call's kind, and returns the try that it repeats. The table is read only while there is trouble. */
export function recognise(stream: Stream, health: Health): LastTry | null {
  const call = stream.call;
  const destination = stream.dependency.destination;
  const time = call.began;
  // At rest, a call is looked at only once it has failed.
  const isBeginning = call.admittedBy != 0;
  call.wasDown = health.isDown(call.client, time);
  call.wasInTrouble = call.wasDown || health.hasJustFailed(time);
  call.wasTimingOut = health.timesOut(time) || health.isSilent(time);

  let context = call.context;
  let slot: Slot<LastTry> | null = null;
  if (call.wasInTrouble && call.hint <= Hint.Retry) {
    slot = findRepeated(call, destination, context, health);
    if (slot == null && isBeginning && call.wasTimingOut) keepTry(call, destination, context, null, time);
    if (slot == null && call.isAdrift && call.wasDown) slot = findRepeated(call, destination, 0, health);
    if (slot != null && slot.key != keyOf(call, destination, context)) context = 0;
  }
  const last = slot != null ? slot.record : null;
  // Else a refused repeat would not be known by the next.
  if (slot != null && isBeginning) slot.commit(time);
  call.kind = kindOf(last, health, call);
  if (isBeginning && call.wasInTrouble && call.isRetry && !mayGuess(stream, context, health))
    call.kind = Kind.First;
  if (last == null || call.kind == Kind.First) return null;
  call.isRepeat = true;
  call.repeatsUnclaimed = !last.isPending && last.fault.wasUnclaimed;
  call.hasPaused = time - last.since > NO_PAUSE;
  return last;
}

/** So that the call's repeats are known. */
export function keepFailure(call: Call, destination: u64, fault: Fault, time: Time): void {
  keepTry(call, destination, call.context, fault, time);
  if (call.isAdrift) keepTry(call, destination, 0, fault, time);
}

export function forgetFailure(call: Call, destination: u64): void {
  Slot.open<LastTry>(Table.Failed, keyOf(call, destination, call.context)).remove();
}

function keyOf(call: Call, destination: u64, context: u64): u64 {
  return mix(mix(destination + call.url) + context);
}

function findRepeated(call: Call, destination: u64, context: u64, health: Health): Slot<LastTry> | null {
  const slot = Slot.open<LastTry>(Table.Failed, keyOf(call, destination, context));
  return isRepeatOf(slot.record, slot.touched, context != 0, health, call) ? slot : null;
}

/** With no fault, the call has only begun. */
function keepTry(call: Call, destination: u64, context: u64, fault: Fault | null, time: Time): void {
  const slot = Slot.open<LastTry>(Table.Failed, keyOf(call, destination, context));
  do slot.record.note(call, fault, time);
  while (!slot.commit(time));
}

/** This layout is stored. */
@unmanaged
class Guesses {
  count: i32 = 0;
}

/**
 * What keeps coming is a batch, a poll or a common call, and not one call's repeats. So within one request, trace or
 * URL only so many calls are taken for retries until the next success. Of proven ones, one in so many is let go.
 */
function mayGuess(stream: Stream, context: u64, health: Health): bool {
  const call = stream.call;
  const isMarked = call.hint != Hint.None;
  // An app that forwards no ids has copied no mark either.
  if (call.hint == Hint.LaterAttempt || (isMarked && context == 0)) return true;
  // Each write of a batch may have an idempotency key of its own, and all bear the mark of their request.
  const request = call.request != 0 ? call.request : stream.firstKey;
  const scope = isMarked ? request : context == 0 || call.client != 0 ? context + call.url : context;
  const slot = Slot.open<Guesses>(Table.Guesses, mix(stream.dependency.destination + scope));
  while (true) {
    const isCurrent = isRecent(slot.touched, JUST_NOW, call.began) && slot.touched >= health.lastSuccess;
    const before = isCurrent ? slot.record.count : 0;
    slot.record.count = before < MAX_GUESSES ? before + 1 : call.kind == Kind.Proven ? 0 : before;
    if (slot.commit(call.began)) return before < MAX_GUESSES;
  }
}
