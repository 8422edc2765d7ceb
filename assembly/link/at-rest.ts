// At rest no request is in the ledger, so no call finds one. These two stand in for what links would have told.

import { Cell, Table } from "../host/shared";
import { LinkKind } from "../policy/link-kind";
import { Time } from "../policy/time";
import { FailedCall } from "./failed-call";

/** The first key of this table holds the failures that wait for a link by time. */
const LAST_FAILURE = 1;

export function keepLastFailure(call: FailedCall): void {
  // If another worker gets there first, its failure is as late.
  Cell.read(Table.Unlinked, LAST_FAILURE).commitRecord(call);
}

/** With none, a request that began at that time and failed has only itself to blame. */
export function lastFailureSince(time: Time): FailedCall | null {
  const call = Cell.read(Table.Unlinked, LAST_FAILURE).record<FailedCall>();
  return call != null && call.ended >= time ? call : null;
}

/** How the calls of one shape were linked while the sidecar was awake. An app forwards the same at rest. */
export class LinkHabit {
  private calls: f64 = 0;
  private linked: f64 = 0;
  kind: LinkKind = LinkKind.Trace;

  /** `guess` is the share to assume until a call has been seen. */
  constructor(private guess: f64) {}

  learn(kind: LinkKind): void {
    this.calls++;
    if (kind == LinkKind.None) return;
    this.linked++;
    this.kind = kind;
  }

  linkedAmong(calls: i32): i32 {
    return <i32>nearest(calls * (this.calls > 0 ? this.linked / this.calls : this.guess));
  }
}
