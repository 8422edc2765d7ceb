import type { Service } from "../graph.ts";
import { coverageOf, type Estimate } from "./estimate.ts";
import type { Node } from "./mesh.ts";
import { type Outages, type Summary, survey, type Survey } from "./survey.ts";

/** So many services are chosen one at a time. Later steps grow, so that a large mesh needs few surveys. */
const SINGLE_STEPS = 10;
const GROWTH = 0.4;
/** Below this, a difference is rounding. */
const NEGLIGIBLE = 1e-12;

export interface InstallStep extends Summary {
  services: string[];
  /** How many services have the filter after this step. */
  covered: number;
  /** The share, from 0 to 1, of what the filter on every service gains. */
  gain: number;
}

/** What the order minimises. In logarithms, so that each layer removed from an outage counts the same. */
function harm({ summary }: Survey): number {
  return Math.log(summary.typicalLoadFactor);
}

/** The state of a roll-out, and the services to add next, the best first. */
function examine(
  study: Outages,
  estimate: Estimate,
  covered: Set<Service>,
): { state: Survey; ranking: Service[] } {
  const { mesh } = study;
  const gains = new Float64Array(mesh.nodes.length).fill(-1);
  const addGain = ({ index }: Node, share: number): void => {
    gains[index] = Math.max(0, gains[index]!) - Math.log1p(-Math.min(share || 0, 1 - NEGLIGIBLE));
  };
  const coverage = coverageOf(mesh, (service) => covered.has(service));
  const state = survey(study, estimate, coverage, () => estimate.forEachSaving(addGain));
  const byService = new Map<Service, number>();
  for (const { index, service } of mesh.nodes) {
    if (gains[index]! >= 0) byService.set(service, (byService.get(service) ?? 0) + gains[index]!);
  }
  const ranked = [...byService].sort(([a, gainA], [b, gainB]) => gainB - gainA || (a.name < b.name ? -1 : 1));
  const gaining = ranked.filter(([, gain]) => gain > 0);
  // Across a hop without retries it takes two services to gain anything, and neither shows a gain alone.
  return { state, ranking: (gaining.length > 0 ? gaining : ranked).map(([service]) => service) };
}

/**
 * A greedy order: each step covers what removes the most load, given the steps before it. It ends when
 * the mesh is as safe as with the filter everywhere. The figures of each step are exact, not estimates.
 */
export function installOrder(
  study: Outages,
  estimate: Estimate,
  start: Set<Service>,
  today: Survey,
  everywhere: Survey,
): InstallStep[] {
  const [most, least] = [harm(today), harm(everywhere)];
  const isDone = (state: Survey): boolean =>
    harm(state) - least < NEGLIGIBLE && state.summary.radius.mean <= everywhere.summary.radius.mean;
  const covered = new Set(start);
  const steps: InstallStep[] = [];
  let { state, ranking } = examine(study, estimate, covered);
  while (ranking.length > 0 && !isDone(state)) {
    const added = covered.size - start.size;
    const services = ranking.slice(0, added < SINGLE_STEPS ? 1 : Math.ceil(added * GROWTH));
    for (const service of services) covered.add(service);
    ({ state, ranking } = examine(study, estimate, covered));
    const gain = most > least ? (most - harm(state)) / (most - least) : 1;
    steps.push({ services: services.map(({ name }) => name), covered: covered.size, gain, ...state.summary });
  }
  return steps;
}
