import { readdirSync } from "node:fs";
import { parse } from "node:path";
import { expect } from "vitest";
import { describeCheck } from "../../src/drill/checks.ts";
import { runDrill } from "../../src/drill/drill.ts";
import { formatDrill } from "../../src/drill/report/terminal.ts";
import type { DrillResult } from "../../src/drill/result.ts";
import type { Runner } from "../../src/drill/runner.ts";
import { readScenario } from "../../src/drill/scenario/read.ts";
import type { Scenario } from "../../src/drill/scenario/types.ts";
import { packagePath } from "../../src/package.ts";

/** Plays on Envoy also what CI plays only in the model. */
export const ALL_DRILLS = Boolean(process.env.ALL_DRILLS);

const FOLDER = packagePath("test/scenarios/cases");
export const CASES = readdirSync(FOLDER).map((file) => parse(file).name);

export function readCase(name: string): Promise<Scenario> {
  return readScenario(`${FOLDER}/${name}.yaml`);
}

export function onlyVariants(scenario: Scenario, names: string[]): Scenario {
  const variants = scenario.variants.filter(({ name }) => names.includes(name));
  expect(variants, `variants of ${scenario.name}`).toHaveLength(new Set(names).size);
  return { ...scenario, variants };
}

/** Plays a scenario and asserts all that it expects. With FIGURES=1 in the environment, it prints what it found. */
export async function holds(scenario: Scenario, runner: Runner): Promise<DrillResult> {
  const result = await runDrill(scenario, runner);
  if (process.env.FIGURES) console.log(formatDrill(result));
  expect(result.checks.length, "expectations in the scenario").toBeGreaterThan(0);
  expect(
    result.checks.filter((check) => !check.met).map(describeCheck),
    `misses on ${result.runner}`,
  ).toEqual([]);
  expect(result.passed).toBe(true);
  return result;
}
