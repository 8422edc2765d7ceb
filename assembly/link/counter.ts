import { Metric, Metrics } from "../state/metrics";
import { LinkKind } from "./link";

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
