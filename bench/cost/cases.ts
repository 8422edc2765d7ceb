import type { Bench, Figure } from "./bench.ts";
import { answeredByDependency, answeredDirectly, byKindOfCall, withTls } from "./cpu.ts";
import { addedLatency } from "./latency.ts";
import { cpuWhenBusy, memoryWhenBusy } from "./scale.ts";

/** By the name that selects it on the command line. */
export const CASES: Record<string, { title: string; run: (bench: Bench) => Promise<Figure[]> }> = {
  success: {
    title: "Successful requests, answered directly",
    run: (bench) => answeredDirectly(bench, "/orders"),
  },
  failure: {
    title: "Every request failing, answered directly",
    run: (bench) => answeredDirectly(bench, "/fail/orders"),
  },
  "success-upstream": {
    title: "Successful requests, answered by a dependency",
    run: (bench) => answeredByDependency(bench, "/orders"),
  },
  "failure-upstream": {
    title: "Every request failing, answered by a dependency",
    run: (bench) => answeredByDependency(bench, "/fail/orders"),
  },
  tls: { title: "Successful requests, with TLS in and out and access logs", run: withTls },
  "success-calls": {
    title: "The host calls of a success, with no logic",
    run: (bench) => byKindOfCall(bench, "/orders"),
  },
  "failure-calls": {
    title: "The host calls of a failure, with no logic",
    run: (bench) => byKindOfCall(bench, "/fail/orders"),
  },
  scale: { title: "Busy: tables of names full, 1,000 edges, 10,000 open; 2 workers", run: cpuWhenBusy },
  memory: { title: "Resident memory over the floor; 2 workers", run: memoryWhenBusy },
  latency: { title: "Latency at 200 requests a second", run: addedLatency },
};
