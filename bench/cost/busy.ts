// CPU and memory in a busy sidecar: two workers, tables of names full, and many requests open.

import { excess, type Figure, shareAtRest, summarize } from "./figures.ts";
import { Filler } from "./fill.ts";
import { type Bench, Group, type Round, WARM_UP_SECONDS } from "./paired.ts";
import { FILL_NAMES, type Sidecar, withDependency } from "./sidecar.ts";
import { HEALTHY, TARGETS } from "./targets.ts";
import type { VariantName } from "./variants.ts";

const OPEN_REQUESTS = 10_000;
/** One in so many open requests ends and is replaced, as in a live sidecar. It scatters Envoy's free memory. */
const TURNOVER = 10;
/** Filling takes long, so one group of Envoys serves several rounds. */
const ROUNDS_PER_START = 3;
/** The default names endpoints by less of their path, and would leave the tables empty. */
const FILLED = "whole paths";
const [ENDPOINTS, DEPENDENCIES] = [40, 25];

function grid(endpoints: number, dependencies: number): [number, number][] {
  return Array.from({ length: endpoints * dependencies }, (_, i) => [
    i % endpoints,
    Math.floor(i / endpoints),
  ]);
}

async function fillNames(filler: Filler, sidecar: Sidecar): Promise<void> {
  await filler.failEdges(sidecar, grid(ENDPOINTS, DEPENDENCIES));
  // Each name must recur to earn its place, and there are more names than places.
  await filler.failEdges(
    sidecar,
    grid(FILL_NAMES.length, 10).map(([name]) => [name, name]),
  );
  if (!sidecar.variant.isBuckstop) return;
  const edges = (await sidecar.envoy.metrics()).filter(({ name }) => name === "buckstop_edge_samples_total");
  if (edges.length < ENDPOINTS * DEPENDENCIES) throw new Error(`Only ${edges.length} edges were learnt.`);
}

async function expectOpen({ envoy }: Sidecar): Promise<void> {
  const [open] = Object.values(await envoy.stats("^cluster\\.holder\\.upstream_rq_active$"));
  if (open !== OPEN_REQUESTS) throw new Error(`${open} requests are open, not ${OPEN_REQUESTS}.`);
}

/** Lends the filter and a variant to hold it against. */
function withPair<T>(
  bench: Bench,
  { baseline, failing, seed }: { baseline: VariantName; failing: number; seed: number },
  use: (group: Group, filler: Filler) => Promise<T>,
): Promise<T> {
  return withDependency(undefined, async (dependency) => {
    const filler = new Filler();
    const setup = { workers: 2, dependency, holder: await filler.listen() };
    const group = await Group.start(bench, { ...setup, names: [baseline, FILLED], failing }, seed);
    try {
      // The measured dependency takes its place in the tables first.
      await group.saturate(1);
      return await use(group, filler);
    } finally {
      filler.close();
      await group.stop();
    }
  });
}

function megabytesOver(group: Group, baseline: VariantName): number {
  return group.sidecar(FILLED).residentMegabytes() - group.sidecar(baseline).residentMegabytes();
}

/** The load goes on meanwhile, so the held requests begin as a healthy sidecar's do: at rest. */
async function openUnderLoad(group: Group, filler: Filler): Promise<void> {
  let isDone = false;
  const open = async (): Promise<void> => {
    for (const { sidecar } of group.loads.values()) {
      const held = await filler.holdOpen(sidecar, OPEN_REQUESTS);
      await filler.replace(
        sidecar,
        held.filter((_, i) => i % TURNOVER === 0),
      );
    }
  };
  await Promise.all([
    open().finally(() => (isDone = true)),
    group.each((load) => load.saturate(() => isDone)),
  ]);
  await group.each(({ sidecar }) => expectOpen(sidecar));
}

export async function manyOpen(bench: Bench): Promise<Figure[]> {
  const rounds: Round[] = [];
  const megabytes: number[] = [];
  while (rounds.length < bench.rounds) {
    const pair = { baseline: "floor", failing: HEALTHY, seed: rounds.length + 1 } as const;
    await withPair(bench, pair, async (group, filler) => {
      await group.each(({ sidecar }) => fillNames(filler, sidecar));
      await group.saturate(WARM_UP_SECONDS);
      await openUnderLoad(group, filler);
      for (let i = 0; i < ROUNDS_PER_START; i++) rounds.push(await group.measure());
      megabytes.push(megabytesOver(group, "floor"));
    });
  }
  return [
    excess(rounds, FILLED, "floor"),
    shareAtRest(rounds, FILLED),
    { ...summarize("resident memory over the floor", "MB", megabytes), atMost: TARGETS.megabytesOverFloor },
  ];
}

/** What an incident can take. Failures reach every bucket of the ledger, and leave the most garbage. */
export function footprint(bench: Bench): Promise<Figure[]> {
  return withPair(bench, { baseline: "no filter", failing: 1, seed: 1 }, async (group, filler) => {
    const after = async (name: string, step: (sidecar: Sidecar) => Promise<unknown>): Promise<Figure[]> => {
      for (const { sidecar } of group.loads.values()) await step(sidecar);
      await group.saturate(2);
      return [
        { name, unit: "MB", median: megabytesOver(group, "no filter") },
        { name, unit: "series", median: (await group.sidecar(FILLED).envoy.metrics()).length },
      ];
    };
    return [
      ...(await after("10 endpoints that each fail on 5 dependencies", (sidecar) =>
        filler.failEdges(sidecar, grid(10, 5)),
      )),
      ...(await after("tables of names full", (sidecar) => fillNames(filler, sidecar))),
      ...(await after("and the ledger full of closed requests", (sidecar) => filler.sendRetries(sidecar))),
      ...(await after("and 10,000 requests open", (sidecar) => filler.holdOpen(sidecar, OPEN_REQUESTS))),
    ];
  });
}
