import { isSuccess, Outcome } from "./outcome";
import { Time } from "./time";

/** What one call, now ended, tells about its dependency. It lasts for one callback. */
@unmanaged
export class CallReport {
  began: Time = 0;
  ended: Time = 0;
  /** The kind of path that it asked for. */
  path: u32 = 0;
  outcome: Outcome = Outcome.Success;
  /** Made by Envoy, after the first attempt. */
  retries: i32 = 0;
  /** How many calls this one stands for: more than 1 if it was sampled at rest. */
  weight: i32 = 0;
  /** The filter allowed it no retries or, in `observe`, would have. */
  wasDenied: bool = false;
  wasAtRest: bool = false;
  wasLifted: bool = false;
  wasUnclaimed: bool = false;
  /** It succeeded on a retry while its request's caller still waited. Only asked under `retryBucket`. */
  wasAwaited: bool = false;
  /** It ran out of time in a way that makes callers retry. */
  timedOutInRetries: bool = false;

  get succeeded(): bool {
    return isSuccess(this.outcome);
  }

  /** In `observe`, a call that would have been denied its retries counts as if it had been. */
  get allowedRetries(): i32 {
    return this.wasDenied ? 0 : this.retries;
  }

  /** An app cancels the losing hedge, and the siblings of a call that failed. That is no fault of the callee's. */
  get isTrouble(): bool {
    return !this.succeeded && (this.outcome != Outcome.Cancelled || this.timedOutInRetries);
  }

  /** A retry after a refused connection costs the dependency nothing, and the filter took it away. */
  get lostFreeRetry(): bool {
    return this.wasDenied && this.outcome == Outcome.Unreached;
  }

  /** A success that took a retry: the proof that retries pay. */
  get isCure(): bool {
    return this.succeeded && this.allowedRetries > 0;
  }
}
