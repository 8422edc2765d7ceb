/**
 * An outage under the preset `ownership`, and so also without the filter.
 *
 * A request that leads to the failing service ends in one of three ways, and that decides whether its
 * caller retries. So each endpoint keeps, for each ending, the load that its requests put on the failing
 * service and the most layers that retry on the way.
 */
import { Estimate, MAX_LOAD, NO_PATH } from "./estimate.ts";
import type { Link, Mesh, Node } from "./mesh.ts";

/** In this order, because a request ends as the highest of its calls makes it. */
const [SUCCESS, CLAIMED, UNCLAIMED] = [0, 1, 2];
const ENDINGS = 3;
/** The filter's default `calmBelow`. */
const CALM_BELOW = 0.1;

function envoyRetries({ retries, ignoresVeto }: Link, ending: number): number {
  return ending === CLAIMED || (ending === UNCLAIMED && ignoresVeto) ? retries : 0;
}

/** App code does not read the veto. */
function appRetries(link: Link, ending: number): number {
  return ending === SUCCESS ? 0 : link.appRetries;
}

function attempts(link: Link, ending: number): number {
  return (1 + envoyRetries(link, ending)) * (1 + appRetries(link, ending));
}

function layersOn(link: Link, ending: number): number {
  return Number(envoyRetries(link, ending) > 0) + Number(appRetries(link, ending) > 0);
}

/** The filter's decision: how a request ends for one call's ending, if its service is covered. */
function verdict(link: Link, ending: number, failedShare: number): number {
  if (ending === SUCCESS || !link.required) return SUCCESS;
  const settled = ending === UNCLAIMED || (layersOn(link, ending) > 0 && failedShare >= CALM_BELOW);
  return settled && link.blamed ? UNCLAIMED : CLAIMED;
}

export class OwnershipEstimate extends Estimate {
  /** By endpoint and ending, for one request to the endpoint. */
  readonly #load: Float64Array;
  readonly #layers: Int32Array;
  /** By endpoint and ending: what one more unit of `load` there adds to the total. */
  readonly #weight: Float64Array;
  /** The load of the requests that the filter unclaims here, or would. */
  readonly #unclaimable: Float64Array;
  /** The least ending of any request to an endpoint, set by the calls that all of them make. */
  readonly #floor: Uint8Array;

  constructor(mesh: Mesh) {
    super(mesh);
    const { length } = mesh.nodes;
    this.#load = new Float64Array(length * ENDINGS);
    this.#layers = new Int32Array(length * ENDINGS);
    this.#weight = new Float64Array(length * ENDINGS);
    this.#unclaimable = new Float64Array(length);
    this.#floor = new Uint8Array(length);
  }

  /** A path from a root to the failing service on which the most layers multiply. */
  worstPath(root: Node): Link[] {
    const { links } = this.outage;
    const path: Link[] = [];
    let [node, layers] = [root, this.radiusFrom(root.index)];
    let ending = this.#layers.indexOf(layers, root.index * ENDINGS) % ENDINGS;
    for (let at = links.length - 1; at >= 0; at--) {
      const link = links[at]!;
      for (let below = SUCCESS; below < ENDINGS && link.from === node; below++) {
        const rest = this.#layers[link.to.index * ENDINGS + below]!;
        const fits = rest !== NO_PATH && rest + layersOn(link, below) === layers;
        if (!fits || this.#ending(at, below) !== ending) continue;
        path.push(link);
        [node, layers, ending] = [link.to, rest, below];
      }
    }
    return path;
  }

  /** One pass down from the roots gives them all, like a gradient. A root has no caller to stop. */
  forEachSaving(report: (node: Node, share: number) => void): void {
    const { links, roots } = this.outage;
    const weight = this.#weight;
    const total = this.totalLoad();
    for (const { index, entries } of roots) weight.fill(entries, index * ENDINGS, (index + 1) * ENDINGS);
    for (let at = links.length - 1; at >= 0; at--) {
      const link = links[at]!;
      const [from, to] = [link.from.index, link.to.index];
      for (let ending = SUCCESS; ending < ENDINGS; ending++) {
        const added =
          weight[from * ENDINGS + this.#ending(at, ending)]! * link.callsPerRequest * attempts(link, ending);
        weight[to * ENDINGS + ending] = Math.min(MAX_LOAD, weight[to * ENDINGS + ending]! + added);
      }
      if (links[at + 1]?.from === link.from || this.coverage[from] || this.#unclaimable[from] === 0) continue;
      if (link.from.callers.length === 0) continue;
      const perUnit = weight[from * ENDINGS + CLAIMED]! - weight[from * ENDINGS + UNCLAIMED]!;
      report(link.from, (this.#unclaimable[from]! * perUnit) / total);
    }
  }

  protected fail(index: number): void {
    this.#clear(index);
    this.#floor[index] = CLAIMED;
    this.#load[index * ENDINGS + CLAIMED] = 1;
    this.#layers[index * ENDINGS + CLAIMED] = 0;
  }

  protected playCaller(caller: number, first: number, end: number): void {
    const { links, failedShare } = this.outage;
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
      for (let ending = SUCCESS; ending < ENDINGS; ending++) {
        const below = link.to.index * ENDINGS + ending;
        if (this.#layers[below] === NO_PATH) continue;
        const load = link.callsPerRequest * attempts(link, ending) * this.#load[below]!;
        const decided = Math.max(floor, verdict(link, ending, failedShare[at]!));
        if (decided === UNCLAIMED) this.#unclaimable[caller]! += load;
        const here = caller * ENDINGS + Math.min(decided, ceiling);
        this.#load[here] = Math.min(MAX_LOAD, this.#load[here]! + load);
        this.#layers[here] = Math.max(this.#layers[here]!, this.#layers[below]! + layersOn(link, ending));
      }
    }
  }

  /** Without the filter a service obeys a veto, but sends none up. */
  #ceiling(index: number): number {
    return this.coverage[index] ? UNCLAIMED : CLAIMED;
  }

  /** How the caller's request ends, when its call on the link at this position ends so. */
  #ending(at: number, below: number): number {
    const link = this.outage.links[at]!;
    const decided = Math.max(
      this.#floor[link.from.index]!,
      verdict(link, below, this.outage.failedShare[at]!),
    );
    return Math.min(decided, this.#ceiling(link.from.index));
  }

  #clear(index: number): void {
    for (let slot = index * ENDINGS; slot < (index + 1) * ENDINGS; slot++) {
      this.#load[slot] = this.#weight[slot] = 0;
      this.#layers[slot] = NO_PATH;
    }
    this.#unclaimable[index] = 0;
  }

  protected loadFrom(index: number): number {
    const slot = index * ENDINGS;
    return this.#load[slot + SUCCESS]! + this.#load[slot + CLAIMED]! + this.#load[slot + UNCLAIMED]!;
  }

  protected radiusFrom(index: number): number {
    const slot = index * ENDINGS;
    return Math.max(
      this.#layers[slot + SUCCESS]!,
      this.#layers[slot + CLAIMED]!,
      this.#layers[slot + UNCLAIMED]!,
    );
  }
}
