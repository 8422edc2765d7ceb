/** Microseconds on a clock that all workers share and that nobody sets. */
export type Time = i64;
export const MILLISECOND: Time = 1000;
export const SECOND: Time = 1000 * MILLISECOND;

/** Either way round, since another worker may have read the clock a moment later than we did. */
export function isWithin(span: Time, one: Time, other: Time): bool {
  return <u64>(one - other + span) <= <u64>(2 * span);
}

/** For a time that is 0 until something has happened. */
export function isRecent(then: Time, span: Time, now: Time): bool {
  return then != 0 && now - then <= span;
}
