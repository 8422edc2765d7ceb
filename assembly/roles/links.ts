// Counts calls by what linked them to a request.

import { LinkHabit } from "../link/at-rest";
import { LinkKind } from "../policy/link-kind";
import { Metric, Metrics } from "../state/metrics";

export class LinkCounter {
  private traced: LinkHabit = new LinkHabit(1);
  private untraced: LinkHabit = new LinkHabit(0);

  constructor(private metrics: Metrics) {}

  /** A call whose request may have begun at rest, and was not found, is counted as its like were linked awake. */
  count(kind: LinkKind, hasTraceId: bool, isNearRest: bool, weight: i32): void {
    const habit = hasTraceId ? this.traced : this.untraced;
    if (!isNearRest) habit.learn(kind);
    const linked = isNearRest && kind == LinkKind.None ? habit.linkedAmong(weight) : 0;
    if (linked > 0) this.metrics.add(Metric.Links, linked, habit.kind);
    if (linked < weight) this.metrics.add(Metric.Links, weight - linked, kind);
  }
}
