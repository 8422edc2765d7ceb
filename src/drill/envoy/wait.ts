import { setTimeout as sleep } from "node:timers/promises";
import { UserError } from "../../errors.ts";

const LONGEST_PAUSE_MS = 50;

/** Asks until `probe` gives a value. */
export async function waitFor<T>(
  what: string,
  probe: () => Promise<T | undefined | false> | T | undefined | false,
  timeoutSeconds = 60,
): Promise<T> {
  const deadline = performance.now() + timeoutSeconds * 1000;
  for (let pauseMs = 5; ; pauseMs = Math.min(2 * pauseMs, LONGEST_PAUSE_MS)) {
    const value = await probe();
    if (value !== undefined && value !== false) return value;
    if (performance.now() > deadline) throw new UserError(`Waited ${timeoutSeconds} s for ${what}.`);
    await sleep(pauseMs);
  }
}
