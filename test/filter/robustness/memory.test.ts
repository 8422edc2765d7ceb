import { setImmediate as yieldToRunner } from "node:timers/promises";
import { expect, test } from "vitest";
import { seededRandom } from "../../../src/io/random.ts";
import * as play from "../sidecar.ts";
import { SCALE, SEED, TIMEOUT_MS } from "./property.ts";

const MIB = 2 ** 20;
const OUTCOMES = [play.OK, play.EXHAUSTED, play.UNCLAIMED, play.TIMED_OUT, play.CUT_SHORT, play.LEFT];
const CONFIG = { retryBudget: { percent: 10 }, exempt: [{ endpoint: "GET /health*" }] };
const REQUESTS_PER_ROUND = 1000;

const memoryOf = (sidecar: play.Sidecar) => sidecar.workers[0]!.inbound.vm.memory.size;

test.each([
  { roles: "a sidecar", gateway: false },
  { roles: "a gateway", gateway: true },
])(
  "the memory of $roles stays flat over distinct paths, hosts and traces, and new configs",
  { timeout: TIMEOUT_MS },
  async ({ gateway }) => {
    const sidecar = new play.Sidecar(CONFIG, { workers: 1, gateway });
    const random = seededRandom(SEED);
    const number = () => Math.floor(random() * 2 ** 32);
    const name = () => number().toString(26).replace(/\d/g, "z");
    const outcome = () => OUTCOMES[number() % OUTCOMES.length]!;

    async function playRounds(count: number) {
      for (let round = 0; round < count; round++) {
        for (let served = 0; served < REQUESTS_PER_ROUND; served++) {
          const target = { ":path": `/${name()}?${"q".repeat(200)}`, ":authority": name() };
          const padding = served % 100 === 0 ? "x".repeat(50_000) : undefined;
          const request = sidecar.receive({ ...target, padding, traceparent: play.traceparent(number()) });
          request.call(served % 2 ? "db" : "PassthroughCluster", outcome(), target);
          request.respond(outcome());
          sidecar.proxy.advance(1);
        }
        sidecar.reconfigure(CONFIG);
        await yieldToRunner();
      }
    }

    await playRounds(2);
    const warm = memoryOf(sidecar);
    await playRounds(4 * SCALE);
    // Memory grows by doubling, and the tables of names may still be filling.
    expect(memoryOf(sidecar)).toBeLessThanOrEqual(2 * warm);
    expect(memoryOf(sidecar)).toBeLessThanOrEqual(2 * MIB);
    expect(sidecar.metrics.sum("buckstop_ledger_open")).toBe(0);
  },
);

test("garbage is collected without a new config", () => {
  const sidecar = new play.Sidecar({}, { workers: 1 });
  // Past the clusters that the filter remembers, each call leaves an object behind.
  const callClusters = (count: number) =>
    play.times(count, (index) => void sidecar.call(`c${index}`, play.OK));
  callClusters(10_000);
  const warm = memoryOf(sidecar);
  callClusters(30_000);
  expect(memoryOf(sidecar)).toBe(warm);
});

test("9,000 open requests fit in 4 MiB, however many pass meanwhile", () => {
  const sidecar = new play.Sidecar({}, { workers: 1 });
  play.times(9000, (index) => sidecar.receive({ ":path": `/orders/${index}?${"q".repeat(200)}` }));
  play.times(9000, () => sidecar.serve({ db: play.EXHAUSTED }));
  expect(memoryOf(sidecar)).toBeLessThanOrEqual(4 * MIB);
});

test.each([
  ["baggage", ","],
  ["baggage", "buckstop=1,"],
  ["x-amzn-trace-id", ";"],
  ["amz-sdk-request", ";"],
  [":path", "/"],
])("58 KB of %s made of %j needs little memory", (name, piece) => {
  const sidecar = new play.Sidecar({}, { workers: 1 });
  const headers = { [name]: piece.repeat(58_000 / piece.length) };
  sidecar.receive(headers).respond(503);
  sidecar.call("db", play.EXHAUSTED, headers);
  expect(memoryOf(sidecar)).toBeLessThanOrEqual(2 * MIB);
});
