import { Time } from "../policy/time";
import { Reason } from "../policy/verdict";
import { Origin } from "../http/origin";
import { ownerNames, Standing } from "../state/names";

/** There are never this many layers. */
const FIRM: u8 = 0x80;

/** A call that failed, as the outbound role hands it to the inbound role. This layout is stored. */
@unmanaged
export class FailedCall {
  /** The id of the request that it is linked to. */
  request: u64 = 0;
  fingerprint: u64 = 0;
  began: Time = 0;
  ended: Time = 0;
  url: u32 = 0;
  /** Indexes into the tables of names. */
  dependency: u16 = 0;
  owner: u16 = 0;
  /** 0 if the app cancelled the call. */
  status: u16 = 0;
  grpcStatus: i8 = 0;
  private storedReason: u8 = 0;
  /** As this service would send them in `buckstop-origin`. */
  hops: u8 = 0;
  private layersAndFirm: u8 = 0;
  /** Only then may a repeat be absorbed. */
  wasUnclaimed: bool = false;
  /** Whether the app was shown a stop signal of ours, which it may copy into its own response. */
  wasSignalled: bool = false;
  /** False for a call that the app cancelled, or that may be another request's. */
  isSample: bool = false;

  get reason(): Reason {
    return this.storedReason <= <u8>Reason.Calm ? <Reason>this.storedReason : Reason.Unretried;
  }

  set reason(reason: Reason) {
    this.storedReason = <u8>reason;
  }

  get layers(): i32 {
    return this.layersAndFirm & ~FIRM;
  }

  get isFirm(): bool {
    return (this.layersAndFirm & FIRM) != 0;
  }

  get wasCancelled(): bool {
    return this.status == 0;
  }

  /** What this service would send in `buckstop-origin`, should its request fail because of the call. */
  originAs(reason: Reason): Origin {
    const origin = Origin.of(ownerNames.nameAt(this.owner), reason, this.hops, this.layers);
    origin.isFirm = this.isFirm;
    return origin;
  }

  keepOrigin(origin: Origin): void {
    this.owner = <u16>ownerNames.indexOf(origin.owner, Standing.Trusted);
    this.reason = origin.reason;
    this.hops = <u8>origin.hops;
    this.layersAndFirm = (<u8>origin.layers) | (origin.isFirm ? FIRM : 0);
  }

  get isSettled(): bool {
    return this.reason == Reason.Passed;
  }
}
