// What is a retry? Client libraries number few of theirs, so a call is compared with those that have just failed.

import { Call, Kind } from "./call";
import { WithFault } from "./fault";
import { Health } from "./health";
import { isRecent, MILLISECOND, SECOND, Time } from "./time";
import { JUST_NOW, NO_PAUSE } from "./tuning";

/** What a call's headers, or its request's, say. */
export const enum Hint {
  None,
  /** It has a retry counter, or is made for a request that is a retry. */
  Retry,
  /** Envoy has numbered it as a later attempt. */
  LaterAttempt,
  /** The caller's filter has looked, and it is no retry. */
  NoRetry,
}

/** What tells a call from others. */
export class Likeness {
  /** A hash of the method and URL. */
  url: u64 = 0;
  /** What a call shares with its repeats alone: an idempotency key, a trace, a request or a client. 0 if nothing. */
  context: u64 = 0;
  /** The id of the one request that it is linked to, or 0. */
  request: u64 = 0;
  /** A hash of all headers, but for those that are known to change from try to try. */
  fingerprint: u32 = 0;
  /** Whether an equal call is the same call. Two writes may differ in their bodies alone. */
  isProvable: bool = false;
  /** Its trace began in the app, so a retry of its request brings it back under another, with only the URL alike. */
  isAdrift: bool = false;
}

/** The last call of one method, URL and context, if it failed or may yet. This layout is stored. */
@unmanaged
export class LastTry extends WithFault {
  fingerprint: u32 = 0;
  request: u64 = 0;
  /** When it failed, or began. */
  since: Time = 0;
  /** A repeat can overtake the news that the app has given up on a try, so in a hang calls are noted as they begin. */
  isPending: bool = false;
}

/** `touched` is when the last try, or a repeat of it, was seen. */
export function isRepeatOf(
  last: LastTry,
  touched: Time,
  hasIds: bool,
  like: Likeness,
  health: Health,
  call: Call,
): bool {
  const now = call.began;
  if (!isRecent(touched, JUST_NOW, now) || last.since < health.recoveredAt || last.since > now) return false;
  // Another request's call is no repeat, though it may be made for one.
  if (last.request != 0 && like.request != 0 && last.request != like.request) return false;
  if (last.isPending && now - last.since < <Time>health.usualLatency + NO_PAUSE) return false;
  // With no ids, a repeat looks like anyone's call to that URL.
  return (hasIds && !last.isPending) || health.isDown(call.client, now);
}

/** `last` is the try that the call repeats, if any. */
export function kindOf(last: LastTry | null, hint: Hint, like: Likeness, health: Health, now: Time): Kind {
  if (hint == Hint.LaterAttempt) return Kind.Likely;
  if (last == null && hint != Hint.Retry) return Kind.First;
  if (last != null && !last.isPending) {
    const asked = <Time>last.fault.retryAfterMs * MILLISECOND;
    if (asked > 0 && now - last.since >= max(asked, SECOND)) return Kind.Invited;
    if (like.isProvable && like.fingerprint == last.fingerprint) return Kind.Proven;
  }
  // Calls that look alike may be many jobs, each of which has waited its turn.
  const isPaced = <Time>health.fault.retryAfterMs * MILLISECOND >= SECOND && health.hasJustFailed(now);
  return isPaced ? Kind.Invited : Kind.Likely;
}
