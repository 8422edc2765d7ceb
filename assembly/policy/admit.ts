// The one rule for every retry, whoever makes it: it goes ahead if the bucket holds one. Otherwise Envoy's retry is
// denied in advance, and a repeat is refused, provided that we are sure enough that it is one or that it would fail.

import { holdsOne } from "./bucket";
import { Admission, Call, Kind } from "./call";
import { Health } from "./health";
import { isRecent, Time } from "./time";
import { BLIP, JUST_NOW, LONG_AGO } from "./tuning";

/** The keys of the config that switch parts of the rule. */
export class Switches {
  retryBucket: bool = false;
  timeoutGuard: bool = false;
  lifts: bool = false;
}

export function admit(health: Health, call: Call, switches: Switches, now: Time): Admission {
  const isGuarded = switches.timeoutGuard && isRecent(health.lastTimeout, JUST_NOW, now);
  const isLimited = switches.retryBucket || isGuarded;
  const canPay = !isLimited || (!call.isOverShare && holdsOne(health.retriesAt(now)));
  const hasLift = switches.lifts && holdsOne(health.liftsAt(now));

  if (call.isRetry) {
    const isEarned = canPay && (hasLift || !call.repeatsUnclaimed);
    const mayOutlast = switches.lifts && mayOutlastRestart(health, call, now);
    if (!isEarned && !mayOutlast && mayRefuse(health, call, now)) return Admission.Answer;
    // That is what keeps a storm of timeouts from compounding.
    if (isLimited && health.areRetriesWasted(call.client, now)) return Admission.Deny;
  }
  if (!canPay || call.isOverBudget) return Admission.Deny;
  return hasLift && mayGetRound(health, call, now) ? Admission.Lift : Admission.Allow;
}

/** A call that may be a first attempt is refused only while its like all fail. Silence is weaker proof of that. */
function mayRefuse(health: Health, call: Call, now: Time): bool {
  if (!call.mayBeRefused) return false;
  if (call.kind == Kind.Proven || health.isFailing(call.client)) return true;
  return health.isSilent(now) && (call.isRead || call.isRepeat);
}

/** The hop next to the fault protects it, so the hops above may keep the back-off that outlasts a restart. */
function mayOutlastRestart(health: Health, call: Call, now: Time): bool {
  const isYoungOutage = health.isFailing(call.client) && health.wasUpLately(now) && !health.timesOut(now);
  const fault = health.fault;
  return isYoungOutage && fault.isFromBelow && !fault.isFirm && (call.hasPaused || !call.isRepeat);
}

/** Whether a retry of an unclaimed error may succeed. A caller with few calls cannot know, and makes no storm. */
function mayGetRound(health: Health, call: Call, now: Time): bool {
  if (health.isFailing(call.client) && !health.wasUpLately(now)) return false;
  return isRecent(health.lastWayRound, LONG_AGO, now) || !isRecent(health.lastSent, BLIP, now);
}
