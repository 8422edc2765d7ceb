// What the limiter knows of a call: before it is sent, and when it has ended.

import { Fault } from "./fault";
import { Outcome } from "./outcome";
import { Time } from "./time";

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

export const enum Kind {
  First,
  /** A repeat that waited as long as the callee asked. It is neither limited nor rewarded. */
  Invited,
  /** It looks like a retry, or is made for a request that is one. */
  Likely,
  Proven,
}
export const KIND_NAMES = "first invited likely proven";

/** A call is sent, with Envoy's retries; with those of an unclaimed error too; without any; or not at all. */
export const enum Admission {
  Allow,
  Lift,
  Deny,
  Answer,
}

export class Call {
  began: Time = 0;
  /** A hash of the method and URL. */
  url: u64 = 0;
  /** What a call shares with its repeats alone: an idempotency key, a trace, a request or a client. 0 if nothing. */
  context: u64 = 0;
  /** The id of the one request that it is linked to, or 0. */
  request: u64 = 0;
  /** The key of the health that admitted it. 0 if none did, as at rest. */
  admittedBy: u64 = 0;
  /** A hash of all headers, but for those that are known to change from try to try. */
  fingerprint: u32 = 0;
  /** A hash of the method and the kind of path. */
  path: u32 = 0;
  /** Tells one end client from another, at a gateway. Elsewhere 0. */
  client: u32 = 0;
  /** What was taken from the bucket in advance, and is given back when the call ends. */
  deposit: f32 = 0;
  hint: Hint = Hint.None;
  kind: Kind = Kind.First;
  admission: Admission = Admission.Allow;
  isRead: bool = false;
  /** Whether an equal call is the same call. Two writes may differ in their bodies alone. */
  isProvable: bool = false;
  /** Its trace began in the app, so a retry of its request brings it back with only the URL alike. */
  isAdrift: bool = false;
  /** Whether the config lets the sidecar answer it. */
  mayBeRefused: bool = false;
  /** Whether its like has just failed, and what is known of that. */
  isRepeat: bool = false;
  repeatsUnclaimed: bool = false;
  hasPaused: bool = false;
  isOverBudget: bool = false;
  /** Its client has spent its share of the bucket. */
  isOverShare: bool = false;
  /** What the health said when it began. */
  wasInTrouble: bool = false;
  wasDown: bool = false;
  wasTimingOut: bool = false;

  get isRetry(): bool {
    return this.kind >= Kind.Likely;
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
  /** Whether an answer of the callee's shows if the retry policy covers its status, and whether it does. */
  showsPolicy: bool = false;
  isCoveredByPolicy: bool = false;
  /** The request that the call was made for had no caller any more. Only asked of a cure. */
  hasCallerLeft: bool = false;

  get succeeded(): bool {
    return this.fault == null;
  }
}
