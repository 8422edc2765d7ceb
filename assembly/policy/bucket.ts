// Retries are earned. Ownership says where a retry belongs if a dependency is down, but it cannot tell down from
// flaky, or a dead service from one bad zone. The caller can: it sees whether its retries succeed. So retries
// draw on a balance, which calls fill slowly and cures fill fast.

import { SECOND, Time } from "./time";

/** The terms of a bucket. Its balance, in retries, is kept by whoever has one. */
export class Bucket {
  start: f64 = 0;
  cap: f64 = 0;
  /** Calls in flight overdraw together. Deeper debt than this would outlast the fault that made it. */
  floor: f64 = 0;
  perCall: f64 = 0;
  perCure: f64 = 0;
  /** Time alone fills it no further than its start. */
  perSecond: f64 = 0;
}

export function afterCall(bucket: Bucket, balance: f64, calls: f64, cures: f64, price: f64): f64 {
  const earned = calls * bucket.perCall + cures * bucket.perCure;
  return max(min(balance + earned - price, bucket.cap), bucket.floor);
}

export function afterPause(bucket: Bucket, balance: f64, pause: Time): f64 {
  return max(balance, min(balance + (bucket.perSecond * <f64>max(pause, 0)) / <f64>SECOND, bucket.start));
}

/** Ten tenths must make one, whatever the rounding. */
export function holdsOne(balance: f64): bool {
  return balance > 0.999999;
}
