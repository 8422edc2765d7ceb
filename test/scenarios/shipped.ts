import { expect } from "vitest";
import { envoyRunner } from "../../src/drill/envoy/runner.ts";
import { modelRunner } from "../../src/drill/model/runner.ts";
import type { DrillResult } from "../../src/drill/result.ts";
import type { Runner } from "../../src/drill/runner.ts";
import { readScenario } from "../../src/drill/scenario/read.ts";
import { shippedNames, shippedPath } from "../../src/drill/scenario/shipped.ts";
import { type Agreement, disagreements } from "./agreement.ts";
import { holds } from "./holds.ts";

interface Handling {
  /** It needs too many requests or seconds on Envoy for `npm test`, and runs in `npm run test:long`. */
  long?: true;
  /** The variants that depend on the order of events or on real time. The model must match the others exactly. */
  close?: string[];
  /** For every variant. */
  agreement?: Agreement;
}

/** A scenario that is not listed runs in `npm test`, and the model must match it exactly. */
const HANDLING: Record<string, Handling> = {
  "after-outage": { close: ["with"] },
  "bad-keys": { long: true, close: ["with"] },
  "bad-zone": { long: true, agreement: "served" },
  "becomes-required": { close: ["with"] },
  budget: { long: true, close: ["Envoy's budget", "budget alone", "both", "both, 64 clients"] },
  "budget-availability": { long: true, close: ["callee at 90%", "callee at 80%", "callee at 70%"] },
  coincidence: { long: true },
  "cut-off-replica": { close: ["without", "with", "unreached errors unclaimed"] },
  demo: { long: true, close: ["adaptive"] },
  "dropped-context": { close: ["with"] },
  "fewer-served": { long: true, close: ["buckstop", "adaptive"] },
  "flaky-leaf": { long: true, close: ["buckstop"] },
  "half-hang": { long: true, close: ["without", "with"] },
  hang: { long: true, close: ["with", "adaptive"] },
  "istio-grpc": { long: true, close: ["adaptive"] },
  "no-headers": { close: ["with", "adaptive"] },
  "no-headers-job": { long: true, close: ["without", "with"] },
  "no-headers-optional": { long: true, close: ["with"] },
  outage: { long: true, close: ["ownership", "adaptive"] },
  overload: { long: true, agreement: "recovery" },
  "rare-hangs": { long: true, close: ["no retries", "without", "with"] },
  relay: { long: true, close: ["adaptive"] },
  "shared-outage": { close: ["with"] },
  shedding: { long: true, agreement: "recovery" },
  "sudden-outage": { close: ["with"] },
  "two-endpoints": { close: ["with"] },
  waypoints: { long: true, agreement: "served" },
};

const SHIPPED = shippedNames();

export const SHORT = SHIPPED.filter((name) => !HANDLING[name]?.long);
export const LONG = SHIPPED.filter((name) => HANDLING[name]?.long);

function agreementFor(name: string, variant: string): Agreement {
  const { agreement, close = [] } = HANDLING[name] ?? {};
  return agreement ?? (close.includes(variant) ? "close" : "exact");
}

async function play(name: string, runner: Runner): Promise<DrillResult> {
  return holds(await readScenario(shippedPath(name)), runner);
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
