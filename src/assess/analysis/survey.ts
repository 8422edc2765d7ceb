import type { Service } from "../graph.ts";
import type { Coverage, Estimate, Impact } from "./estimate.ts";
import type { Mesh, Node } from "./mesh.ts";
import type { Outage } from "./outage.ts";

export interface Outages {
  mesh: Mesh;
  outages: Outage[];
}

export interface Summary {
  /** Over all roots, each with its worst outage. */
  radius: { max: number; mean: number };
  /** The mean is geometric: factors multiply, and one deep root would drown the rest. */
  loadFactor: { max: number; mean: number };
  /** The geometric mean, over all outages, of the load factor under the traffic of all roots. */
  typicalLoadFactor: number;
}

export interface RootImpact extends Impact {
  /** The outage that gives the radius; among equals, the higher load factor. */
  worst?: Outage;
  /** The load factor in that outage. Another may have a higher one. */
  worstLoad: number;
}

/** Every outage in turn, under one coverage. */
export interface Survey {
  summary: Summary;
  byRoot: Map<Node, RootImpact>;
  byService: Map<Service, Impact>;
}

/** Without the noise that sums leave in the last digits. */
export const tidy = (value: number): number => Number(value.toPrecision(12));
const max = (values: number[], least: number): number => values.reduce((a, b) => Math.max(a, b), least);
const mean = (values: number[]): number => values.reduce((a, b) => a + b, 0) / (values.length || 1);
const meanFactor = (impacts: Impact[]): number =>
  tidy(2 ** mean(impacts.map(({ loadFactor }) => Math.log2(loadFactor))));

function summarize(roots: Impact[], services: Impact[]): Summary {
  const radii = roots.map(({ radius }) => radius);
  const factors = roots.map(({ loadFactor }) => loadFactor);
  return {
    radius: { max: max(radii, 0), mean: mean(radii) },
    loadFactor: { max: max(factors, 1), mean: meanFactor(roots) },
    typicalLoadFactor: meanFactor(services),
  };
}

/** `inspect` is called while the estimate holds each outage. */
export function survey(
  { mesh, outages }: Outages,
  estimate: Estimate,
  coverage: Coverage,
  inspect?: (outage: Outage) => void,
): Survey {
  const byNode = mesh.nodes.map((): RootImpact => ({
    radius: 0,
    loadFactor: 1,
    worst: undefined,
    worstLoad: 1,
  }));
  const byService = new Map<Service, Impact>();
  for (const outage of outages) {
    byService.set(outage.service, estimate.play(outage, coverage).impact());
    for (const root of outage.roots) {
      const [known, { radius, loadFactor }] = [byNode[root.index]!, estimate.impactFrom(root)];
      if (
        !known.worst ||
        radius > known.radius ||
        (radius === known.radius && loadFactor > known.worstLoad)
      ) {
        known.worst = outage;
        known.radius = radius;
        known.worstLoad = loadFactor;
      }
      known.loadFactor = Math.max(known.loadFactor, loadFactor);
    }
    inspect?.(outage);
  }
  const byRoot = new Map(mesh.roots.map((root) => [root, byNode[root.index]!]));
  for (const impact of [...byRoot.values(), ...byService.values()])
    impact.loadFactor = tidy(impact.loadFactor);
  return { summary: summarize([...byRoot.values()], [...byService.values()]), byRoot, byService };
}
