import { Reason } from "./verdict";

const TOO_MANY_REQUESTS: u16 = 429;
const RESOURCE_EXHAUSTED: i8 = 8;
export const UNAVAILABLE: i8 = 14;

/** How a call failed: all that a verdict needs, and all that a refusal repeats. This layout is stored. */
@unmanaged
export class Fault {
  /** 0 if the call was cancelled. */
  status: u16 = 0;
  /** An index into the table of owners. */
  owner: u16 = 0;
  /** How long the callee asked its caller to wait, or 0 if it did not say. */
  retryAfterMs: u16 = 0;
  grpcStatus: i8 = 0;
  private storedReason: u8 = 0;
  /** As the sender of the answer wrote them in `buckstop-origin`. */
  hops: u8 = 0;
  layers: u8 = 0;
  isFirm: bool = false;
  wasUnclaimed: bool = false;

  get reason(): Reason {
    return this.storedReason <= <u8>Reason.Resting ? <Reason>this.storedReason : Reason.Unretried;
  }

  set reason(reason: Reason) {
    this.storedReason = <u8>reason;
  }

  get wasCancelled(): bool {
    return this.status == 0;
  }

  /** Whether the callee only passed on the error of a service below it. */
  get isFromBelow(): bool {
    return this.wasUnclaimed || this.hops > 0;
  }

  get saysOverloaded(): bool {
    return this.status == TOO_MANY_REQUESTS || this.grpcStatus == RESOURCE_EXHAUSTED;
  }

  /** The status that a retry policy goes by: gRPC's if there is one. */
  get code(): i32 {
    return this.grpcStatus > 0 ? <i32>this.grpcStatus : <i32>this.status;
  }

  /** A record holds its fault in place, so these take the place of an assignment. */
  become(other: Fault): void {
    memory.copy(changetype<usize>(this), changetype<usize>(other), offsetof<Fault>());
  }

  clear(): void {
    memory.fill(changetype<usize>(this), 0, offsetof<Fault>());
  }
}

/** A record that begins with a fault. This layout is stored. */
@unmanaged
export class WithFault {
  private head: u64 = 0;
  private tail: u32 = 0;

  get fault(): Fault {
    return changetype<Fault>(this);
  }
}
