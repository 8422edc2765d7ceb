/**
 * Mixed traffic through the filter on real Envoy, with config reloads and module swaps under load, and calm spells
 * in which the filter falls asleep.
 * Usage: npm run soak [-- --requests 50000 --minutes 5]
 */
import { Command } from "commander";
import { wholeNumber } from "../src/cli/arguments.ts";
import { waitFor } from "../src/drill/envoy/wait.ts";
import { formatTable } from "../src/io/table.ts";
import {
  checkEndpoints,
  checkFlat,
  checkLeftovers,
  checkTraffic,
  countVms,
  type Reading,
} from "./soak/checks.ts";
import { Dependency } from "./soak/dependency.ts";
import { Load } from "./soak/load.ts";
import { checkNaps, type Nap, takeNap } from "./soak/nap.ts";
import { type Build, Proxy } from "./soak/proxy.ts";

/** Each round begins with a reload. */
const ROUNDS = 20;
const WARM_UP_ROUNDS = 9;
const LAST_ROUNDS = 5;
/** A swap frees what the old VMs leaked, so none comes between the warm-up and the last round. */
const SWAPS: Record<number, Build> = {
  2: "0.2.0",
  3: "adaptive",
  4: "0.2.0",
  5: "adaptive",
  [ROUNDS]: "ownership",
};
/** One is in the warm-up, so that what rest needs does not count as growth. */
const NAP_ROUNDS = [6, 13];

const { requests, minutes } = new Command("soak")
  .description("Soak the filter on real Envoy. Exits with 1 if a check fails.")
  .option("--requests <count>", "how many to send", wholeNumber(20_000, 100_000_000), 1_000_000)
  .option("--minutes <count>", "give up after this long", wholeNumber(1, 1440), 30)
  .parse()
  .opts<{ requests: number; minutes: number }>();

const toMib = (bytes: number): number => Math.round((10 * bytes) / 2 ** 20) / 10;

async function read(proxy: Proxy, load: Load): Promise<Reading> {
  const { envoy } = proxy;
  const { allocated } = JSON.parse(await envoy.get("/memory")) as { allocated: string };
  const samples = await envoy.metrics();
  return {
    requests: load.sent,
    residentMib: toMib(await proxy.residentBytes()),
    heapMib: toMib(Number(allocated)),
    series: samples.length,
    endpoints: new Set(samples.flatMap(({ labels }) => labels.endpoint ?? [])).size,
  };
}

/** The load waits for no reload and no reading, and goes on until the last round is over. */
async function playRounds(
  proxy: Proxy,
  load: Load,
  dependency: Dependency,
): Promise<{ readings: Reading[]; naps: Nap[] }> {
  const readings: Reading[] = [];
  const naps: Nap[] = [];
  const deadline = performance.now() + minutes * 60_000;
  const isLate = (): boolean => performance.now() > deadline;
  let isOver = false;
  const running = load.run(() => !isOver);
  const timer = setTimeout(() => load.stop(), deadline - performance.now());
  for (let round = 1; round <= ROUNDS && !isLate(); round++) {
    const build = SWAPS[round];
    await (build ? load.duringSwap(() => proxy.reload(build)) : proxy.reload());
    if (NAP_ROUNDS.includes(round)) naps.push(await takeNap({ proxy, load, dependency }, requests / ROUNDS));
    await waitFor("a round", () => load.sent >= (requests * round) / ROUNDS || isLate(), Infinity);
    readings.push(await read(proxy, load));
    console.error(`round ${round} of ${ROUNDS}: ${JSON.stringify(readings.at(-1))}`);
  }
  isOver = true;
  await running;
  clearTimeout(timer);
  return { readings, naps };
}

const proxy = await Proxy.start();
const dependency = new Dependency();
await dependency.listen(proxy.socket("dependency"));
const load = new Load({ inbound: proxy.socket("inbound"), gateway: proxy.socket("edge") });
try {
  const vmsAtStart = await countVms(proxy.envoy);
  const began = performance.now();
  const { readings, naps } = await playRounds(proxy, load, dependency);
  const seconds = Math.round((performance.now() - began) / 1000);
  const checks = [
    ...checkTraffic(load, requests, seconds, seconds < minutes * 60),
    ...checkNaps(naps, NAP_ROUNDS.length),
    ...checkFlat(readings.slice(0, WARM_UP_ROUNDS), readings.slice(-LAST_ROUNDS)),
    checkEndpoints(readings.slice(WARM_UP_ROUNDS)),
    ...(await checkLeftovers(proxy.envoy, vmsAtStart)),
  ];
  console.log(`${proxy.reloads} config reloads under load, ${proxy.swaps} of them with a new module\n`);
  console.log(
    formatTable(
      [{ title: "Check" }, { title: "Measured" }, { title: "Result" }],
      checks.map(({ name, measured, passed }) => [name, measured, passed ? "ok" : "FAILED"]),
    ),
  );
  process.exitCode = checks.every(({ passed }) => passed) ? 0 : 1;
} finally {
  load.stop();
  dependency.close();
  await proxy.envoy.stop();
}
