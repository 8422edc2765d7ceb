// At rest no request is in the ledger, so no call finds one. These two stand in for what links would have told.

import { Cell, Table } from "../host/shared";
import { Time } from "../policy/time";
import { Metric, Metrics } from "../state/metrics";
import { FailedCall } from "./failed-call";
import { LinkKind } from "./link";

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

/** Counts calls by what linked them to a request. An app forwards the same at rest as it did awake. */
export class LinkCounter {
  /** For calls without a trace id, and with one: how many were seen awake, and how many of those were linked. */
  private seen: StaticArray<f64> = [0, 0];
  private linked: StaticArray<f64> = [0, 0];
  private kinds: StaticArray<LinkKind> = [LinkKind.Trace, LinkKind.Trace];

  constructor(private metrics: Metrics) {}

  /** A call whose request may have begun at rest, and was not found, is counted as its like were linked awake. */
  count(kind: LinkKind, hasTraceId: bool, isNearRest: bool, weight: i32): void {
    const shape = hasTraceId ? 1 : 0;
    if (!isNearRest) this.seen[shape] += 1;
    if (!isNearRest && kind != LinkKind.None) this.linked[shape] += 1;
    if (kind != LinkKind.None) this.kinds[shape] = kind;
    const share = this.seen[shape] > 0 ? this.linked[shape] / this.seen[shape] : <f64>shape;
    const linked = isNearRest && kind == LinkKind.None ? <i32>nearest(weight * share) : 0;
    if (linked > 0) this.metrics.add(Metric.Links, linked, this.kinds[shape]);
    if (linked < weight) this.metrics.add(Metric.Links, weight - linked, kind);
  }
}
