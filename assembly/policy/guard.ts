// The timeout guard. A timeout carries no claim, since the caller has left before one could arrive, so every
// layer retries it. The guard takes the retries of calls to a dependency that keeps timing out. A call without
// retries cannot show that retries would cure, so most rules here are about letting go.

import { CallReport } from "./call-report";
import { Outcome } from "./outcome";
import { ALL, average, Share } from "./scores";
import { SECOND, Time } from "./time";

/** A success this long after the last timeout clears the score. */
export const TIMEOUTS_HAVE_STOPPED: Time = SECOND;
/** One in so many denied calls keeps its retries, to find out whether they would cure. */
export const CALLS_PER_PROBE = 32;

/** The share of recent calls that timed out in retries. */
export function nextTimeouts(timeouts: Share, call: CallReport): Share {
  if (call.timedOutInRetries) return average(timeouts, true, 16);
  if (call.lostFreeRetry) return timeouts / 2;
  // A cure speaks for ordinary calls, but not for stacking retries on a dependency that still times out.
  if (call.isCure) return max(timeouts / 2, min(timeouts, ALL / 8));
  // A timeout that nobody retries, such as the end of a long poll, makes no storm.
  if (call.succeeded || call.outcome == Outcome.Timeout) return average(timeouts, false, 16, call.weight);
  return timeouts;
}

/** Silence is weak evidence: first it gives ordinary calls their retries back, and only later all. */
export function timeoutsAfterPause(timeouts: Share, sinceLastTimeout: Time): Share {
  if (sinceLastTimeout > 48 * SECOND) return 0;
  return sinceLastTimeout > 16 * SECOND ? min(timeouts, ALL / 2 - 1) : timeouts;
}

/** Much sooner for work that is itself a retry, or that nobody waits for. */
export function timeoutsForbidRetry(timeouts: Share, isDispensable: bool): bool {
  return timeouts >= (isDispensable ? ALL / 16 : ALL / 2);
}
