import type { Mark } from "../scenario/units.ts";

const STEP_MS = 1000;
const RECOVERED_SHARE = 0.95;

/** The result's `recoveryMs`. `sentAt` and `served` are by the number of the request. */
export function recoveryMs(ends: Mark[], sentAt: number[], served: boolean[]): number | null | undefined {
  if (ends.length === 0) return undefined;
  const fromMs = Math.max(...ends.map((end) => ("ms" in end ? end.ms : (sentAt[end.requests] ?? Infinity))));
  const steps = new Map<number, { sent: number; served: number }>();
  for (const [root, ms] of sentAt.entries()) {
    if (ms < fromMs) continue;
    const index = Math.floor((ms - fromMs) / STEP_MS);
    const step = steps.get(index) ?? { sent: 0, served: 0 };
    steps.set(index, { sent: step.sent + 1, served: step.served + Number(served[root]) });
  }
  if (steps.size === 0) return undefined;
  const inOrder = [...steps];
  const lastBad = inOrder.findLast(([, step]) => step.served < RECOVERED_SHARE * step.sent);
  if (!lastBad) return 0;
  return lastBad === inOrder.at(-1) ? null : (lastBad[0] + 1) * STEP_MS;
}
