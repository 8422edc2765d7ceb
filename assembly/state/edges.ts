// What the sidecar has learned about each edge: how often an endpoint fails when a dependency does. Several
// endpoints may share a label in the metrics. Each learns for itself, and starts from what they have all learned.

import { scratch } from "../bytes/arena";
import { Builder, Bytes } from "../bytes/bytes";
import { parseHex } from "../bytes/text";
import { ALL, FIRST_BLAME, nextBlame, Share } from "../policy/scores";
import { Metric, Metrics } from "./metrics";
import { edgeNames, endpointNames, OTHER, Standing } from "./names";
import { learnScore, readScore } from "./scores";

@unmanaged
export class Edge {
  private key: u64 = 0;
  private keyOfLabel: u64 = 0;
  private label: i32 = 0;
  private dependency: i32 = 0;

  /** `label` and `dependency` are indexes into the tables of names. */
  static between(endpoint: Bytes, label: i32, dependency: i32): Edge {
    const edge = scratch<Edge>();
    const pair = Builder.create().hex(label, 3).hex(dependency, 3).finish();
    edge.label = label != OTHER && edgeNames.indexOf(pair, Standing.Trusted) != OTHER ? label : OTHER;
    edge.dependency = dependency;
    edge.key = endpoint.hash((<u64>dependency) << 32);
    edge.keyOfLabel = endpointNames.nameAt(edge.label).hash((<u64>dependency) << 32);
    return edge;
  }

  get blame(): Share {
    const ofLabel = readScore(this.keyOfLabel, FIRST_BLAME);
    return this.key == this.keyOfLabel ? ofLabel : readScore(this.key, ofLabel);
  }

  learn(requestFailed: bool, metrics: Metrics): void {
    const before = learnScore(this.keyOfLabel, FIRST_BLAME, requestFailed);
    if (this.key != this.keyOfLabel) learnScore(this.key, before, requestFailed);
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
