// The calls that have just failed, and how many calls have been taken for their repeats.

import { mix } from "../bytes/bytes";
import { Table } from "../host/shared";
import { Fault } from "../policy/fault";
import { LastTry, Likeness } from "../policy/repeats";
import { isRecent, Time } from "../policy/time";
import { JUST_NOW, MAX_GUESSES } from "../policy/tuning";
import { Slot } from "./slot";

export function openLastTry(destination: u64, url: u64, context: u64, time: Time): Slot<LastTry> {
  return Slot.open<LastTry>(Table.Failed, mix(mix(destination + url) + context), time);
}

/** With no fault, the call has only begun. */
export function keepTry(slot: Slot<LastTry>, like: Likeness, fault: Fault | null, time: Time): void {
  do {
    const last = slot.record;
    if (fault != null) last.fault.become(fault);
    last.isPending = fault == null;
    last.fingerprint = like.fingerprint;
    last.request = like.request;
    last.since = time;
  } while (!slot.commit(time));
}

/** This layout is stored. */
@unmanaged
class Guesses {
  count: i32 = 0;
}

/**
 * What keeps coming is a batch, a poll or a common call, and not one call's repeats. So this counts a guess that a
 * call is a retry, and is false once there have been too many since the last success. `startsOver` lets one call in so
 * many through instead of all.
 */
export function mayGuess(key: u64, startsOver: bool, lastSuccess: Time, time: Time): bool {
  const slot = Slot.open<Guesses>(Table.Guesses, key, time);
  while (true) {
    const isCurrent = isRecent(slot.touched, JUST_NOW, time) && slot.touched > lastSuccess;
    const before = isCurrent ? slot.record.count : 0;
    const isAllowed = before < MAX_GUESSES;
    slot.record.count = isAllowed ? before + 1 : startsOver ? 0 : before;
    if (slot.commit(time)) return isAllowed;
  }
}
