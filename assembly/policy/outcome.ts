// How a call ended, from its status and from Envoy's response flags.

export const enum Outcome {
  Success,
  Recovered,
  Failure,
  Timeout,
  Unreached,
  Cancelled,
}
export const OUTCOME_NAMES = "success recovered failure timeout unreached cancelled";

/** Envoy's response flags, with the codes that its access log shows. */
export const enum Flag {
  NoHealthyUpstream = 0x2, // UH
  UpstreamTimeout = 0x4, // UT
  LocalReset = 0x8, // LR
  UpstreamReset = 0x10, // UR
  ConnectFailure = 0x20, // UF
  ConnectionEnded = 0x40, // UC
  Overflow = 0x80, // UO
  CallerDisconnected = 0x4000, // DC
  RetriesExhausted = 0x8000, // URX
  IdleTimeout = 0x10000, // SI
  UpstreamDurationReached = 0x80000, // UMSDR
  DurationTimeout = 0x400000, // DT
  UpstreamProtocolError = 0x800000, // UPE
  NoCluster = 0x1000000, // NC
  DnsFailure = 0x4000000, // DF
  CallerReset = 0x10000000, // DR
}

const TIMED_OUT =
  Flag.UpstreamTimeout | Flag.IdleTimeout | Flag.UpstreamDurationReached | Flag.DurationTimeout;
const BROKEN = Flag.LocalReset | Flag.UpstreamReset | Flag.ConnectionEnded | Flag.UpstreamProtocolError;
const NOT_SENT = Flag.NoHealthyUpstream | Flag.ConnectFailure | Flag.NoCluster | Flag.DnsFailure;

export function callerLeft(flags: u32): bool {
  return (flags & (Flag.CallerDisconnected | Flag.CallerReset)) != 0;
}

/** Whether an answer that began was not finished. A caller who stops listening has not been failed. */
export function wasCutShort(flags: u32): bool {
  return (flags & (TIMED_OUT | BROKEN)) != 0 && !callerLeft(flags);
}

/** Whether Envoy made up the answer, because it got none. */
export function gotNoAnswer(flags: u32, refusedByBreaker: bool): bool {
  return (flags & (TIMED_OUT | BROKEN | NOT_SENT)) != 0 || refusedByBreaker;
}

export function outcomeOfFailure(flags: u32, attempts: i32, refusedByBreaker: bool): Outcome {
  if (attempts == 0 || refusedByBreaker || (flags & NOT_SENT) != 0) return Outcome.Unreached;
  return (flags & TIMED_OUT) != 0 ? Outcome.Timeout : Outcome.Failure;
}

/** A reply of the proxy's own, such as a rate limit or a CORS preflight, says nothing about the dependency. */
export function wasSentOn(flags: u32, attempts: i32): bool {
  return attempts > 0 || (flags & NOT_SENT) != 0;
}

/**
 * Whether Envoy retried a failed call, or would have but for a limit. Exhausted retries alone
 * prove nothing: a policy of zero retries sets that flag too, and is no chance.
 */
export function hadItsChance(flags: u32, attempts: i32, deniedByUs: bool, refusedByBreaker: bool): bool {
  const deniedByEnvoy = (flags & Flag.Overflow) != 0 && !refusedByBreaker;
  return attempts > 1 || deniedByEnvoy || (deniedByUs && (flags & Flag.RetriesExhausted) != 0);
}

export const NO_GRPC_STATUS = -1;

/** Which statuses are failures. */
export class FailureSet {
  private http: StaticArray<bool> = new StaticArray<bool>(200);
  private grpc: u32 = 0;

  /** For a status from 400 to 599. */
  addHttp(first: i32, last: i32): void {
    for (let status = max(first, 400); status <= min(last, 599); status++) this.http[status - 400] = true;
  }

  addGrpc(status: i32): void {
    this.grpc |= 1 << status;
  }

  includes(status: i32, grpcStatus: i32): bool {
    if (status >= 400 && status <= 599 && this.http[status - 400]) return true;
    // gRPC clients read a code that they do not know as UNKNOWN.
    return grpcStatus > 0 && (this.grpc & (1 << (grpcStatus > 16 ? 2 : grpcStatus))) != 0;
  }
}
