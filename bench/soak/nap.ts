/** A calm spell in the load: the sidecar falls asleep and is woken, with streams open across either and both. */
import { randomUUID } from "node:crypto";
import { setTimeout } from "node:timers/promises";
import { waitFor } from "../../src/drill/envoy/wait.ts";
import type { Check } from "./checks.ts";
import type { Dependency } from "./dependency.ts";
import type { Load } from "./load.ts";
import type { Proxy } from "./proxy.ts";
import { HELD_KINDS } from "./traffic.ts";

/** So few failures, when they are released, are no cause to wake. */
const HELD_OF_EACH_KIND = 2;
/** Over half, so both workers must rest. */
const SHARE_THAT_IS_ASLEEP = 0.9;
const REQUESTS_TO_JUDGE_BY = 1000;
/** The filter watches for 10 s before it first rests, and for 20 s after a short rest. */
const PATIENCE_SECONDS = 45;

interface Stage {
  proxy: Proxy;
  load: Load;
  dependency: Dependency;
}

export interface Nap {
  /** From the last trouble; undefined if the sidecar stayed awake. */
  secondsToSleep: number | undefined;
  requestsAtRest: number;
  wakes: number;
  staysAwake: boolean;
}

async function totals({ envoy }: Proxy): Promise<{ requests: number; atRest: number; wakes: number }> {
  const samples = await envoy.metrics();
  const sum = (metric: string): number =>
    samples.reduce((total, { name, value }) => total + (name === `buckstop_${metric}_total` ? value : 0), 0);
  return { requests: sum("requests"), atRest: sum("requests_at_rest"), wakes: sum("wakes") };
}

/** Whether, in time, the share of requests at rest comes to be as wanted. */
async function shareBecomes(proxy: Proxy, isWanted: (share: number) => boolean): Promise<boolean> {
  const deadline = performance.now() + PATIENCE_SECONDS * 1000;
  let before = await totals(proxy);
  while (performance.now() < deadline) {
    await setTimeout(500);
    const now = await totals(proxy);
    if (now.requests - before.requests < REQUESTS_TO_JUDGE_BY) continue;
    if (isWanted((now.atRest - before.atRest) / (now.requests - before.requests))) return true;
    before = now;
  }
  return false;
}

/** Opens a batch of streams. Returns a function that ends them. */
async function hold({ load, dependency }: Stage): Promise<() => Promise<unknown>> {
  const batch = randomUUID();
  const ends = HELD_KINDS.flatMap((kind) =>
    Array.from({ length: HELD_OF_EACH_KIND }, () => load.sendHeld(kind, batch)),
  );
  await waitFor("streams to be held", () => dependency.held(batch) === ends.length);
  return () => {
    dependency.release(batch);
    return Promise.all(ends);
  };
}

/** Leaves the sidecar at rest for at least so many requests. */
export async function takeNap(stage: Stage, requests: number): Promise<Nap> {
  const { proxy, load } = stage;
  const before = await totals(proxy);
  const [endAcrossSleep, endAcrossBoth] = [await hold(stage), await hold(stage)];

  load.isCalm = load.mayRest = true;
  const calmSince = performance.now();
  const fellAsleep = await shareBecomes(proxy, (share) => share > SHARE_THAT_IS_ASLEEP);
  const secondsToSleep = fellAsleep ? Math.round((performance.now() - calmSince) / 1000) : undefined;
  const endAcrossWaking = await hold(stage);
  await endAcrossSleep();
  await proxy.reload();
  const enough = load.sentCalm + requests;
  await waitFor("requests at rest", () => load.sentCalm >= enough, PATIENCE_SECONDS + requests / 100);

  load.isCalm = false;
  const staysAwake = await shareBecomes(proxy, (share) => share === 0);
  load.mayRest = false;
  await Promise.all([endAcrossBoth(), endAcrossWaking()]);
  const after = await totals(proxy);
  return {
    secondsToSleep,
    requestsAtRest: after.atRest - before.atRest,
    wakes: after.wakes - before.wakes,
    staysAwake,
  };
}

export function checkNaps(naps: Nap[], expected: number): Check[] {
  const check = (name: string, tell: (nap: Nap) => string, isRight: (nap: Nap) => boolean): Check => ({
    name,
    measured: naps.map(tell).join("; "),
    passed: naps.length === expected && naps.every(isRight),
  });
  return [
    check(
      "calm traffic puts the sidecar to rest",
      (nap) => `${nap.requestsAtRest} at rest, from ${nap.secondsToSleep ?? "no"} s`,
      (nap) => nap.secondsToSleep !== undefined,
    ),
    check(
      "trouble wakes it, and nothing else does",
      (nap) => `${nap.wakes} wake, then ${nap.staysAwake ? "awake" : "at rest"}`,
      (nap) => nap.wakes === 1 && nap.staysAwake,
    ),
  ];
}
