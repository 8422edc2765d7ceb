/** A small scenario for each word of a real incident, with what it must show. The seed decides all of them. */
import { MODULE_0_2_0 } from "../support/released.ts";

const ONE_AT_A_TIME = { requests: 12, clients: 1 };
const PLAIN = { plain: { filter: false } };
const ISTIO = ["connect-failure", "refused-stream", "unavailable", "cancelled", "retriable-status-codes"];

function incident(file: object) {
  return { defaults: { retries: 1, backoff: "1ms" }, load: ONE_AT_A_TIME, variants: PLAIN, ...file };
}

export const INCIDENTS = {
  "status codes in retryOn": incident({
    services: {
      A: { retryOn: [...ISTIO, 429], calls: ["listed", "other"].map((to) => ({ to, optional: true })) },
      listed: {},
      other: {},
    },
    faults: [
      { service: "listed", errors: "100%", status: 429 },
      { service: "other", errors: "100%", status: 503 },
    ],
    expect: [{ load: { listed: 2, other: 1 } }],
  }),

  "a fault that strikes one replica's calls": incident({
    services: { A: { calls: ["B"], replicas: 3 }, B: {} },
    faults: [{ service: "B", errors: "100%", callsFrom: { service: "A", replica: 2 } }],
    expect: [{ served: 2 / 3, load: { B: 4 / 3 } }],
  }),

  // No sidecar is left to turn the refusal into a 503, which this policy does not retry.
  "a pod that is gone, beside one whose app is down": incident({
    services: {
      A: { retryOn: ["connect-failure"], calls: ["gone", "down"].map((to) => ({ to, optional: true })) },
      gone: { replicas: 2 },
      down: { replicas: 2 },
    },
    faults: [
      { service: "gone", replica: 1, gone: true },
      { service: "down", replica: 1, down: true },
    ],
    expect: [{ load: { gone: 1, down: 0.5 } }],
  }),

  "a pod that goes in the middle of a request, and comes back": incident({
    services: { A: { calls: ["B"], retries: 0 }, B: { latency: "1s", calls: ["C"] }, C: {} },
    faults: [{ service: "B", gone: true, from: "500ms", until: "2s" }],
    load: { rate: 0.4, requests: 2 },
    expect: [{ served: 0.5, load: { B: 1, C: 0.5 } }],
  }),

  "parallel calls that fail fast": incident({
    services: {
      A: { calls: [{ parallel: ["broken", "slow"], failFast: true }] },
      broken: { latency: "100ms" },
      slow: { latency: "2s", cancels: true, calls: ["below"] },
      below: {},
    },
    faults: [{ service: "broken", errors: "100%" }],
    load: { requests: 4 },
    expect: [{ served: 0, load: { broken: 2, slow: 1, below: 0 } }],
  }),

  // The second request is refused. At a cost, that keeps the worker from the third too.
  "refusals with a status and a cost": incident({
    services: {
      A: { calls: ["B"], retryOn: [503] },
      B: { latency: "900ms", workers: 1, queue: 0, refusal: { status: 429 } },
    },
    load: { rate: 1.6, requests: 3 },
    variants: {
      free: { filter: false },
      costly: { filter: false, services: { B: { refusal: { cost: "700ms" } } } },
    },
    expect: [{ load: { B: 1 } }, { variant: "free", served: 2 / 3 }, { variant: "costly", served: 1 / 3 }],
  }),

  "retries on the inbound side": incident({
    services: { A: { calls: ["B"] }, B: { inboundRetries: { retries: 2, backoff: "1ms" } } },
    faults: [{ service: "B", errors: "100%" }],
    variants: { with: { filter: { preset: "ownership" } } },
    expect: [{ load: { B: 6 }, verdicts: { B: { own: 24 } } }],
  }),

  "a service that runs another module": incident({
    services: { A: { calls: ["B"] }, B: { module: MODULE_0_2_0 } },
    variants: { with: {} },
    expect: [{ served: 1, metrics: { 'buckstop_info{workload="B",version="0.2.0"}': { min: 1 } } }],
  }),

  // Release 0.2.0 answers the second call only if no header tells it from the first.
  "URLs with and without keys, where the filter sees none of the drill's headers": incident({
    defaults: { retries: 1, backoff: "1ms", module: MODULE_0_2_0 },
    filter: { preset: "ownership", absorb: "repeats" },
    services: { A: { calls: [{ to: "B", optional: true }, "B"] }, B: { calls: ["C"] }, C: {} },
    faults: [{ service: "C", errors: "100%" }],
    variants: { keyed: {}, fixed: { defaults: { urls: "fixed" } } },
    expect: [
      { variant: "keyed", load: { B: 2 } },
      { variant: "fixed", load: { B: 1 } },
    ],
  }),

  "end clients that retry their writes at a gateway": incident({
    gateway: true,
    services: { A: { endpoints: { buy: { method: "POST" } } } },
    faults: [{ service: "A", errors: "100%", until: "6 requests" }],
    load: { ...ONE_AT_A_TIME, clientRetries: { attempts: 5, backoff: "1ms", multiplier: 2, jitter: "100%" } },
    expect: [{ served: 0.5, load: { A: 3 } }],
  }),

  "a relay, which retries by its own policy": incident({
    services: {
      A: { calls: [{ to: "B", retries: 3, optional: true }, "B"] },
      B: { protocol: "grpc", relay: { retries: 2, backoff: "1ms", replicas: 2 } },
    },
    faults: [{ service: "B", errors: "100%" }],
    expect: [{ load: { B: 18 } }],
  }),
};
