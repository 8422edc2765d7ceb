/** The analysis states the filter's rules as arithmetic. These tests hold it to the built module. */
import fc from "fast-check";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { parse } from "yaml";
import { wholePart } from "../../src/assess/drill/parts.ts";
import { toScenario } from "../../src/assess/drill/scenario.ts";
import {
  assess,
  parseFailure,
  playOutage,
  prepareStudy,
  readInputs,
  scenarioText,
} from "../../src/assess/index.ts";
import { modelRunner } from "../../src/drill/model/runner.ts";
import { resolveScenario } from "../../src/drill/scenario/resolve.ts";
import { TRAIL_HEADER } from "../../src/drill/workload/identity.ts";
import { Workload } from "../../src/drill/workload/workload.ts";
import { adaptiveLoads } from "./adaptive.ts";
import { smallGraphs } from "./random-graphs.ts";
import { dependencyList, saved, serviceIn, studyOf } from "./support.ts";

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
            service.filter = hasFilter(name) && { mode: "enforce", preset: "ownership", pins };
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

async function studyOfList(edges: string, options?) {
  return prepareStudy(await readInputs([saved(dependencyList(edges))]), options);
}

test.each([
  ["two retries a hop", "a>b b>c c>z", 2],
  ["a diamond", "a>b a>c b>z c>z", 1],
])("under adaptive, the load with %s is what the model measures", async (_, edges, retries) => {
  expect((await adaptiveLoads(edges, retries, 600)).error).toBeLessThan(0.03);
});

describe("--fail", () => {
  const play = async (study, failure: string, requests: number) => {
    const { runs } = await playOutage(study, parseFailure(study.graph, failure), { requests });
    return Object.fromEntries(runs.map((run) => [run.name, run]));
  };

  test("gives Uber's figures for Uber's chain", async () => {
    const runs = await play(await studyOfList("A>B B>C C>D D>E"), "D", 450);
    expect(runs["plain retries"]).toMatchObject({ extraLoad: 7, retriesPrevented: 0, served: 0 });
    expect(runs["10% budgets"].extraLoad).toBeCloseTo(0.33, 1);
    expect(runs.buckstop).toMatchObject({ extraLoad: 1, retriesPrevented: 300 * (15 - 5), served: 0 });
    expect(runs["buckstop and budgets"].extraLoad).toBeCloseTo(0.1, 1);
    expect(runs["buckstop adaptive"].extraLoad).toBeCloseTo(0.1, 1);
  });

  test("shows what buckstop costs in requests served when half of the attempts fail", async () => {
    const runs = await play(await studyOfList("A>B B>C C>D"), "D:50%", 450);
    expect(runs["plain retries"].served).toBeGreaterThan(0.98);
    expect(runs.buckstop.served).toBeCloseTo(0.75, 1);
    expect(runs["buckstop adaptive"].served).toBeGreaterThan(0.98);
  });

  test.each([60, 1])(
    "agrees with the analysis on a partial roll-out when %i in 100 requests meet the failure",
    async (share) => {
      const study = await studyOfList(`a>b b>c c>d:${share}`, { covered: ["b"] });
      const runs = await play(study, "d", 600);
      expect(1 + runs.buckstop.extraLoad).toBeCloseTo(serviceIn(assess(study), "d").covered.loadFactor, 0);
    },
  );

  test("refuses a service that nothing calls", async () => {
    await expect(play(await studyOfList("a>b"), "a", 10)).rejects.toThrow("no root calls a");
  });
});

describe("--scenario", () => {
  const scenarioOf = (study, failure, size) =>
    resolveScenario(parse(scenarioText(study, parseFailure(study.graph, failure), size)));

  test("keeps the heaviest way to the failure, and storms as far as that goes", async () => {
    const study = await studyOfList("a>b b>c c>d:2 d>e:2 x>e:1 e>f");
    const [plain] = scenarioOf(study, "e", 4).variants;
    expect([...plain.services.keys()]).toEqual(["b", "c", "d", "e"]);
    expect((await modelRunner().run(plain)).overall.services.e.load).toBe(8);
  });

  test("gives any name a valid one of its own", async () => {
    const names = ["My Service: #1", "My/Service/1", "支付", "__proto__", "constructor"];
    const list = names.slice(1).map((child, at) => ({ parent: names[at], child }));
    const [plain] = scenarioOf(prepareStudy(await readInputs([saved(list)])), "constructor", 8).variants;
    expect([...plain.services.keys()]).toEqual([
      "My-Service-1",
      "My-Service-1-2",
      "main",
      "proto__",
      "constructor",
    ]);
  });
});
