import { readdirSync } from "node:fs";
import { expect } from "vitest";
import { describeCheck } from "../../src/drill/checks.ts";
import { runDrill } from "../../src/drill/drill.ts";
import { envoyRunner } from "../../src/drill/envoy/runner.ts";
import { modelRunner } from "../../src/drill/model/runner.ts";
import type { DrillResult } from "../../src/drill/result.ts";
import type { Runner } from "../../src/drill/runner.ts";
import { readScenario } from "../../src/drill/scenario/read.ts";
import { packagePath } from "../../src/package.ts";
import { type Agreement, disagreements } from "./agreement.ts";

interface Handling {
  /** It needs too many requests or seconds on Envoy for `npm test`, and runs in `npm run test:long`. */
  long?: true;
  /** The variants that depend on the order of events or on real time. The model must match the others exactly. */
  close?: string[];
  overload?: true;
}

/** A scenario that is not listed runs in `npm test`, and the model must match it exactly. */
const HANDLING: Record<string, Handling> = {
  "after-outage": { close: ["with"] },
  "bad-keys": { long: true, close: ["with"] },
  "becomes-required": { close: ["with"] },
  budget: { long: true, close: ["Envoy's budget", "budget alone", "both", "both, 64 clients"] },
  "budget-availability": { long: true, close: ["callee at 90%", "callee at 80%", "callee at 70%"] },
  coincidence: { long: true },
  "cut-off-replica": { close: ["without", "with", "unreached errors unclaimed"] },
  demo: { close: ["budget alone", "both"] },
  "dropped-context": { close: ["with"] },
  "fewer-served": { long: true, close: ["buckstop"] },
  "flaky-leaf": { long: true, close: ["buckstop"] },
  "half-hang": { long: true, close: ["without", "with"] },
  hang: { long: true, close: ["with"] },
  "no-headers": { close: ["with"] },
  "no-headers-job": { long: true, close: ["without", "with"] },
  "no-headers-optional": { long: true, close: ["with"] },
  overload: { long: true, overload: true },
  "rare-hangs": { long: true, close: ["no retries", "without", "with"] },
  "shared-outage": { close: ["with"] },
  "sudden-outage": { close: ["with"] },
  "two-endpoints": { close: ["with"] },
};

const SHIPPED = readdirSync(packagePath("scenarios"))
  .filter((file) => file.endsWith(".yaml"))
  .map((file) => file.replace(".yaml", ""));

export const SHORT = SHIPPED.filter((name) => !HANDLING[name]?.long);
export const LONG = SHIPPED.filter((name) => HANDLING[name]?.long);

function agreementFor(name: string, variant: string): Agreement {
  const { overload, close = [] } = HANDLING[name] ?? {};
  if (overload) return "recovery";
  return close.includes(variant) ? "close" : "exact";
}

async function play(name: string, runner: Runner): Promise<DrillResult> {
  const result = await runDrill(await readScenario(packagePath(`scenarios/${name}.yaml`)), runner);
  expect(result.checks.length, "expectations in the scenario").toBeGreaterThan(0);
  const misses = result.checks.filter((check) => !check.met).map(describeCheck);
  expect.soft(misses, `misses on ${result.runner}`).toEqual([]);
  expect.soft(result.passed).toBe(true);
  return result;
}

export function holdsInModel(name: string): Promise<DrillResult> {
  return play(name, modelRunner());
}

export async function holdsOnEnvoyAndInModel(name: string): Promise<void> {
  const envoy = await play(name, await envoyRunner());
  const model = await holdsInModel(name);
  const differences = envoy.variants.flatMap((real, index) =>
    disagreements(model.variants[index]!, real, agreementFor(name, real.name)),
  );
  expect(differences).toEqual([]);
}
