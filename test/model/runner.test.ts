import { expect, test } from "vitest";
import { runDrill } from "../../src/drill/drill.ts";
import { modelRunner } from "../../src/drill/model/runner.ts";
import { resolveScenario } from "../../src/drill/scenario/resolve.ts";

/** Services S0 to S`hops` in a row, with one retry at each hop and a fault in the last. */
function chain(hops: number, fault: object, rest: object = {}) {
  const services = Array.from({ length: hops + 1 }, (_, i) => [
    `S${i}`,
    i < hops ? { calls: [`S${i + 1}`] } : {},
  ]);
  return resolveScenario({
    defaults: { retries: 1 },
    services: Object.fromEntries(services),
    faults: [{ service: `S${hops}`, ...fault }],
    ...rest,
  });
}

test("one seed gives one result, down to the timeline and the metrics, and another seed another", async () => {
  const run = async (seed: number) =>
    (await runDrill(chain(3, { errors: "30%" }, { seed }), modelRunner())).variants;
  const first = await run(1);
  expect(await run(1)).toEqual(first);
  expect(await run(2)).not.toEqual(first);
});

test("a runaway storm stops at the cap and says so, while the same mesh with the filter finishes", async () => {
  const scenario = chain(40, { errors: "100%" }, { filter: { preset: "ownership" }, load: { requests: 10 } });
  const { variants, passed } = await runDrill(scenario, modelRunner(), { maxRequests: 5000 });
  const [without, withFilter] = variants;
  expect(without!.cappedAt).toBe(5000);
  expect(passed).toBe(false);
  expect(withFilter!.cappedAt).toBeUndefined();
  expect(withFilter!.overall.services.S40!.load).toBe(2);
});

test("an hour of traffic takes no real hour", async () => {
  const scenario = chain(2, { hangs: "100%" }, { load: { rate: 0.05, duration: "60m" } });
  const { variants } = await runDrill(scenario, modelRunner());
  expect(variants[1]!.overall).toMatchObject({ sent: 180, succeeded: 0 });
  expect(variants[1]!.durationMs).toBeGreaterThan(3_590_000);
});

test("a sidecar that gets no traffic starts no VM", async () => {
  const services = { A: { calls: ["B"] }, B: {}, idle: { calls: ["B"] } };
  const { variants } = await runDrill(resolveScenario({ services }), modelRunner());
  expect(new Set(variants[1]!.metrics.map(({ labels }) => labels.workload))).toEqual(new Set(["A", "B"]));
});

test.each([
  ["admissionControl", { admissionControl: {} }],
  ["adaptiveConcurrency", { adaptiveConcurrency: {} }],
  ["envoyBudget.interval", { envoyBudget: { interval: "10s" } }],
])("a scenario with %s is refused, and not played without it", async (key, defaults) => {
  await expect(runDrill(chain(1, { errors: 1 }, { defaults }), modelRunner())).rejects.toThrow(
    `"without" uses ${key}, which the model lacks. Use --runner envoy.`,
  );
});
