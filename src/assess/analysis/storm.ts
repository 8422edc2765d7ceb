/**
 * The steady state of one outage, by one pass from the failing service up to the roots.
 *
 * A request that leads to the failing service ends in one of three ways, and that decides whether its
 * caller retries. So each endpoint keeps, for each ending, the load that its requests put on the failing
 * service and the most layers that retry on the way. No path is ever listed: there may be 2^100.
 */
import type { Service } from "../graph.ts";
import { earnedAttempts, sharesUnderRetries } from "./earned.ts";
import type { Link, Mesh, Node } from "./mesh.ts";
import type { Outage } from "./outage.ts";

/** In this order, because a request ends as the highest of its calls makes it. */
const [SUCCESS, CLAIMED, UNCLAIMED] = [0, 1, 2];
const ENDINGS = 3;
const NO_PATH = -1;
/** Keeps the products of absurdly long chains finite. */
const MAX_LOAD = 1e150;
/** The filter's default `calmBelow`. */
const CALM_BELOW = 0.1;

export type Preset = "ownership" | "adaptive";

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

/** With `earnedAt`, retries have to be earned, and that share of the calls fails. */
function attempts(link: Link, ending: number, earnedAt?: number): number {
  const isFree = ending === CLAIMED || (ending === UNCLAIMED && link.ignoresVeto);
  if (earnedAt !== undefined && ending !== SUCCESS) return earnedAttempts(link, isFree, earnedAt);
  return isFree ? 1 + link.retries : 1;
}

/** The filter's decision: how a request ends for one call's ending, if its service is covered. */
function verdict(link: Link, ending: number, failedShare: number): number {
  if (ending === SUCCESS || !link.required) return SUCCESS;
  const settled = ending === UNCLAIMED || (link.retries > 0 && failedShare >= CALM_BELOW);
  return settled && link.blamed ? UNCLAIMED : CLAIMED;
}

/** Its tables are reused: what it answers is about the outage that it played last. */
export class Storm {
  /** By endpoint and ending, for one request to the endpoint. */
  readonly #load: Float64Array;
  readonly #layers: Int32Array;
  /** By endpoint and ending: what one more unit of `load` there adds to the total. */
  readonly #weight: Float64Array;
  readonly #healthyLoad: Float64Array;
  /** The load of the requests that the filter unclaims here, or would. */
  readonly #unclaimable: Float64Array;
  /** The least ending of any request to an endpoint, set by the calls that all of them make. */
  readonly #floor: Uint8Array;
  readonly #preset: Preset;
  #outage!: Outage;
  #coverage!: Coverage;

  /** With `adaptive`, only the loads differ, and the filter must be everywhere. */
  constructor({ nodes: { length } }: Mesh, preset: Preset = "ownership") {
    this.#preset = preset;
    this.#load = new Float64Array(length * ENDINGS);
    this.#layers = new Int32Array(length * ENDINGS);
    this.#weight = new Float64Array(length * ENDINGS);
    this.#healthyLoad = new Float64Array(length);
    this.#unclaimable = new Float64Array(length);
    this.#floor = new Uint8Array(length);
  }

  play(outage: Outage, coverage: Coverage): this {
    this.#outage = outage;
    this.#coverage = coverage;
    for (const { index } of outage.failing) {
      this.#clear(index);
      this.#floor[index] = CLAIMED;
      this.#load[index * ENDINGS + CLAIMED] = this.#healthyLoad[index] = 1;
      this.#layers[index * ENDINGS + CLAIMED] = 0;
    }
    this.#playCallers();
    // The first pass tells how calls end, and so which of their retries have to be earned.
    if (this.#preset === "adaptive") this.#playCallers(sharesUnderRetries(outage, this.#meanEarnedAttempts));
    return this;
  }

  impactFrom({ index }: Node): Impact {
    const [load, healthy] = [this.#loadFrom(index), this.#healthyLoad[index]!];
    return {
      radius: this.#radiusFrom(index),
      loadFactor: healthy > 0 ? Math.min(MAX_LOAD, load / healthy) : 1,
    };
  }

  /** Over the traffic of all roots. */
  impact(): Impact {
    let [radius, load, healthy] = [0, 0, 0];
    for (const { index, entries } of this.#outage.roots) {
      radius = Math.max(radius, this.#radiusFrom(index));
      load += entries * this.#loadFrom(index);
      healthy += entries * this.#healthyLoad[index]!;
    }
    return { radius, loadFactor: healthy > 0 ? Math.min(MAX_LOAD, load / healthy) : 1 };
  }

  /** A path from a root to the failing service on which the most layers multiply. */
  worstPath(root: Node): Link[] {
    const { links } = this.#outage;
    const path: Link[] = [];
    let [node, layers] = [root, this.#radiusFrom(root.index)];
    let ending = this.#layers.indexOf(layers, root.index * ENDINGS) % ENDINGS;
    for (let at = links.length - 1; at >= 0; at--) {
      const link = links[at]!;
      for (let below = SUCCESS; below < ENDINGS && link.from === node; below++) {
        const rest = this.#layers[link.to.index * ENDINGS + below]!;
        const fits = rest !== NO_PATH && rest + Number(attempts(link, below) > 1) === layers;
        if (!fits || this.#ending(at, below) !== ending) continue;
        path.push(link);
        [node, layers, ending] = [link.to, rest, below];
      }
    }
    return path;
  }

  /**
   * Tells, for each uncovered endpoint with something to unclaim, what share of the outage's load the
   * filter would remove there. One pass down from the roots gives them all, like a gradient.
   */
  forEachSaving(report: (node: Node, share: number) => void): void {
    const { links, roots } = this.#outage;
    const weight = this.#weight;
    let total = 0;
    for (const { index, entries } of roots) {
      weight.fill(entries, index * ENDINGS, (index + 1) * ENDINGS);
      total += entries * this.#loadFrom(index);
    }
    for (let at = links.length - 1; at >= 0; at--) {
      const link = links[at]!;
      const [from, to] = [link.from.index, link.to.index];
      for (let ending = SUCCESS; ending < ENDINGS; ending++) {
        const added =
          weight[from * ENDINGS + this.#ending(at, ending)]! * link.callsPerRequest * attempts(link, ending);
        weight[to * ENDINGS + ending] = Math.min(MAX_LOAD, weight[to * ENDINGS + ending]! + added);
      }
      if (links[at + 1]?.from === link.from || this.#coverage[from] || this.#unclaimable[from] === 0)
        continue;
      const perUnit = weight[from * ENDINGS + CLAIMED]! - weight[from * ENDINGS + UNCLAIMED]!;
      report(link.from, (this.#unclaimable[from]! * perUnit) / total);
    }
  }

  readonly #meanEarnedAttempts = (link: Link, failedShare: number): number => {
    const [claimed, unclaimed] = [
      this.#load[link.to.index * ENDINGS + CLAIMED]!,
      this.#load[link.to.index * ENDINGS + UNCLAIMED]!,
    ];
    const retries =
      claimed * (attempts(link, CLAIMED, failedShare) - 1) +
      unclaimed * (attempts(link, UNCLAIMED, failedShare) - 1);
    return 1 + (retries / this.#loadFrom(link.to.index) || 0);
  };

  /** With `earnedAt`, retries have to be earned, and that share of each link's calls fails. */
  #playCallers(earnedAt?: Float32Array): void {
    const { links } = this.#outage;
    for (let first = 0, end = 0; first < links.length; first = end) {
      while (end < links.length && links[end]!.from === links[first]!.from) end++;
      this.#playCaller(links[first]!.from.index, first, end, earnedAt);
    }
  }

  #playCaller(caller: number, first: number, end: number, earnedAt?: Float32Array): void {
    const { links, failedShare } = this.#outage;
    const ceiling = this.#ceiling(caller);
    this.#clear(caller);
    let floor = SUCCESS;
    for (let at = first; at < end; at++) {
      const link = links[at]!;
      if (link.share === 1)
        floor = Math.max(floor, verdict(link, this.#floor[link.to.index]!, failedShare[at]!));
    }
    this.#floor[caller] = Math.min(floor, ceiling);

    for (let at = first; at < end; at++) {
      const link = links[at]!;
      const healthy = this.#healthyLoad[caller]! + link.callsPerRequest * this.#healthyLoad[link.to.index]!;
      this.#healthyLoad[caller] = Math.min(MAX_LOAD, healthy);
      for (let ending = SUCCESS; ending < ENDINGS; ending++) {
        const below = link.to.index * ENDINGS + ending;
        if (this.#layers[below] === NO_PATH) continue;
        const tries = attempts(link, ending, earnedAt?.[at]);
        const load = link.callsPerRequest * tries * this.#load[below]!;
        const decided = Math.max(floor, verdict(link, ending, failedShare[at]!));
        if (decided === UNCLAIMED) this.#unclaimable[caller]! += load;
        const here = caller * ENDINGS + Math.min(decided, ceiling);
        this.#load[here] = Math.min(MAX_LOAD, this.#load[here]! + load);
        this.#layers[here] = Math.max(
          this.#layers[here]!,
          this.#layers[below]! + Number(attempts(link, ending) > 1),
        );
      }
    }
  }

  /** Without the filter a service obeys a veto, but sends none up. */
  #ceiling(index: number): number {
    return this.#coverage[index] ? UNCLAIMED : CLAIMED;
  }

  /** How the caller's request ends, when its call on the link at this position ends so. */
  #ending(at: number, below: number): number {
    const link = this.#outage.links[at]!;
    const decided = Math.max(
      this.#floor[link.from.index]!,
      verdict(link, below, this.#outage.failedShare[at]!),
    );
    return Math.min(decided, this.#ceiling(link.from.index));
  }

  #clear(index: number): void {
    for (let slot = index * ENDINGS; slot < (index + 1) * ENDINGS; slot++) {
      this.#load[slot] = this.#weight[slot] = 0;
      this.#layers[slot] = NO_PATH;
    }
    this.#healthyLoad[index] = this.#unclaimable[index] = 0;
  }

  #loadFrom(index: number): number {
    const slot = index * ENDINGS;
    return this.#load[slot + SUCCESS]! + this.#load[slot + CLAIMED]! + this.#load[slot + UNCLAIMED]!;
  }

  #radiusFrom(index: number): number {
    const slot = index * ENDINGS;
    return Math.max(
      this.#layers[slot + SUCCESS]!,
      this.#layers[slot + CLAIMED]!,
      this.#layers[slot + UNCLAIMED]!,
    );
  }
}
