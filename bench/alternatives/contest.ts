/** Six incidents in a chain from A to D, and the ways of meeting them. */
import type { FaultFile, ScenarioFile, VariantFile } from "../../src/drill/scenario/format.ts";

export const FAILING = "D";
export const MEASURED = "measured";

// At 10 requests a second. A fault that counts requests strikes the same ones however late the machine runs.
const FAULT = { service: FAILING, from: "20 requests", until: "220 requests" };

function incident(fault: Partial<FaultFile>, { defaults, services }: VariantFile = {}): ScenarioFile {
  return {
    defaults: { retries: 1, ...defaults },
    services: {
      A: { calls: ["B"] },
      B: { calls: ["C"] },
      C: { calls: ["D"] },
      D: { latency: "10ms" },
      ...services,
    },
    faults: [{ ...FAULT, ...fault }],
    load: { rate: 10, duration: "40s" },
    // Each contender gets four seconds to notice. The last second is left out, since its retries outlast the fault.
    phases: { [MEASURED]: { from: "60 requests", until: "210 requests" } },
  };
}

export const INCIDENTS: Record<string, ScenarioFile> = {
  outage: incident({ errors: "100%" }),
  "flaky leaf": incident({ errors: "50%" }),
  "bad zone": incident(
    { errors: "100%", callsFrom: { service: "C", replica: 1 } },
    { services: { C: { calls: ["D"], replicas: 3 } } },
  ),
  "bad keys": incident({ badKeys: "30%" }),
  "app retries": incident(
    { errors: "100%" },
    { defaults: { retries: 0, appRetries: { attempts: 3, backoff: "10ms" } } },
  ),
  // D can serve 20 requests a second, and 7 during the fault.
  overload: incident(
    { slowdown: 3, from: "2s", until: "22s" },
    { defaults: { perTryTimeout: "3s" }, services: { D: { latency: "300ms", workers: 6, queue: 100 } } },
  ),
};

const peer = (changes: VariantFile): VariantFile => ({ filter: false, ...changes });
const BUDGET = { percent: 10, minConcurrency: 1 };
/** Sized by someone who knows the capacity: twice the workers of D. */
const CAP: VariantFile = { services: { C: { circuitBreaker: { maxRequests: 12 } } } };

export const CONTENDERS: Record<string, VariantFile> = {
  "plain retries": peer({}),
  "no retries": peer({ defaults: { retries: 0, appRetries: false } }),
  "retry budget": peer({ defaults: { envoyBudget: BUDGET } }),
  "retry budget over 10 s": peer({ defaults: { envoyBudget: { ...BUDGET, interval: "10s" } } }),
  "outlier detection": peer({
    defaults: { outlierDetection: { interval: "1s", ejectFor: "3s", maxEjected: "100%" } },
  }),
  "admission control": peer({
    defaults: { admissionControl: { window: "10s", successRate: "50%", maxRejected: "95%" } },
  }),
  "adaptive concurrency": peer({ services: { D: { adaptiveConcurrency: { minLimit: 6, maxLimit: 30 } } } }),
  "concurrency cap": peer(CAP),
  buckstop: {},
  "buckstop and cap": CAP,
};
