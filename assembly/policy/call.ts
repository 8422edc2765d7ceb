// What the limiter is told about a call: before it is sent, and when it has ended.

import { Fault } from "./fault";
import { isSuccess, Outcome } from "./outcome";
import { Time } from "./time";

export const enum Kind {
  First,
  /** A repeat that waited as long as the callee asked. It is neither limited nor rewarded. */
  Invited,
  /** It looks like a retry, or is made for a request that is one. */
  Likely,
  Proven,
}

export const KIND_NAMES: StaticArray<string> = ["first", "invited", "likely", "proven"];

export const enum Admission {
  /** It is sent, and Envoy may retry it. */
  Allow,
  /** The same, also if the callee unclaims its error. */
  Lift,
  /** It is sent, and Envoy may not retry it. */
  Deny,
  /** The sidecar refuses it. */
  Answer,
}

export class Call {
  began: Time = 0;
  /** What was taken from the bucket in advance, and is given back when the call ends. */
  deposit: f32 = 0;
  /** Tells one end client from another, at a gateway. Elsewhere 0. */
  client: u32 = 0;
  kind: Kind = Kind.First;
  admission: Admission = Admission.Allow;
  /** Whether its like has just failed, and what is known of that. */
  isRepeat: bool = false;
  repeatsUnclaimed: bool = false;
  hasPaused: bool = false;
  isRead: bool = false;
  /** Whether the config lets the sidecar answer it. */
  mayBeRefused: bool = false;
  /** False for a client that has spent its share of the bucket. */
  hasShare: bool = true;
  /** Whether `admit` was asked, as it is not at rest. */
  wasAdmitted: bool = false;

  get isRetry(): bool {
    return this.kind >= Kind.Likely;
  }

  begin(time: Time): void {
    this.began = time;
    this.deposit = 0;
    this.client = 0;
    this.kind = Kind.First;
    this.admission = Admission.Allow;
    this.isRepeat = this.repeatsUnclaimed = this.hasPaused = this.wasAdmitted = false;
    this.hasShare = true;
  }
}

/** It lasts for one callback. */
@unmanaged
export class Report {
  ended: Time = 0;
  outcome: Outcome = Outcome.Success;
  /** Made by Envoy, after the first attempt. */
  retries: i32 = 0;
  /** How many calls this one stands for: more than 1 if it was sampled at rest. */
  weight: i32 = 0;
  /** Null for a success. */
  fault: Fault | null = null;
  /** Whether an answer of the callee's shows that the retry policy covers its status, and whether it does. */
  showsPolicy: bool = false;
  isCoveredByPolicy: bool = false;
  /** The request that the call was made for had no caller any more. Only asked of a cure. */
  hasCallerLeft: bool = false;

  get succeeded(): bool {
    return isSuccess(this.outcome);
  }
}
