// Weighs a request's failed calls against what is known of their edges, and learns from how the request ended.

import { Rows, scratch } from "../bytes";
import { Config } from "../config/config";
import { Target } from "../http/target";
import { FailedCall } from "../link/failed-call";
import { lastFailureSince } from "../link/time";
import { isWithin, MILLISECOND, Time } from "../policy/time";
import { Reason, reasonOfEdge } from "../policy/verdict";
import { Edge } from "../state/edges";
import { dependencyNames } from "../state/names";
import { isRetried } from "./door";
import { labelOf, ruleForEdge } from "./rules";
import { Stream } from "./stream";

/** An app that fails fast cancels a failed call's siblings at once. Later than this, its deadline has passed. */
const PROMPTLY: Time = 100 * MILLISECOND;

function wasCancelledForSibling(call: FailedCall, calls: Rows<FailedCall>): bool {
  for (let i = 0; call.fault.wasCancelled && i < calls.length; i++) {
    const other = calls.at(i);
    if (!other.fault.wasCancelled && other.ended >= call.began && isWithin(PROMPTLY, other.ended, call.ended))
      return true;
  }
  return false;
}

/** A dependency that failed during the request. */
@unmanaged
class Suspect {
  edge: Edge = changetype<Edge>(0);
  /** The one of its failed calls that comes first in precedence. */
  call: FailedCall = changetype<FailedCall>(0);
  isBlamed: bool = false;
  isSample: bool = false;

  get reason(): Reason {
    return reasonOfEdge(this.call.fault.reason, this.isBlamed);
  }
}

@unmanaged
export class Suspects {
  private list: Rows<Suspect> = changetype<Rows<Suspect>>(0);
  /** Of the request's endpoint. */
  label: i32 = 0;
  reason: Reason = Reason.Own;
  /** The call that the reason comes from, if it is on a blamed edge. */
  cause: FailedCall | null = null;
  wasSignalled: bool = false;
  /** Whether any settled call on a blamed edge met an overload. */
  isFirm: bool = false;

  static among(calls: Rows<FailedCall>, stream: Stream): Suspects {
    const suspects = scratch<Suspects>();
    const target = stream.target;
    suspects.label = labelOf(stream.config, target, isRetried(stream));
    suspects.list = Rows.create<Suspect>();
    suspects.reason = Reason.Own;
    for (let i = 0; i < calls.length; i++) {
      const call = calls.at(i);
      if (wasCancelledForSibling(call, calls)) continue;
      const suspect = suspects.suspectOf(call, target, stream.config);
      if (call.fault.reason < suspect.call.fault.reason) suspect.call = call;
      suspect.isSample = suspect.isSample || call.isSample;
      suspects.wasSignalled = suspects.wasSignalled || call.wasSignalled;
      suspects.isFirm = suspects.isFirm || (suspect.isBlamed && call.isSettled && call.fault.isFirm);
      if (suspect.reason >= suspects.reason) continue;
      suspects.reason = suspect.reason;
      if (suspect.isBlamed) suspects.cause = suspect.call;
    }
    return suspects;
  }

  /** For a request whose calls may have failed unlinked, at rest. It claims, but names the likely owner. */
  doubt(requestBegan: Time): void {
    const call = lastFailureSince(requestBegan);
    if (call == null) return;
    this.reason = Reason.Resting;
    if (call.began >= requestBegan && !call.fault.wasCancelled) this.cause = call;
  }

  /** One sample for each dependency. A failure that a blamed edge explains says nothing about the others. */
  learn(requestFailed: bool, stream: Stream): void {
    let blamed = 0;
    for (let i = 0; i < this.list.length; i++) if (this.list.at(i).isBlamed) blamed++;
    for (let i = 0; i < this.list.length; i++) {
      const suspect = this.list.at(i);
      const isExplained = requestFailed && blamed > (suspect.isBlamed ? 1 : 0);
      if (suspect.isSample && !isExplained) suspect.edge.learn(requestFailed, stream.metrics);
    }
  }

  private suspectOf(call: FailedCall, target: Target, config: Config): Suspect {
    const dependency = call.dependency;
    for (let i = 0; i < this.list.length; i++)
      if (this.list.at(i).call.dependency == dependency) return this.list.at(i);
    const suspect = scratch<Suspect>();
    suspect.call = call;
    suspect.edge = Edge.between(target.endpoint(config.naming), this.label, dependency);
    const rule = ruleForEdge(config, target, dependencyNames.nameAt(dependency));
    suspect.isBlamed = rule != null ? rule.isFailClose : suspect.edge.blame >= config.blameAbove;
    this.list.push(suspect);
    return this.list.at(this.list.length - 1);
  }
}
