import { footprint, manyOpen } from "./busy.ts";
import { awake, healthy, noisy, onTraffic, withTls } from "./cpu.ts";
import type { Figure } from "./figures.ts";
import { addedLatency } from "./latency.ts";
import { outageAfterRest } from "./outage.ts";
import type { Bench } from "./paired.ts";
import { TRAFFIC, type TrafficName } from "./traffic.ts";

export interface Case {
  title: string;
  run: (bench: Bench) => Promise<Figure[]>;
  /** It has no target, and runs only when it is named. */
  isExtra?: boolean;
}

const meshTraffic = (Object.keys(TRAFFIC) as TrafficName[]).map((name): [string, Case] => [
  name,
  { title: `One in 1,000 failing, ${TRAFFIC[name].title}`, run: (bench) => onTraffic(bench, name) },
]);

/** By the name that selects it on the command line. */
export const CASES: Record<string, Case> = {
  rest: { title: "One request in 1,000 failing", run: (bench) => healthy(bench) },
  ...Object.fromEntries(meshTraffic),
  gateway: { title: "A gateway, one in 1,000 failing", run: (bench) => healthy(bench, "edge") },
  relay: { title: "A relay, one in 1,000 failing", run: (bench) => healthy(bench, "relay") },
  open: { title: "One in 1,000 failing, with 10,000 requests open", run: manyOpen },
  success: { title: "Awake, every request succeeding", run: (bench) => awake(bench, 0) },
  failure: { title: "Awake, every request failing", run: (bench) => awake(bench, 1, ["debug lines on"]) },
  outage: { title: "An outage five hops down, after rest at 1,000 requests a second", run: outageAfterRest },
  tls: { title: "One in 1,000 failing, with TLS and access logs", run: withTls, isExtra: true },
  noisy: { title: "One request in 100 failing", run: noisy, isExtra: true },
  footprint: { title: "Memory over no filter, and series, awake", run: footprint, isExtra: true },
  latency: { title: "Latency at 200 requests a second", run: addedLatency, isExtra: true },
};
