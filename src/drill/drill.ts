import { checkAll, type Run } from "./checks.ts";
import type { DrillResult } from "./result.ts";
import type { Runner } from "./runner.ts";
import type { Scenario } from "./scenario/types.ts";

export interface DrillOptions {
  /** For each variant. */
  maxRequests?: number;
  /** `share` is 0 while the variant's mesh starts. */
  onProgress?: (variant: string, share: number) => void;
}

/** Runs each variant in turn, and judges the scenario's expectations. */
export async function runDrill(
  scenario: Scenario,
  runner: Runner,
  options: DrillOptions = {},
): Promise<DrillResult> {
  const runs = new Map<string, Run>();
  for (const variant of scenario.variants) {
    const onProgress = (share: number): void => options.onProgress?.(variant.name, share);
    onProgress(0);
    const result = await runner.run(variant, { maxRequests: options.maxRequests, onProgress });
    runs.set(variant.name, { variant, result });
  }
  const variants = [...runs.values()].map((run) => run.result);
  const checks = checkAll(scenario.expectations, runs);
  return {
    version: 1,
    scenario: scenario.name,
    seed: scenario.variants[0]!.seed,
    runner: runner.name,
    variants,
    checks,
    passed: checks.every((check) => check.met) && variants.every((result) => result.cappedAt === undefined),
  };
}
