// Who owns an error. A service that causes one claims it, and its caller may retry. A service that only
// passes one on unclaims it, and its caller does not.

/** In order of precedence, when several calls failed. Only `Passed` unclaims. */
export const enum Reason {
  /** A call on a blamed edge failed, and is settled: nobody further up should retry for it. */
  Passed,
  /** Nobody retried the call. Claiming hands the one retry up. */
  Unretried,
  /** The call never reached the dependency, so the fault may be this replica's. */
  Unreached,
  /** The dependency rarely fails. Rare errors make no storm, and retries cure them. */
  Calm,
  /** Only calls that this endpoint can do without failed. */
  Coincidence,
  /** No call failed. */
  Own,
  /** A call failed, but the sidecar was at rest and cannot tell for which request. */
  Resting,
}

export const REASON_NAMES = ["passed", "unretried", "unreached", "calm", "coincidence", "own", "resting"];

/** What a failed call gives as the reason, should its request fail because of it. */
export function reasonOfCall(calleeSaidStop: bool, reached: bool, hadChance: bool, inTrouble: bool): Reason {
  if (calleeSaidStop) return Reason.Passed;
  if (!reached) return Reason.Unreached;
  if (!hadChance) return Reason.Unretried;
  return inTrouble ? Reason.Passed : Reason.Calm;
}

/** The same, knowing whether the endpoint depends on that call. */
export function reasonOfEdge(ofCall: Reason, isBlamed: bool): Reason {
  return isBlamed ? ofCall : Reason.Coincidence;
}

/** What the app's own response says. */
export const enum AppSays {
  Nothing,
  Claim,
  Stop,
}

/**
 * `ofEdges` is the first in precedence among the request's failed calls, or `Own`. An app's "stop" counts only
 * when no failed call is linked, because otherwise it may be a copy of what the sidecar showed it.
 */
export function reasonOfRequest(ofEdges: Reason, app: AppSays): Reason {
  if (app == AppSays.Claim) return Reason.Own;
  return app == AppSays.Stop && ofEdges == Reason.Own ? Reason.Passed : ofEdges;
}

/**
 * A caller whose retries have been curing may lift the veto, unless the error comes of an overload. A later attempt is
 * never vetoed: it may be a hedge, and a veto on that would also end the first attempt, which may yet succeed.
 */
export function sendsVeto(reason: Reason, isWanted: bool, isLifted: bool, isFirm: bool, isFirst: bool): bool {
  return reason == Reason.Passed && isWanted && (isFirm || !isLifted) && isFirst;
}
