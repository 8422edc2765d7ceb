import { expect } from "vitest";
import { envoyRunner } from "../../src/drill/envoy/runner.ts";
import { modelRunner } from "../../src/drill/model/runner.ts";
import type { DrillResult } from "../../src/drill/result.ts";
import type { Runner } from "../../src/drill/runner.ts";
import { readScenario } from "../../src/drill/scenario/read.ts";
import { shippedNames, shippedPath } from "../../src/drill/scenario/shipped.ts";
import { type Agreement, disagreements } from "./agreement.ts";
import { ALL_DRILLS, holds } from "./holds.ts";

interface Handling {
  /** Too slow on Envoy for `npm test`. It plays there in `npm run test:long`: always, or only with ALL_DRILLS=1. */
  long?: "always" | "on request";
  /** The variants that depend on the order of events or on real time. The model must match the others exactly. */
  close?: string[];
  /** For every variant. */
  agreement?: Agreement;
}

/** A scenario that is not listed runs in `npm test`, and the model must match it exactly. */
const HANDLING: Record<string, Handling> = {
  "after-outage": { close: ["with"] },
  "bad-keys": { long: "on request", close: ["with"] },
  "bad-zone": { long: "always", agreement: "served" },
  "becomes-required": { close: ["with"] },
  budget: { long: "on request", close: ["Envoy's budget", "budget alone", "both", "both, 64 clients"] },
  "budget-availability": { long: "on request", close: ["callee at 90%", "callee at 80%", "callee at 70%"] },
  coincidence: { long: "on request" },
  "cut-off-replica": { close: ["without", "with", "unreached errors unclaimed"] },
  demo: { long: "always", close: ["with buckstop"] },
  "dropped-context": { close: ["with"] },
  "fewer-served": { long: "on request", close: ["ownership", "adaptive"] },
  "flaky-leaf": { long: "on request", close: ["ownership"] },
  "half-hang": { long: "on request", close: ["without", "with"] },
  // Five equal timeouts fire in any order, which moves a few retries from one hop to another.
  hang: { long: "always", agreement: "served" },
  "istio-grpc": { long: "always", close: ["adaptive"] },
  "no-headers": { close: ["with", "adaptive"] },
  "no-headers-job": { long: "on request", close: ["without", "with"] },
  "no-headers-optional": { long: "on request", close: ["with"] },
  outage: { long: "on request", close: ["ownership", "adaptive"] },
  overload: { long: "on request", agreement: "recovery" },
  "rare-hangs": { long: "on request", close: ["no retries", "without", "with"] },
  relay: { long: "always", close: ["adaptive"] },
  "shared-outage": { close: ["with"] },
  shedding: { long: "on request", agreement: "recovery" },
  "sudden-outage": { long: "on request", close: ["with"] },
  "two-endpoints": { close: ["with"] },
  waypoints: { long: "on request", agreement: "served" },
};

/** A replay lasts minutes, or needs more Envoys or speed than a small machine has. */
const isReplay = (name: string): boolean => name.startsWith("replay-");
const SHIPPED = shippedNames();

export const SHORT = SHIPPED.filter((name) => !HANDLING[name]?.long && !isReplay(name));
export const LONG = SHIPPED.filter(
  (name) => HANDLING[name]?.long && (ALL_DRILLS || HANDLING[name].long === "always"),
);
export const ONLY_IN_MODEL = SHIPPED.filter((name) => !SHORT.includes(name) && !LONG.includes(name));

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
