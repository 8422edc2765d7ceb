/**
 * Property tests of the built module. `npm test` runs a few cases from a fixed seed. `npm run fuzz` sets
 * FUZZ_SCALE, which multiplies the cases and draws a new seed; FUZZ_SEED repeats a run that failed.
 */
import { randomInt } from "node:crypto";
import { setImmediate as yieldToRunner } from "node:timers/promises";
import { createContext, Script } from "node:vm";
import fc from "fast-check";
import { test } from "vitest";

export const SCALE = Number(process.env.FUZZ_SCALE ?? 1);
export const SEED = Number(process.env.FUZZ_SEED ?? (SCALE > 1 ? randomInt(2 ** 31) : 1));
export const TIMEOUT_MS = 120_000 * SCALE;

/** A case takes milliseconds, so one that takes this long is in an endless loop. */
const ENDLESS_MS = 20_000;

const sandbox = createContext({});
const callWork = new Script("work()");

/** Only a script's timeout can interrupt a loop inside WebAssembly. */
function withWatchdog(work: () => void): void {
  sandbox.work = work;
  callWork.runInContext(sandbox, { timeout: ENDLESS_MS });
}

/** Declares a test. A trap or an endless loop in the module fails it, whatever `check` asserts. */
export function property<T>(name: string, cases: number, input: fc.Arbitrary<T>, check: (value: T) => void) {
  const holds = fc.asyncProperty(input, async (value) => {
    await yieldToRunner();
    withWatchdog(() => check(value));
  });
  test(name, { timeout: TIMEOUT_MS }, () => fc.assert(holds, { seed: SEED, numRuns: cases * SCALE }));
}
