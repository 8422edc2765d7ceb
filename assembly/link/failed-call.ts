import { Bytes, scratch } from "../bytes";
import { Origin } from "../http/origin";
import { Call } from "../policy/call";
import { Fault, WithFault } from "../policy/fault";
import { Time } from "../policy/time";
import { Reason } from "../policy/verdict";
import { Dependency } from "../state/dependencies";
import { ownerNames, Standing } from "../state/names";

/** A call that failed, as the outbound role hands it to the inbound role. This layout is stored. */
@unmanaged
export class FailedCall extends WithFault {
  url: u32 = 0;
  /** The id of the request that it is linked to, or the key of several. */
  request: u64 = 0;
  began: Time = 0;
  ended: Time = 0;
  /** An index into the table of names. */
  dependency: u16 = 0;
  /** Whether Envoy retried it, and whether Envoy or the app did. */
  hadLaterAttempts: bool = false;
  wasRetried: bool = false;
  /** Whether the app should be shown a stop signal, and whether it was. It may copy that into its own response. */
  callsForStop: bool = false;
  wasSignalled: bool = false;
  /** False for a call that the app cancelled, or that may be another request's. */
  isSample: bool = false;
  /** It was made for one of several open requests that share an id. */
  isShared: bool = false;

  static of(call: Call, dependency: Dependency, fault: Fault, ended: Time): FailedCall {
    const failed = scratch<FailedCall>();
    failed.fault.become(fault);
    failed.url = FailedCall.urlOf(call, dependency);
    failed.began = call.began;
    failed.ended = ended;
    failed.dependency = <u16>dependency.index;
    return failed;
  }

  /** One URL may lead to several dependencies, as in a failover. */
  static urlOf(call: Call, dependency: Dependency): u32 {
    return <u32>(call.url + dependency.destination);
  }

  get isSettled(): bool {
    return this.fault.reason == Reason.Passed;
  }

  /** What this service would send in `buckstop-origin`, should its request fail because of the call. */
  originAs(reason: Reason): Origin {
    return originOf(this.fault, ownerNames.nameAt(this.fault.owner)).oneHopUp(reason, this.wasRetried);
  }
}

/** A call that got no answer is the fault of whoever was `silent`. */
export function originOf(fault: Fault, silent: Bytes): Origin {
  if (fault.wasCancelled) return Origin.of(silent, Reason.Own, 0, 0);
  const origin = Origin.of(ownerNames.nameAt(fault.owner), fault.reason, fault.hops, fault.layers);
  origin.isFirm = fault.isFirm;
  return origin;
}

export function keepOrigin(fault: Fault, origin: Origin): void {
  fault.owner = <u16>ownerNames.indexOf(origin.owner, Standing.Trusted);
  fault.reason = origin.reason;
  fault.hops = <u8>origin.hops;
  fault.layers = <u8>origin.layers;
  fault.isFirm = origin.isFirm;
}
