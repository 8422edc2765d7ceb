// What the sidecar has learned about each edge: how often an endpoint fails when a dependency does. Several
// endpoints may share a label in the metrics. Each learns for itself, and starts from what they have all learned.

import { Builder, Bytes, parseHex, scratch } from "../bytes";
import { ALL, nextBlame, Share } from "../policy/scores";
import { Metric, Metrics } from "./metrics";
import { edgeNames, endpointNames, OTHER, Standing } from "./names";
import { Score } from "./scores";

@unmanaged
export class Edge {
  private own: Score = changetype<Score>(0);
  private ofLabel: Score = changetype<Score>(0);
  private label: i32 = 0;
  private dependency: i32 = 0;

  /** `label` and `dependency` are indexes into the tables of names. */
  static between(endpoint: Bytes, label: i32, dependency: i32): Edge {
    const edge = scratch<Edge>();
    const pair = Builder.create().hex(label, 3).hex(dependency, 3).finish();
    edge.label = label != OTHER && edgeNames.indexOf(pair, Standing.Trusted) != OTHER ? label : OTHER;
    edge.dependency = dependency;
    const name = endpointNames.nameAt(edge.label);
    const seed = (<u64>dependency) << 32;
    edge.ofLabel = Score.open(name.hash(seed));
    edge.own = endpoint.equals(name) ? edge.ofLabel : Score.open(endpoint.hash(seed), edge.ofLabel.value);
    return edge;
  }

  get blame(): Share {
    return this.own.value;
  }

  learn(requestFailed: bool, metrics: Metrics): void {
    const before = this.ofLabel.learn(requestFailed);
    if (this.own != this.ofLabel) this.own.learn(requestFailed);
    this.report(metrics, nextBlame(before, requestFailed), 1, requestFailed ? 1 : 0);
  }

  report(metrics: Metrics, blame: Share, samples: i32, failures: i32): void {
    metrics.add(Metric.EdgeSamples, samples, this.label, this.dependency);
    metrics.add(Metric.EdgeFailures, failures, this.label, this.dependency);
    metrics.set(Metric.EdgeScore, <u32>((<u64>blame * 1000) / ALL), this.label, this.dependency);
  }
}

/** Envoy drops a counter with the last VM that uses it. A new module takes hold of these before the old one goes. */
export function adoptEdgeMetrics(metrics: Metrics): void {
  const edges = edgeNames.size;
  for (let i = 1; i < edges; i++) {
    const pair = edgeNames.nameAt(i);
    const label = <i32>parseHex(pair.slice(0, 3));
    const edge = Edge.between(endpointNames.nameAt(label), label, <i32>parseHex(pair.slice(3, 6)));
    edge.report(metrics, edge.blame, 0, 0);
  }
}
