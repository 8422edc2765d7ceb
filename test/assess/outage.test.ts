import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { parseFailure, playOutage, prepareStudy, readInputs, scenarioText } from "../../src/assess/index.ts";
import { modelRunner } from "../../src/drill/model/runner.ts";
import { resolveScenario } from "../../src/drill/scenario/resolve.ts";
import { saved, studyOfList } from "./support.ts";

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

  test("has the retries in app code", async () => {
    const [plain] = scenarioOf(await studyOfList("a>b", { retries: 1, appRetries: 2 }), "b", 8).variants;
    expect((await modelRunner().run(plain)).overall.services.b.load).toBe(6);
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
