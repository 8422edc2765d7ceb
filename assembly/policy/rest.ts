// A healthy sidecar has nothing to decide, and most of the filter's cost is in getting ready to. So a busy worker
// whose sidecar has seen no trouble for a while rests: it reads each response, and little else.

import { Admission, Call, Report } from "./call";
import { ALL, Share } from "./scores";
import { SECOND, Time } from "./time";

export const enum Wake {
  Unclaimed,
  Timeout,
  Trouble,
  Budget,
  None,
}
export const WAKE_NAMES = "unclaimed timeout trouble budget";

/** At rest, one call in so many is counted, and stands for the others. */
export const CALLS_PER_SAMPLE = 64;
/** Under the default for calm, so that a sidecar is awake by the time that it has something to unclaim. */
const TROUBLE_THAT_WAKES: Share = (ALL / 100) * 8;

/** A service's own verdict is no cause: at rest it unclaims only what its calls have already been judged by. */
export function causeToWake(call: Call, report: Report, isTimeout: bool, trouble: Share, isOwn: bool): Wake {
  const fault = report.fault;
  if (fault != null && fault.wasUnclaimed && !isOwn) return Wake.Unclaimed;
  if (isTimeout && (call.isRetry || report.retries > 0)) return Wake.Timeout;
  const isInTrouble = call.admission == Admission.Deny || (fault != null && trouble > TROUBLE_THAT_WAKES);
  return isInTrouble ? Wake.Trouble : Wake.None;
}

/** How long a sidecar stays awake after the last trouble. */
export const FIRST_WATCH: Time = 10 * SECOND;
const LONGEST_WATCH: Time = 320 * SECOND;
const SHORT_REST: Time = 60 * SECOND;

/** Trouble that returns soon after each rest would make the sidecar flap, so each such time it watches longer. */
export function nextWatch(watch: Time, restedFor: Time): Time {
  return restedFor < SHORT_REST ? min(2 * watch, LONGEST_WATCH) : FIRST_WATCH;
}

export const RATE_WINDOW: Time = 2 * SECOND;

/** A quiet worker never rests: its cost does not matter, and every request is evidence. */
export function isBusy(perSecond: i32, wasBusy: bool): bool {
  return perSecond >= (wasBusy ? 15 : 20);
}
