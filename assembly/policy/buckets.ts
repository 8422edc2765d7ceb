// Retries are earned by cures. Ownership says where a retry belongs if a dependency is down, but it cannot tell
// down from flaky, or a dead service from one bad zone. The caller can: it sees whether its retries succeed.
// So it keeps two buckets for each dependency, which retries drain and cures fill.

import { CallReport } from "./call-report";
import { Outcome } from "./outcome";
import { MILLISECOND, SECOND, Time } from "./time";

/** A number of retries. It goes below zero when calls in flight overdraw together. */
export type Tokens = f32;

export const FIRST_RETRIES: Tokens = 10;
export const MAX_RETRIES: Tokens = 50;
export const FIRST_LIFTS: Tokens = 5;
const MAX_LIFTS: Tokens = 20;

/** The bucket for the caller's own retries. With no cures it allows one retry in ten calls. */
export function nextRetries(retries: Tokens, call: CallReport): Tokens {
  // A stream that runs out of time was answered, so any retry before that did its job.
  const wasAnswered = call.outcome == Outcome.Timeout && !call.timedOutInRetries;
  let gain: Tokens = 0.1;
  if (!wasAnswered) gain -= <Tokens>call.allowedRetries;
  if (call.isCure) gain += 10;
  if (call.succeeded && retries < 0) gain += 0.5;
  return min(retries + gain * <Tokens>call.weight, MAX_RETRIES);
}

/** The bucket for retries of errors that the callee unclaimed. It lasts while they cure one call in three. */
export function nextLifts(lifts: Tokens, call: CallReport): Tokens {
  if (call.succeeded) lifts = topUp(lifts, 0.004 * <Tokens>call.weight, FIRST_LIFTS);
  if (!call.wasLifted || !(call.isCure || call.wasUnclaimed)) return lifts;
  // Once for all its retries, or three unlucky calls would empty a new bucket. But a bucket that lives on
  // successes and time alone pays for each, since those are all that holds back a failure with no cure.
  const price = lifts >= 2 ? min(call.retries, 1) : call.retries;
  return min(lifts - <Tokens>price + (call.isCure ? 3 : 0), MAX_LIFTS);
}

/** A busy caller earns by its calls. Time is for one that makes too few, so a short pause earns nothing. */
const SHORT_PAUSE: Time = 200 * MILLISECOND;

export function retriesAfterPause(retries: Tokens, pause: Time): Tokens {
  return topUp(retries, 0.5 * secondsIn(pause - SHORT_PAUSE), FIRST_RETRIES);
}

export function liftsAfterPause(lifts: Tokens, pause: Time): Tokens {
  return topUp(lifts, 0.1 * secondsIn(pause), FIRST_LIFTS);
}

function secondsIn(span: Time): f32 {
  return <f32>max(span, 0) / <f32>SECOND;
}

/** Adds no further than a level, and takes nothing from a bucket that is above it. */
function topUp(tokens: Tokens, gain: Tokens, level: Tokens): Tokens {
  return max(tokens, min(tokens + gain, level));
}
