// What is a retry? Client libraries number few of theirs, so a call is compared with those that have just failed.

import { Call, Hint, Kind } from "./call";
import { Fault, WithFault } from "./fault";
import { Health } from "./health";
import { isRecent, MILLISECOND, SECOND, Time } from "./time";
import { JUST_NOW, NO_PAUSE } from "./tuning";

/** The last call of one method, URL and context, if it failed or may yet. This layout is stored. */
@unmanaged
export class LastTry extends WithFault {
  fingerprint: u32 = 0;
  request: u64 = 0;
  /** When it failed, or began. */
  since: Time = 0;
  /** A repeat can overtake the news that the app has given up on a try, so in a hang calls are noted as they begin. */
  isPending: bool = false;

  note(call: Call, fault: Fault | null, time: Time): void {
    if (fault != null) this.fault.become(fault);
    this.isPending = fault == null;
    this.fingerprint = call.fingerprint;
    this.request = call.request;
    this.since = time;
  }
}

/** `touched` is when the last try, or a repeat of it, was seen. */
export function isRepeatOf(last: LastTry, touched: Time, hasIds: bool, health: Health, call: Call): bool {
  const now = call.began;
  if (!isRecent(touched, JUST_NOW, now) || last.since < health.recoveredAt || last.since > now) return false;
  // Another request's call is no repeat, though it may be made for one.
  if (last.request != 0 && call.request != 0 && last.request != call.request) return false;
  if (last.isPending && now - last.since < <Time>health.usualLatency + NO_PAUSE) return false;
  // With no ids, only a key in the URL tells a repeat from anyone's call. One that was served before holds none.
  if (!hasIds && <u32>call.url == health.servedUrl) return false;
  return (hasIds && !last.isPending) || health.isDown(call.client, now);
}

/** `last` is the try that the call repeats, if any. */
export function kindOf(last: LastTry | null, health: Health, call: Call): Kind {
  const now = call.began;
  if (call.hint == Hint.LaterAttempt) return Kind.Likely;
  if (last == null && call.hint != Hint.Retry) return Kind.First;
  if (last != null && !last.isPending) {
    const asked = <Time>last.fault.retryAfterMs * MILLISECOND;
    if (asked > 0 && now - last.since >= max(asked, SECOND)) return Kind.Invited;
    if (call.isProvable && call.fingerprint == last.fingerprint) return Kind.Proven;
  }
  // Calls that look alike may be many jobs, each of which has waited its turn.
  const isPaced = <Time>health.fault.retryAfterMs * MILLISECOND >= SECOND && health.hasJustFailed(now);
  return isPaced ? Kind.Invited : Kind.Likely;
}
