// How fast resting sidecars catch an outage at a high rate. A drill would need more than two cores for that.

import { once } from "node:events";
import { createServer, type Server } from "node:http";
import { type AddressInfo, connect } from "node:net";
import { setTimeout } from "node:timers/promises";
import { Connection, type Ending } from "../connection.ts";
import { mean } from "../statistics.ts";
import { requestsAtRest, startChain } from "./chain.ts";
import type { Figure } from "./figures.ts";
import { type Bench, WARM_UP_SECONDS } from "./paired.ts";
import { TARGETS } from "./targets.ts";
import { requestForOrder } from "./traffic.ts";

const HOPS = 5;
const PER_SECOND = 1000;
const HEALTHY_REQUESTS = WARM_UP_SECONDS * PER_SECOND;
const ONSET_REQUESTS = 200;
const LATER_REQUESTS = 400;
/** All the first requests of the outage may be open at once. */
const CONNECTIONS = ONSET_REQUESTS;

interface Outage {
  /** Calls to the dead service for each request. */
  atOnset: number;
  later: number;
  /** Shares of the requests. */
  servedBefore: number;
  servedDuring: number;
  /** The share of the rate that was kept up in the outage. */
  pace: number;
  /** Whether every hop was at rest when the outage began. */
  wasAtRest: boolean;
}

/** Counts the calls for each order, and fails those after the healthy ones. */
async function startLeaf(calls: number[]): Promise<Server> {
  const leaf = createServer((request, response) => {
    const order = Number(request.url!.slice("/orders/".length));
    calls[order] = (calls[order] ?? 0) + 1;
    response.writeHead(order < HEALTHY_REQUESTS ? 200 : 503, { "content-length": 0 }).end();
  });
  await once(leaf.listen({ port: 0, host: "127.0.0.1", backlog: 4096 }), "listening");
  return leaf;
}

interface Order {
  ending: Ending;
  /** In milliseconds. */
  sentAt: number;
}

/** By the clock, unless every connection is taken. */
async function sendOrders(port: number, count: number): Promise<Order[]> {
  const orders: Order[] = [];
  const start = performance.now();
  let next = 0;
  const work = async (connection: Connection): Promise<void> => {
    for (let order = next++; order < count; order = next++) {
      const early = start + (order * 1000) / PER_SECOND - performance.now();
      if (early > 0) await setTimeout(early);
      const sentAt = performance.now();
      orders[order] = { sentAt, ending: (await connection.send(`GET ${requestForOrder(order)}`)).ending };
    }
  };
  await Promise.all(
    Array.from({ length: CONNECTIONS }, () =>
      work(new Connection(() => connect(port, "127.0.0.1").setNoDelay())),
    ),
  );
  return orders;
}

/** Without a module, the chain has no filter. */
async function playOutage(module?: string): Promise<Outage> {
  const calls = Array<number>(HEALTHY_REQUESTS + ONSET_REQUESTS + LATER_REQUESTS).fill(0);
  const leaf = await startLeaf(calls);
  const chain = await startChain(HOPS, (leaf.address() as AddressInfo).port, module);
  try {
    const orders = await sendOrders(chain.port("front"), calls.length);
    const served = orders.map(({ ending }) => Number(ending === 200));
    const seconds = (orders.at(-1)!.sentAt - orders[HEALTHY_REQUESTS]!.sentAt) / 1000;
    const rested = await requestsAtRest(chain);
    return {
      atOnset: mean(calls.slice(HEALTHY_REQUESTS, -LATER_REQUESTS)),
      later: mean(calls.slice(-LATER_REQUESTS)),
      servedBefore: mean(served.slice(0, HEALTHY_REQUESTS)),
      servedDuring: mean(served.slice(HEALTHY_REQUESTS)),
      pace: (ONSET_REQUESTS + LATER_REQUESTS - 1) / seconds / PER_SECOND,
      wasAtRest: rested.filter((requests) => requests >= 2 * PER_SECOND).length === HOPS,
    };
  } finally {
    await chain.stop();
    leaf.close();
  }
}

function figuresOf(name: string, outages: Outage[]): Figure[] {
  const all = (key: Exclude<keyof Outage, "wasAtRest">): number[] => outages.map((outage) => outage[key]);
  return [
    { name: `${name}: load, first ${ONSET_REQUESTS}`, unit: "x", median: Math.max(...all("atOnset")) },
    { name: `${name}: load, next ${LATER_REQUESTS}`, unit: "x", median: Math.max(...all("later")) },
    { name: `${name}: served before`, unit: "%", median: 100 * Math.min(...all("servedBefore")) },
    { name: `${name}: served during`, unit: "%", median: 100 * Math.min(...all("servedDuring")) },
    { name: `${name}: rate kept up`, unit: "%", median: 100 * Math.min(...all("pace")) },
  ];
}

export async function outageAfterRest({ module, rounds }: Bench): Promise<Figure[]> {
  const outages: Outage[] = [];
  while (outages.length < rounds) outages.push(await playOutage(module));
  if (!outages.every(({ wasAtRest }) => wasAtRest)) throw new Error("A sidecar was awake before the outage.");
  const [atOnset, later, ...served] = figuresOf("default, worst round", outages);
  return [
    { ...atOnset!, atMost: TARGETS.loadAtOnset },
    { ...later!, atMost: TARGETS.loadSettled },
    ...served,
    ...figuresOf("plain retries", [await playOutage()]),
  ];
}
