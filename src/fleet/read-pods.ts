import { resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { UserError } from "../errors.ts";
import { displayUrl, isAddress, parseAddress } from "../io/http.ts";
import { displayName, readText } from "../io/text.ts";
import { fetchStats, hasWasmFilter, MAX_STATS_MIB } from "../metrics/admin.ts";
import type { Sample } from "../metrics/exposition.ts";
import { HOW_TO_RETRY_DOWNLOAD, parsePodStats, type PodStats } from "../metrics/pods.ts";
import { asBypassed, BYPASSED_FROM } from "./bypassed.ts";
import { METRICS, type Reading, toFleet } from "./metrics.ts";

const SCRAPES_AT_ONCE = 16;
const COUNTERS = new Set(
  Object.values(METRICS).flatMap(({ name, kind }) => (kind === "counter" ? name : [])),
);

function nameOf(source: string): string {
  return isAddress(source) ? displayUrl(parseAddress(source)) : displayName(source);
}

/** What a source gave, and the pods in it that gave nothing, each with the cause. */
interface Scrape extends Omit<PodStats, "silent"> {
  problems: string[];
}

async function readOne(source: string): Promise<Scrape> {
  const text = isAddress(source) ? await fetchStats(source) : await readText(source, MAX_STATS_MIB);
  const { silent, ...stats } = parsePodStats(text, nameOf(source));
  const problems = [
    ...stats.withoutFilter.map((pod) => `${pod}: no buckstop metrics. Its Envoy runs no filter.`),
    ...silent.map((pod) => `${pod}: no stats. Does it have a sidecar, and did the command reach it?`),
  ];
  if (stats.samples.length + problems.length === 0) {
    problems.push(`${nameOf(source)}: no buckstop metrics. Is the filter installed?`);
  }
  const hasWasm = stats.isDraining && isAddress(source) ? await hasWasmFilter(source) : undefined;
  if (hasWasm === undefined) return { ...stats, problems };
  return {
    ...stats,
    problems,
    isDraining: false,
    samples: hasWasm ? stats.samples : stats.samples.map(asBypassed),
  };
}

/** In an incident some pods will not answer, and the others still have a story. A bad file is always an error. */
async function scrape(source: string): Promise<Scrape> {
  try {
    return await readOne(source);
  } catch (error) {
    if (!(error instanceof UserError && isAddress(source))) throw error;
    return {
      samples: [],
      joins: [],
      withoutFilter: [],
      served: 0,
      isDraining: false,
      problems: [error.message],
    };
  }
}

async function scrapeAll(sources: string[]): Promise<Scrape[]> {
  const scrapes: Scrape[] = [];
  const queue = sources.entries();
  const work = async (): Promise<void> => {
    for (const [index, source] of queue) scrapes[index] = await scrape(source);
  };
  await Promise.all(Array.from({ length: SCRAPES_AT_ONCE }, work));
  if (scrapes.some(({ samples }) => samples.length > 0)) return scrapes;
  const advice = scrapes.some(({ withoutFilter }) => withoutFilter.length > 0) ? [HOW_TO_RETRY_DOWNLOAD] : [];
  throw new UserError([...scrapes.flatMap(({ problems }) => problems), ...advice].join("\n"));
}

function countersBySeries(samples: Sample[]): Map<string, Sample> {
  const counters = new Map<string, Sample>();
  for (const sample of samples.filter(({ name }) => COUNTERS.has(name))) {
    const key = JSON.stringify([sample.name, Object.entries(sample.labels).sort()]);
    counters.set(key, { ...sample, value: sample.value + (counters.get(key)?.value ?? 0) });
  }
  return counters;
}

/** The growth of each counter, with the later gauges. Undefined if a counter fell, as after a restart. */
function growth(before: Sample[], after: Sample[]): Sample[] | undefined {
  const counters = countersBySeries(after);
  for (const [key, { value }] of countersBySeries(before)) {
    const counter = counters.get(key);
    if ((counter?.value ?? 0) < value) return undefined;
    if (counter) counter.value -= value;
  }
  return [...counters.values(), ...after.filter(({ name }) => !COUNTERS.has(name))];
}

function isBypassed(grown: Sample[], served: number): boolean {
  const { requests, calls } = toFleet(grown);
  return served >= BYPASSED_FROM && requests.total + calls.total === 0;
}

function combine(sources: string[], period: Reading["period"], later: Scrape[], earlier?: Scrape[]): Reading {
  const warnings: string[] = [];
  const samples = later.flatMap((after, index) => {
    const before = earlier?.[index];
    for (const problem of new Set([...after.problems, ...(before?.problems ?? [])])) {
      warnings.push(`Left out ${problem}`);
    }
    if (!before) return after.samples;
    if (before.samples.length === 0 || after.samples.length === 0) return [];
    const grown = growth(before.samples, after.samples);
    if (!grown) {
      warnings.push(
        `${nameOf(sources[index]!)}: a counter fell, as after a restart. Counted from the pod's start.`,
      );
    }
    if (grown && isBypassed(grown, after.served - before.served)) return grown.map(asBypassed);
    return grown ?? after.samples;
  });
  const fleet = toFleet([...samples, ...later.flatMap(({ joins }) => joins)]);
  if (earlier) fleet.before = { fleet: toFleet(earlier.flatMap((scrape) => scrape.samples)) };
  return {
    fleet,
    period,
    warnings,
    withoutFilter: later.flatMap(({ withoutFilter }) => withoutFilter),
    draining: sources.filter((_, index) => later[index]!.isDraining).map(nameOf),
  };
}

function refuseRepeats(sources: string[]): void {
  const seen = new Set<string>();
  for (const source of sources) {
    const identity = isAddress(source) ? nameOf(source) : resolve(source);
    if (seen.has(identity)) throw new UserError(`${nameOf(source)} is given twice, and would count twice.`);
    seen.add(identity);
  }
}

/** Reads admin addresses, files and standard input ("-"): all that the pods have counted since they started. */
export async function readPods(sources: string[]): Promise<Reading> {
  refuseRepeats(sources);
  return combine(sources, "since-start", await scrapeAll(sources));
}

/** Reads admin addresses twice, and keeps what they counted in between. */
export async function watchPods(addresses: string[], seconds: number): Promise<Reading> {
  refuseRepeats(addresses);
  const earlier = await scrapeAll(addresses);
  await sleep(seconds * 1000);
  return combine(addresses, seconds, await scrapeAll(addresses), earlier);
}

/** Keeps what each source has counted since the earlier file in the same position was saved. */
export async function readPodsSince(sources: string[], earlierFiles: string[]): Promise<Reading> {
  if (earlierFiles.length !== sources.length) {
    throw new UserError(
      `Give --since once for each source, in the same order: got ${earlierFiles.length} for ${sources.length}.`,
    );
  }
  refuseRepeats([...earlierFiles, ...sources]);
  const earlier = await scrapeAll(earlierFiles);
  return combine(sources, "between-files", await scrapeAll(sources), earlier);
}
