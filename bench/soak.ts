/**
 * Mixed traffic through the filter on real Envoy, with config reloads and module swaps under load.
 * Usage: npm run soak [-- --requests 50000 --minutes 5]
 */
import { Command } from "commander";
import { wholeNumber } from "../src/cli/arguments.ts";
import { waitFor } from "../src/drill/envoy/wait.ts";
import { formatTable } from "../src/io/table.ts";
import { checkAtRest, checkFlat, checkTraffic, countVms, type Reading } from "./soak/checks.ts";
import { startDependency } from "./soak/dependency.ts";
import { Load } from "./soak/load.ts";
import { Proxy } from "./soak/proxy.ts";

/** Each round begins with a reload. */
const ROUNDS = 20;
const WARM_UP_ROUNDS = 7;
const LAST_ROUNDS = 5;
/** A swap frees what the old VMs leaked, so none comes between the warm-up and the last round. */
const SWAP_ROUNDS = [2, 3, 5, ROUNDS];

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
  return {
    requests: load.sent,
    residentMib: toMib(await proxy.residentBytes()),
    heapMib: toMib(Number(allocated)),
    series: (await envoy.metrics()).length,
  };
}

/** The load waits for no reload and no reading, and goes on until the last round is over. */
async function playRounds(proxy: Proxy, load: Load): Promise<Reading[]> {
  const readings: Reading[] = [];
  const deadline = performance.now() + minutes * 60_000;
  const isLate = (): boolean => performance.now() > deadline;
  let isOver = false;
  const running = load.run(() => !isOver);
  const timer = setTimeout(() => load.stop(), deadline - performance.now());
  for (let round = 1; round <= ROUNDS && !isLate(); round++) {
    await proxy.reload(SWAP_ROUNDS.includes(round));
    await waitFor("a round", () => load.sent >= (requests * round) / ROUNDS || isLate(), Infinity);
    readings.push(await read(proxy, load));
    console.error(`round ${round} of ${ROUNDS}: ${JSON.stringify(readings.at(-1))}`);
  }
  isOver = true;
  await running;
  clearTimeout(timer);
  return readings;
}

const proxy = await Proxy.start();
const dependency = await startDependency(proxy.socket("dependency"));
const load = new Load({ inbound: proxy.socket("inbound"), edge: proxy.socket("edge") });
try {
  const vmsAtStart = await countVms(proxy.envoy);
  const began = performance.now();
  const readings = await playRounds(proxy, load);
  const seconds = Math.round((performance.now() - began) / 1000);
  const checks = [
    ...checkTraffic(load, requests, seconds, seconds < minutes * 60),
    ...checkFlat(readings.slice(0, WARM_UP_ROUNDS), readings.slice(-LAST_ROUNDS)),
    ...(await checkAtRest(proxy.envoy, vmsAtStart)),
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
