import type { Service } from "../graph.ts";
import type { Link, Mesh, Node } from "./mesh.ts";
import type { Outage } from "./outage.ts";

/** Keeps the products of absurdly long chains finite. */
export const MAX_LOAD = 1e150;
/** In place of a count of layers. */
export const NO_PATH = -1;

/** Which endpoints run the filter, by `Node.index`. */
export type Coverage = Uint8Array;

export function coverageOf(mesh: Mesh, isCovered: (service: Service) => boolean): Coverage {
  return Uint8Array.from(mesh.nodes, (node) => Number(isCovered(node.service)));
}

export interface Impact {
  /** The most layers whose retries multiply on one path. */
  radius: number;
  /** Requests at the failing service, over those that it gets in health. */
  loadFactor: number;
}

/**
 * The steady state of one outage under one preset, by one pass from the failing service up to the roots. No path
 * is ever listed: there may be 2^100. The tables are reused, so every answer is about the outage played last.
 */
export abstract class Estimate {
  /** For one request to each endpoint: the requests that it brings the failing service in health. */
  protected readonly healthyLoad: Float64Array;
  protected outage!: Outage;
  protected coverage!: Coverage;

  constructor({ nodes }: Mesh) {
    this.healthyLoad = new Float64Array(nodes.length);
  }

  play(outage: Outage, coverage: Coverage): this {
    this.outage = outage;
    this.coverage = coverage;
    const { failing, links } = outage;
    for (const { index } of failing) {
      this.healthyLoad[index] = 1;
      this.fail(index);
    }
    for (let first = 0, end = 0; first < links.length; first = end) {
      const { from } = links[first]!;
      let healthy = 0;
      for (let link: Link | undefined = links[end]; link?.from === from; link = links[++end])
        healthy += link.callsPerRequest * this.healthyLoad[link.to.index]!;
      this.healthyLoad[from.index] = Math.min(MAX_LOAD, healthy);
      this.playCaller(from.index, first, end);
    }
    return this;
  }

  impactFrom({ index }: Node): Impact {
    return {
      radius: this.radiusFrom(index),
      loadFactor: factor(this.loadFrom(index), this.healthyLoad[index]!),
    };
  }

  /** Over the traffic of all roots. */
  impact(): Impact {
    let [radius, healthy] = [0, 0];
    for (const { index, entries } of this.outage.roots) {
      radius = Math.max(radius, this.radiusFrom(index));
      healthy += entries * this.healthyLoad[index]!;
    }
    return { radius, loadFactor: factor(this.totalLoad(), healthy) };
  }

  /** Tells, for each uncovered endpoint where the filter may help, about what share of the load it would remove. */
  abstract forEachSaving(report: (node: Node, share: number) => void): void;

  protected totalLoad(): number {
    return this.outage.roots.reduce((load, { index, entries }) => load + entries * this.loadFrom(index), 0);
  }

  /** Makes an endpoint one of the failing service. */
  protected abstract fail(index: number): void;
  /** Sums up an endpoint's calls, which are the outage's links from `first` up to `end`. */
  protected abstract playCaller(caller: number, first: number, end: number): void;
  protected abstract loadFrom(index: number): number;
  protected abstract radiusFrom(index: number): number;
}

function factor(load: number, healthy: number): number {
  return healthy > 0 ? Math.min(MAX_LOAD, load / healthy) : 1;
}
