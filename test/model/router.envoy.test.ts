import { expect, test } from "vitest";
import { envoyRunner } from "../../src/drill/envoy/runner.ts";
import { modelRunner } from "../../src/drill/model/runner.ts";
import type { Runner } from "../../src/drill/runner.ts";
import { resolveScenario } from "../../src/drill/scenario/resolve.ts";

const TIMEOUT = "500ms";

/** The router's features that no shipped scenario uses: a dependency for each, with its policy and its fault. */
const CASES: Record<string, [policy: object, fault: object, service?: object]> = {
  // Envoy ejects a moment later, on its main thread. So the last error must be that of a call's last attempt.
  ejected: [{ outlierDetection: { consecutiveErrors: 2, maxEjected: "100%" } }, { errors: "100%" }],
  notEjectable: [{ outlierDetection: { consecutiveErrors: 2 } }, { errors: "100%" }],
  noRequests: [{ circuitBreaker: { maxRequests: 0 } }, { errors: "100%" }],
  noRetries: [{ circuitBreaker: { maxRetries: 0 } }, { errors: "100%" }],
  notRetriable: [{ retryOn: ["gateway-error"] }, { errors: "100%", status: 500 }],
  conflict: [{ retryOn: ["retriable-4xx"] }, { errors: "100%", status: 409 }],
  down: [{}, { down: true }],
  timeout: [{ timeout: TIMEOUT }, { hangs: "100%", until: "1 request" }],
  abandoned: [{ appTimeout: TIMEOUT }, { hangs: "100%", until: "1 request" }],
  grpcTimeout: [{ perTryTimeout: TIMEOUT }, { hangs: "100%", until: "1 request" }, { protocol: "grpc" }],
  grpcExhausted: [{}, { errors: "100%", status: 429 }, { protocol: "grpc" }],
};

const cases = Object.entries(CASES);
const { variants } = resolveScenario({
  defaults: { retries: 1, backoff: "1ms" },
  gateway: { retries: 1 },
  services: {
    caller: { calls: cases.map(([to, [policy]]) => ({ to, optional: true, ...policy })) },
    ...Object.fromEntries(cases.map(([name, [, , service]]) => [name, service ?? {}])),
  },
  faults: [
    ...cases.map(([service, [, fault]]) => ({ service, ...fault })),
    { service: "caller", errors: "100%", afterCalls: true },
  ],
  load: { requests: 5, clients: 1 },
  variants: { with: { filter: { preset: "ownership" } } },
});

async function observe(runner: Runner) {
  const { overall, metrics } = await runner.run(variants[0]!);
  const counters = metrics
    .filter(({ name, value }) => name.endsWith("_total") && value > 0)
    .map(({ name, labels, value }) => `${name} ${Object.entries(labels).sort().join(" ")} ${value}`);
  return { overall, counters: counters.sort() };
}

test("the filter counts the same in the model as on Envoy, under breakers, ejection, timeouts and a gateway", async () => {
  const envoy = await observe(await envoyRunner());
  expect(envoy.overall.services.ejected!.received).toBe(2);
  expect(await observe(modelRunner())).toEqual(envoy);
});
