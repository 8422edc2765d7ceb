import { expect } from "vitest";
import { findStatus } from "../../src/fleet/status.ts";
import type { Fleet } from "../../src/fleet/metrics.ts";
import { sum } from "../../src/fleet/metrics.ts";

interface Run {
  fleet: Fleet;
  succeeded: number;
}

/** What `status` foretells from a run in observe, beside what enforcing did to the same traffic. */
export function compareForecast(observed: Run, enforced: Run) {
  const workloads = findStatus(observed.fleet);
  const retries = sum(workloads, (row) => row.retries);
  return {
    retries,
    wouldRemove: sum(workloads, (row) => row.ifEnforced!.retriesRemoved),
    removed: retries - sum(findStatus(enforced.fleet), (row) => row.retries),
    lostAtMost: sum(workloads, (row) => row.ifEnforced!.lostAtMost),
    lost: observed.succeeded - enforced.succeeded,
  };
}

export function expectWithin(share: number, estimate: number, truth: number, atLeast = 0) {
  expect(Math.abs(estimate - truth), `${estimate} for ${truth}`).toBeLessThanOrEqual(
    Math.max(atLeast, share * truth),
  );
}
