/**
 * An outage under the preset `adaptive`. No retry cures, so a bucket lets through only what first attempts put in.
 * Work under a retry draws on every bucket that it meets, so the bound does not compound over hops. A sidecar knows
 * such work by the mark that the sidecar above it has set, or, while its dependency is down, as a repeat.
 *
 * So each endpoint keeps the load that one request puts on the failing service, and the most that the buckets
 * below would let through, however often that request were retried.
 */
import { isOpaque } from "../graph.ts";
import { Estimate, MAX_LOAD, NO_PATH } from "./estimate.ts";
import type { Link, Mesh, Node } from "./mesh.ts";

const RETRIES_PER_FIRST_ATTEMPT = 0.1;

/** How a request ends. Only the load of one that fails is retried. */
const [SUCCESS, FAILURE] = [0, 1];
const ENDINGS = 2;

/** What the requests to one endpoint that end in one way do to the failing service. */
class Flow {
  load = 0;
  /** With the filter on this endpoint, whether it is there or not. */
  loadIfCovered = 0;
  /** The most load, with the filter here, if the retries bear a mark. */
  mostIfMarked = 0;
  /** The most load if they bear none: with the filter here, and without. */
  mostIfCovered = 0;
  mostIfUncovered = 0;
  layers = NO_PATH;
  /** The layers that go with the most load. */
  mostLayers = NO_PATH;
  /** What one more unit of `load` adds to the total, and what it would add with no retries above. */
  weight = 0;
  healthyWeight = 0;

  clear(): void {
    this.load = this.loadIfCovered = this.weight = this.healthyWeight = 0;
    this.mostIfMarked = this.mostIfCovered = this.mostIfUncovered = 0;
    this.layers = this.mostLayers = NO_PATH;
  }

  mostIfUnmarked(isCovered: boolean): number {
    return isCovered ? this.mostIfCovered : this.mostIfUncovered;
  }
}

function attempts({ retries, appRetries }: Link, ending: number): number {
  return ending === FAILURE ? (1 + retries) * (1 + appRetries) : 1;
}

/** A waypoint cannot tell which request a call was made for, so it passes on no mark. */
function mostBelow({ edge }: Link, below: Flow, isCalleeCovered: boolean): number {
  return isCalleeCovered && !edge.waypoint ? below.mostIfMarked : below.mostIfUnmarked(isCalleeCovered);
}

/** An ambient caller has no sidecar. */
function hasBucket({ edge }: Link, isCallerCovered: boolean, isCalleeCovered: boolean): boolean {
  return !isOpaque(edge) && (isCalleeCovered || (isCallerCovered && !edge.waypoint));
}

export class AdaptiveEstimate extends Estimate {
  /** By endpoint and ending. */
  readonly #flows: Flow[];
  /** The share of each endpoint's requests that fail. */
  readonly #failureRate: Float64Array;
  /** All its requests make a call that they need and that always fails. */
  readonly #alwaysFails: Uint8Array;
  readonly #savings: Float64Array;

  constructor(mesh: Mesh) {
    super(mesh);
    const { length } = mesh.nodes;
    this.#flows = Array.from({ length: length * ENDINGS }, () => new Flow());
    this.#failureRate = new Float64Array(length);
    this.#alwaysFails = new Uint8Array(length);
    this.#savings = new Float64Array(length);
  }

  /** One pass down from the roots. Good enough to rank by: it leaves out how one filter helps another. */
  forEachSaving(report: (node: Node, share: number) => void): void {
    const { links, roots, failing } = this.outage;
    const savings = this.#savings;
    for (const { index, entries } of roots) {
      for (let ending = SUCCESS; ending < ENDINGS; ending++) {
        const flow = this.#flow(index, ending);
        flow.weight = flow.healthyWeight = entries;
        savings[index]! += entries * (flow.load - flow.loadIfCovered);
      }
    }
    const total = this.totalLoad();
    const settle = (node: Node): void => {
      if (this.#isCovered(node)) return;
      const { weight, load, healthyWeight, mostIfCovered } = this.#flow(node.index, FAILURE);
      const ofAllAbove = weight * load - healthyWeight * mostIfCovered;
      report(node, Math.max(savings[node.index]!, ofAllAbove || 0) / total);
    };
    for (let at = links.length - 1; at >= 0; at--) {
      const link = links[at]!;
      const [isCallerCovered, isCalleeCovered] = [this.#isCovered(link.from), this.#isCovered(link.to)];
      for (let ending = SUCCESS; ending < ENDINGS; ending++) {
        const below = this.#flow(link.to.index, ending);
        if (below.load === 0) continue;
        const above = this.#flowAbove(link, ending);
        const weight = above.weight * link.callsPerRequest;
        const load = this.#loadOn(link, ending, isCallerCovered, isCalleeCovered);
        below.weight = Math.min(MAX_LOAD, below.weight + weight * (load / below.load));
        below.healthyWeight += above.healthyWeight * link.callsPerRequest;
        savings[link.to.index]! += weight * (load - this.#loadOn(link, ending, isCallerCovered, true));
      }
      if (links[at + 1]?.from !== link.from) settle(link.from);
    }
    failing.forEach(settle);
  }

  protected fail(index: number): void {
    this.#clear(index);
    this.#failureRate[index] = this.#alwaysFails[index] = 1;
    const flow = this.#flow(index, FAILURE);
    flow.load = flow.loadIfCovered = flow.mostLayers = 1;
    flow.layers = 0;
    flow.mostIfMarked = flow.mostIfCovered = flow.mostIfUncovered = Infinity;
  }

  protected playCaller(caller: number, first: number, end: number): void {
    const { links } = this.outage;
    this.#clear(caller);
    let successRate = 1;
    for (let at = first; at < end; at++) {
      const { required, share, to } = links[at]!;
      if (!required) continue;
      successRate *= 1 - share * this.#failureRate[to.index]!;
      if (share === 1 && this.#alwaysFails[to.index]) this.#alwaysFails[caller] = 1;
    }
    this.#failureRate[caller] = 1 - successRate;
    for (let at = first; at < end; at++) {
      for (let ending = SUCCESS; ending < ENDINGS; ending++) this.#addCall(links[at]!, ending);
    }
  }

  protected loadFrom(index: number): number {
    return this.#flow(index, SUCCESS).load + this.#flow(index, FAILURE).load;
  }

  protected radiusFrom(index: number): number {
    return Math.max(this.#flow(index, SUCCESS).layers, this.#flow(index, FAILURE).layers);
  }

  #addCall(link: Link, ending: number): void {
    const below = this.#flow(link.to.index, ending);
    if (below.layers === NO_PATH) return;
    const here = this.#flowAbove(link, ending);
    const isCalleeCovered = this.#isCovered(link.to);
    const wanted = below.load * attempts(link, ending);
    const most = this.#mostOn(link, ending, true, isCalleeCovered);
    const load = this.#loadOn(link, ending, this.#isCovered(link.from), isCalleeCovered);
    here.load = Math.min(MAX_LOAD, here.load + link.callsPerRequest * load);
    here.loadIfCovered = Math.min(
      MAX_LOAD,
      here.loadIfCovered + link.callsPerRequest * Math.min(wanted, most),
    );
    const unmarked = below.mostIfUnmarked(isCalleeCovered);
    const seesRepeats = this.#alwaysFails[link.to.index] === 1 && hasBucket(link, true, false);
    here.mostIfMarked += link.callsPerRequest * most;
    here.mostIfCovered += link.callsPerRequest * (seesRepeats ? most : unmarked);
    here.mostIfUncovered += link.callsPerRequest * unmarked;

    // The retries that one bucket holds are one layer, wherever they are made.
    const held = mostBelow(link, below, isCalleeCovered) < Infinity ? below.mostLayers : below.layers + 1;
    const own = ending === FAILURE ? Number(link.retries > 0) + Number(link.appRetries > 0) : 0;
    const isFree = own > 0 && load === wanted;
    const layers = own === 0 || isFree ? below.layers + own : held;
    here.layers = Math.max(here.layers, layers);
    here.mostLayers = Math.max(here.mostLayers, isFree ? layers + 1 : held);
  }

  /** The load that one call puts on the failing service, with its retries. */
  #loadOn(link: Link, ending: number, isCallerCovered: boolean, isCalleeCovered: boolean): number {
    const { load, loadIfCovered } = this.#flow(link.to.index, ending);
    const wanted = (isCalleeCovered ? loadIfCovered : load) * attempts(link, ending);
    return Math.min(wanted, this.#mostOn(link, ending, isCallerCovered, isCalleeCovered));
  }

  /** The same, if the call is retried without end. The calls that succeed fill its bucket too. */
  #mostOn(link: Link, ending: number, isCallerCovered: boolean, isCalleeCovered: boolean): number {
    const below = this.#flow(link.to.index, ending);
    const most = mostBelow(link, below, isCalleeCovered);
    if (ending === SUCCESS || !hasBucket(link, isCallerCovered, isCalleeCovered)) return most;
    const retries = RETRIES_PER_FIRST_ATTEMPT / this.#failureRate[link.to.index]!;
    return Math.min(most, (isCalleeCovered ? below.loadIfCovered : below.load) * (1 + retries) || Infinity);
  }

  /** That of the caller's requests whose call on this link ends so. */
  #flowAbove({ from: { index }, required }: Link, ending: number): Flow {
    return this.#flow(
      index,
      this.#alwaysFails[index] || (required && ending === FAILURE) ? FAILURE : SUCCESS,
    );
  }

  #flow(index: number, ending: number): Flow {
    return this.#flows[index * ENDINGS + ending]!;
  }

  #isCovered({ index }: Node): boolean {
    return this.coverage[index] === 1;
  }

  #clear(index: number): void {
    for (let ending = SUCCESS; ending < ENDINGS; ending++) this.#flow(index, ending).clear();
    this.#alwaysFails[index] = this.#savings[index] = 0;
  }
}
