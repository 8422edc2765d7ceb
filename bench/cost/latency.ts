import { once } from "node:events";
import http from "node:http";
import { setTimeout } from "node:timers/promises";
import { type Bench, type Figure, withSidecars } from "./bench.ts";
import { newTraceparent } from "./fill.ts";
import { quantile } from "./paired.ts";
import type { Sidecar } from "./sidecar.ts";

const WARM_UP_REQUESTS = 1000;

async function timeRequest(url: string, agent: http.Agent): Promise<number> {
  const headers = { traceparent: newTraceparent() };
  const start = performance.now();
  const [response] = await once(http.get(`${url}/orders/7`, { agent, headers }), "response");
  await once(response.resume(), "end");
  if (response.statusCode !== 200) throw new Error(`${url} answered ${response.statusCode}`);
  return (performance.now() - start) * 1000;
}

/** Microseconds for each request. The variants take turns on one timetable, so noise falls on all alike. */
async function latencies(sidecars: Sidecar[], perSecond: number, count: number): Promise<number[][]> {
  const agent = new http.Agent({ keepAlive: true });
  const timings: Promise<number>[][] = sidecars.map(() => []);
  for (let i = 0; i < WARM_UP_REQUESTS; i++) for (const { url } of sidecars) await timeRequest(url, agent);
  const start = performance.now();
  for (let turn = 0; turn < count * sidecars.length; turn++) {
    await setTimeout(start + (turn * 1000) / (perSecond * sidecars.length) - performance.now());
    const index = turn % sidecars.length;
    timings[index]!.push(timeRequest(sidecars[index]!.url, agent));
  }
  const results = await Promise.all(timings.map((requests) => Promise.all(requests)));
  agent.destroy();
  return results;
}

export async function addedLatency({ filters, rounds }: Bench): Promise<Figure[]> {
  const { none, floor, buckstop } = filters;
  const [plain, ...filtered] = await withSidecars({ none, floor, buckstop }, {}, (sidecars) =>
    latencies(Object.values(sidecars), 200, 600 * rounds),
  );
  return [0.5, 0.99].flatMap((share): Figure[] => [
    { name: `p${share * 100}, no filter`, unit: "us", median: quantile(plain!, share) },
    ...["floor", "buckstop"].map((name, index): Figure => {
      const median = quantile(filtered[index]!, share) - quantile(plain!, share);
      return { name: `p${share * 100} added by ${name}`, unit: "us", median };
    }),
  ]);
}
