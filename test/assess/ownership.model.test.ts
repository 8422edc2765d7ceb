/** The estimate for the preset ownership states the filter's rules as arithmetic. These tests hold it to the built module. */
import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { wholePart } from "../../src/assess/drill/parts.ts";
import { OWNERSHIP, toScenario } from "../../src/assess/drill/scenario.ts";
import { assess } from "../../src/assess/index.ts";
import { modelRunner } from "../../src/drill/model/runner.ts";
import { resolveScenario } from "../../src/drill/scenario/resolve.ts";
import { TRAIL_HEADER } from "../../src/drill/workload/identity.ts";
import { Workload } from "../../src/drill/workload/workload.ts";
import { loadInModel } from "./in-model.ts";
import { smallGraphs } from "./random-graphs.ts";
import { serviceIn, studyOf, studyOfList } from "./support.ts";

/** Counts the requests that reach the apps, by the path of endpoints that they took. */
function watchPaths() {
  const arrivals = new Map<string, number>();
  const app = Workload.prototype.app;
  const spy = vi.spyOn(Workload.prototype, "app").mockImplementation(function (service, ...rest) {
    const handle = app.call(this, service, ...rest);
    const { id } = this.variant.services.get(service).endpoints[0];
    return (request, ...others) => {
      const path = [...(request.headers[TRAIL_HEADER]?.match(/\d+/g) ?? []), id].join(" ");
      arrivals.set(path, (arrivals.get(path) ?? 0) + 1);
      return handle(request, ...others);
    };
  });
  onTestFinished(() => spy.mockRestore());
  return arrivals;
}

/** Radius and load factor from arrivals alone. In health, one request would arrive once by each path. */
function measure(arrivals: Map<string, number>, failingId: number) {
  const paths = [...arrivals.keys()]
    .map((path) => path.split(" "))
    .filter((path) => Number(path.at(-1)) === failingId);
  const countAt = (path: string[], length: number) => arrivals.get(path.slice(0, length).join(" "));
  const layers = (path: string[]) =>
    path.filter((_, at) => at > 0 && countAt(path, at + 1) > countAt(path, at)).length;
  const load = paths.reduce((sum, path) => sum + countAt(path, path.length) / countAt(path, 1), 0);
  return { radius: Math.max(...paths.map(layers)), loadFactor: load / paths.length };
}

test("on small random graphs, each root's radius and load factor equal what the model measures", async () => {
  const arrivals = watchPaths();
  const radii = new Set<number>();
  const property = fc.asyncProperty(smallGraphs, async ({ edges, covered }) => {
    const study = studyOf(edges, covered);
    const { roots } = assess(study);
    const coverages = { today: () => false, covered: (name) => covered.includes(name), buckstop: () => true };

    for (const root of study.mesh.roots) {
      for (const [state, hasFilter] of Object.entries(coverages)) {
        const worst = { radius: 0, loadFactor: 1 };
        for (const outage of study.outages.filter((candidate) => candidate.roots.includes(root))) {
          const part = { ...wholePart(outage), entries: new Map([[root, 1]]) };
          const file = toScenario(part, { service: outage.service, rate: 1 });
          for (const [name, service] of Object.entries(file.services)) {
            // The analysis is of the steady state, in which the filter has learned the optional calls.
            const pins = edges
              .filter(({ from, optional }) => from === name && optional)
              .map(({ to }) => ({ dependency: to, class: "fail-open" }));
            // Without the token, two paths of one trace into a service share their failures, and retry a little less.
            service.filter = hasFilter(name) && {
              mode: "enforce",
              preset: "ownership",
              pins,
              sendToken: true,
            };
          }
          const [variant] = resolveScenario({
            ...file,
            load: { ...file.load, requests: 2 },
            variants: { only: {} },
          }).variants;
          arrivals.clear();
          await modelRunner().run(variant);
          const { radius, loadFactor } = measure(
            arrivals,
            variant.services.get(outage.service.name).endpoints[0].id,
          );
          worst.radius = Math.max(worst.radius, radius);
          worst.loadFactor = Math.max(worst.loadFactor, loadFactor);
        }
        const predicted = roots.find(({ service }) => service === root.service.name)[state];
        expect(predicted, `${root.service.name}, ${state}`).toEqual({
          ...worst,
          loadFactor: expect.closeTo(worst.loadFactor, 9),
        });
        radii.add(worst.radius);
      }
    }
  });
  await fc.assert(property, { seed: 2026, numRuns: Number(process.env.BUCKSTOP_PROPERTY_RUNS ?? 30) });
  expect([...radii]).toEqual(expect.arrayContaining([1, 2, 3, 4]));
});

test.each([
  ["a partial roll-out when 60 in 100 requests meet the failure", "a>b b>c c>z:60", { covered: ["b"] }],
  ["the same with 1 in 100", "a>b b>c c>z:1", { covered: ["b"] }],
  ["retries in app code", "a>b b>c c>z", { appRetries: 1 }],
])("the load is the model's for %s", async (_, edges, options) => {
  const study = await studyOfList(edges, options);
  const { buckstop, covered = buckstop } = serviceIn(assess(study), "z");
  expect(await loadInModel(study, OWNERSHIP, 600)).toBeCloseTo(covered.loadFactor, 0);
});
