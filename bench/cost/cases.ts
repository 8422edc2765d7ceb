import { manyOpen, memoryAwake } from "./busy.ts";
import { answeredDirectly, asProxy, awake, healthy, noisy, readsAlone, withTls } from "./cpu.ts";
import type { Figure } from "./figures.ts";
import { addedLatency } from "./latency.ts";
import { outageAfterRest } from "./outage.ts";
import type { Bench } from "./paired.ts";

export interface Case {
  title: string;
  run: (bench: Bench) => Promise<Figure[]>;
  /** It has no target, and runs only when it is named. */
  isExtra?: boolean;
}

/** By the name that selects it on the command line. */
export const CASES: Record<string, Case> = {
  rest: { title: "One request in 1,000 failing", run: healthy },
  tls: { title: "One in 1,000 failing, with TLS and access logs", run: withTls },
  open: { title: "One in 1,000 failing, with 10,000 requests open", run: manyOpen },
  noisy: { title: "One request in 100 failing", run: noisy },
  gateway: { title: "A gateway, one in 1,000 failing", run: (bench) => asProxy(bench, "edge") },
  relay: { title: "A relay, one in 1,000 failing", run: (bench) => asProxy(bench, "relay") },
  success: { title: "Awake, every request succeeding", run: (bench) => awake(bench, 0) },
  failure: { title: "Awake, every request failing", run: (bench) => awake(bench, 1, ["debug lines on"]) },
  outage: { title: "An outage five hops down, after rest at 1,000 requests a second", run: outageAfterRest },
  direct: { title: "One in 1,000 failing, answered by Envoy itself", run: answeredDirectly, isExtra: true },
  reads: { title: "Filters that only read headers", run: readsAlone, isExtra: true },
  memory: { title: "Resident memory over the floor, awake", run: memoryAwake, isExtra: true },
  latency: { title: "Latency at 200 requests a second", run: addedLatency, isExtra: true },
};
