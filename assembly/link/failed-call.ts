import { Origin } from "../http/origin";
import { Fault, WithFault } from "../policy/fault";
import { Time } from "../policy/time";
import { Reason } from "../policy/verdict";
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
  /** Whether Envoy or the app retried it. */
  wasRetried: bool = false;
  /** Whether the app was shown a stop signal of ours, which it may copy into its own response. */
  wasSignalled: bool = false;
  /** False for a call that the app cancelled, or that may be another request's. */
  isSample: bool = false;
  /** It was made for one of several open requests that share an id. */
  isShared: bool = false;

  get isSettled(): bool {
    return this.fault.reason == Reason.Passed;
  }
}

export function originOf(fault: Fault): Origin {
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
