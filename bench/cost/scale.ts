// CPU and memory in a busy sidecar: tables full, and many requests open.

import type { ServerHttp2Stream } from "node:http2";
import { join } from "node:path";
import { buildBaseline } from "./baselines.ts";
import { type Bench, expectMetric, type Figure, ratio, withSidecars } from "./bench.ts";
import { Filler } from "./fill.ts";
import { measure, type Round, spread } from "./paired.ts";
import { recordHostCalls } from "./recording.ts";
import { type Filter, type Sidecar, wasmFilter } from "./sidecar.ts";

const OPEN_REQUESTS = 10_000;
/** One in so many open requests ends and is replaced. */
const TURNOVER = 10;
/** Filling takes long, so one set of Envoys serves several rounds. */
const ROUNDS_PER_START = 3;

function grid(endpoints: number, dependencies: number): [number, number][] {
  return Array.from({ length: endpoints * dependencies }, (_, i) => [
    i % endpoints,
    Math.floor(i / endpoints),
  ]);
}

/** The floor and buckstop, which get the same requests. */
class BusyPair {
  private readonly held = new Map<Sidecar, ServerHttp2Stream[]>();

  constructor(
    private readonly filler: Filler,
    readonly floor: Sidecar,
    readonly buckstop: Sidecar,
  ) {}

  async fillNames(): Promise<void> {
    // The measured endpoint and dependency take their places first, as in the sidecar with few.
    await this.each((sidecar) => fetch(`${sidecar.url}/fail/orders/1`).then((response) => response.text()));
    await this.each((sidecar) => this.filler.failEdges(sidecar, grid(40, 25)));
    await expectMetric(this.buckstop, "buckstop_edge_samples_total", (edges) => edges.length === 1 + 40 * 25);
    // Each name must recur to earn its place, and there are more names than places.
    const names = grid(300, 10).map(([name]): [number, number] => [name, name]);
    await this.each((sidecar) => this.filler.failEdges(sidecar, names));
  }

  async fillLedger(): Promise<void> {
    await this.each((sidecar) => this.filler.sendRetries(sidecar));
  }

  async holdOpen(): Promise<void> {
    await this.each(async (sidecar) => {
      const opened = await this.filler.holdOpen(sidecar, OPEN_REQUESTS);
      this.held.set(sidecar, [...(this.held.get(sidecar) ?? []), ...opened]);
    });
    await this.expectAllOpen();
  }

  /** As in a live sidecar, where long requests end and begin among the short ones. */
  async turnOver(): Promise<void> {
    await this.each(async (sidecar) => {
      const ending = this.held.get(sidecar)!.filter((_, i) => i % TURNOVER === 0);
      let isDone = false;
      const load = async (): Promise<void> => {
        while (!isDone) await measure({ sidecar }, "/orders", 0);
      };
      await Promise.all([this.filler.replace(sidecar, ending).finally(() => (isDone = true)), load()]);
    });
    await this.expectAllOpen();
  }

  async megabytesOverFloor(): Promise<number> {
    // Failures reach every bucket of the ledger, and leave the most garbage.
    await measure({ floor: this.floor, buckstop: this.buckstop }, "/fail/orders", 0);
    return this.buckstop.residentMegabytes() - this.floor.residentMegabytes();
  }

  private expectAllOpen(): Promise<void> {
    const { length } = this.held.get(this.buckstop)!;
    return expectMetric(this.buckstop, "buckstop_ledger_open", ([open]) => open === length);
  }

  private async each(step: (sidecar: Sidecar) => Promise<unknown>): Promise<void> {
    for (const sidecar of [this.floor, this.buckstop]) await step(sidecar);
  }
}

/** Starts sidecars with two workers, and a filler that can hold their requests open. */
async function withFiller<T>(
  filters: Record<string, Filter>,
  use: (filler: Filler, sidecars: Record<string, Sidecar>) => Promise<T>,
): Promise<T> {
  const filler = new Filler();
  const setup = { workers: 2, holder: await filler.listen() };
  return withSidecars(filters, setup, (sidecars) => use(filler, sidecars)).finally(() => filler.close());
}

/** Starts `busyFloor` and `busy` with their tables of names full, beside any idle sidecars. */
function withBusyPair<T>(
  { filters }: Bench,
  idle: Partial<Bench["filters"]>,
  use: (pair: BusyPair, sidecars: Record<string, Sidecar>) => Promise<T>,
): Promise<T> {
  return withFiller(
    { ...idle, busyFloor: filters.floor, busy: filters.buckstop },
    async (filler, sidecars) => {
      const pair = new BusyPair(filler, sidecars.busyFloor!, sidecars.busy!);
      await pair.fillNames();
      return use(pair, sidecars);
    },
  );
}

export async function cpuWhenBusy(bench: Bench): Promise<Figure[]> {
  const { floor, buckstop } = bench.filters;
  const [still, live]: [Round[], Round[]] = [[], []];
  while (still.length < bench.rounds) {
    await withBusyPair(bench, { floor, buckstop }, async (pair, sidecars) => {
      await pair.holdOpen();
      still.push(...(await measure(sidecars, "/orders", ROUNDS_PER_START)));
      await pair.turnOver();
      live.push(...(await measure(sidecars, "/orders", ROUNDS_PER_START)));
    });
  }
  return [...slowdowns("none has ended", still), ...slowdowns("a tenth replaced", live)];
}

function slowdowns(state: string, rounds: Round[]): Figure[] {
  // The filter's part of the slowdown: Envoy itself is slower with so many open.
  const growth = spread(rounds, (round) => round.busy! / round.busyFloor! / (round.buckstop! / round.floor!));
  const figures: Figure[] = [
    ratio(rounds, "busyFloor", "floor"),
    { ...ratio(rounds, "busy", "buckstop"), atMost: 1.03 },
    { name: "cost over the floor, busy / with few", unit: "x", ...growth },
  ];
  return figures.map((figure) => ({ ...figure, name: `${state}: ${figure.name}` }));
}

export async function memoryWhenBusy(bench: Bench): Promise<Figure[]> {
  return [...(await memoryOfFilter(bench)), await memoryOfTokens(bench)];
}

/** What Envoy itself takes for one more header on each open request. */
async function memoryOfTokens({ filters, module, folder }: Bench): Promise<Figure> {
  const addToken = recordHostCalls(module, "/orders").filter(({ key }) => key === "baggage");
  const tokenOnly = wasmFilter(await buildBaseline(addToken, join(folder, "token.wasm")));
  const median = await withFiller({ floor: filters.floor, tokenOnly }, async (filler, sidecars) => {
    for (const sidecar of Object.values(sidecars)) await filler.holdOpen(sidecar, 2 * OPEN_REQUESTS);
    return sidecars.tokenOnly!.residentMegabytes() - sidecars.floor!.residentMegabytes();
  });
  return { name: "a filter that only adds the token, 20,000 open", unit: "MB", median };
}

function memoryOfFilter(bench: Bench): Promise<Figure[]> {
  return withBusyPair(bench, {}, async (pair): Promise<Figure[]> => {
    const namesFull = await pair.megabytesOverFloor();
    await pair.fillLedger();
    const allFull = await pair.megabytesOverFloor();
    await pair.holdOpen();
    const manyOpen = await pair.megabytesOverFloor();
    await pair.holdOpen();
    const mostOpen = await pair.megabytesOverFloor();
    return [
      { name: "tables of names full", unit: "MB", atMost: 16, median: namesFull },
      { name: "and the ledger full of closed requests", unit: "MB", atMost: 16, median: allFull },
      { name: "and 10,000 requests open", unit: "MB", atMost: 16, median: manyOpen },
      { name: "or 20,000 requests open", unit: "MB", atMost: 16, median: mostOpen },
    ];
  });
}
