// What the sidecar has learned about each edge: how often an endpoint fails when a dependency does.

import { scratch } from "../bytes/arena";
import { Builder } from "../bytes/bytes";
import { Table } from "../host/shared";
import { parseHex } from "../bytes/text";
import { ALL, Share } from "../policy/scores";
import { Blame } from "./blame";
import { Metric, Metrics } from "./metrics";
import { dependencyNames, edgeNames, MAX_EDGES, OTHER, Standing } from "./names";

@unmanaged
export class Edge {
  private endpoint: i32 = 0;
  private dependency: i32 = 0;
  private stored: Blame = changetype<Blame>(0);

  /** With no room for the edge, this is the one from `other` to the dependency, which always has room. */
  static between(endpoint: i32, dependency: i32): Edge {
    const edge = scratch<Edge>();
    edge.dependency = dependency;
    let index = OTHER;
    if (endpoint != OTHER) {
      index = edgeNames.indexOf(
        Builder.create().hex(endpoint, 3).hex(dependency, 3).finish(),
        Standing.Trusted,
      );
    }
    if (index == OTHER) index = MAX_EDGES + 1 + dependency;
    else edge.endpoint = endpoint;
    edge.stored = Blame.read(Table.Edge, index);
    return edge;
  }

  get blame(): Share {
    return this.stored.score;
  }

  learn(requestFailed: bool, metrics: Metrics): void {
    this.report(metrics, this.stored.learn(requestFailed), 1, requestFailed ? 1 : 0);
  }

  report(metrics: Metrics, blame: Share, samples: i32, failures: i32): void {
    metrics.add(Metric.EdgeSamples, samples, this.endpoint, this.dependency);
    metrics.add(Metric.EdgeFailures, failures, this.endpoint, this.dependency);
    metrics.set(Metric.EdgeScore, <u32>((<u64>blame * 1000) / ALL), this.endpoint, this.dependency);
  }
}

/** Envoy drops a counter with the last VM that uses it. A new module takes hold of these before the old one goes. */
export function adoptEdgeMetrics(metrics: Metrics): void {
  const edges = edgeNames.size;
  for (let i = 1; i < edges; i++) {
    const name = edgeNames.nameAt(i);
    const edge = Edge.between(<i32>parseHex(name.slice(0, 3)), <i32>parseHex(name.slice(3, 6)));
    edge.report(metrics, edge.blame, 0, 0);
  }
  const dependencies = dependencyNames.size;
  for (let dependency = 0; dependency < dependencies; dependency++) {
    const edge = Edge.between(OTHER, dependency);
    if (edge.blame != ALL) edge.report(metrics, edge.blame, 0, 0);
  }
}
