import { describe, expect, it } from "vitest";
import { EXHAUSTED, OK, RECOVERED, Sidecar, TIMED_OUT, times, traced, UNRETRIED } from "./sidecar.ts";

describe("the retry budget", () => {
  const budgeted = (percent: number, workers?: number) =>
    traced({ preset: "ownership", timeoutGuard: false, retryBudget: { percent } }, { workers });

  // A call earns when it ends, so the last one's share is not spent.
  it.each([
    [10, 1, 109],
    [10, 8, 109],
    [2.5, 3, 34],
    [0, 3, 10],
    [100, 3, 1000],
  ])("of %d percent on %i workers retries %i of 1,000 failing calls", (percent, workers, retried) => {
    expect(budgeted(percent, workers).allowed(1000, EXHAUSTED)).toBe(retried);
  });

  it("is charged for each retry, also one that succeeds", () => {
    expect(budgeted(0).allowed(20, { ...EXHAUSTED, attempts: 3 })).toBe(5);
    expect(budgeted(0).allowed(20, RECOVERED)).toBe(10);
  });

  it("saves up no more than 100 retries", () => {
    const sidecar = budgeted(10);
    sidecar.allowed(2000, OK);
    // Each call of the burst earns a tenth more: 100 / 0.9.
    expect(times(200, () => sidecar.call("db", EXHAUSTED)).findIndex((call) => call.denied)).toBe(111);
  });

  it("holds beside the bucket, which alone would keep every retry that cures", () => {
    const kept = (config: object) => new Sidecar(config).allowed(100, RECOVERED);
    expect([kept({}), kept({ retryBudget: { percent: 10 } })]).toEqual([100, 19]);
  });

  it("is kept for each dependency", () => {
    const sidecar = budgeted(0);
    expect([sidecar.allowed(20, EXHAUSTED), sidecar.allowed(20, EXHAUSTED, "cache")]).toEqual([10, 10]);
  });

  function overdrawn() {
    const sidecar = budgeted(10);
    for (const call of times(100, () => sidecar.begin("db"))) call.route(EXHAUSTED);
    return sidecar;
  }

  it("makes calls that overdrew together pay it all back", () => {
    expect(overdrawn().allowed(901, EXHAUSTED)).toBe(10);
  });

  it("forgives debt after 50 first-attempt successes in a row", () => {
    const [healed, flapping] = times(2, () => budgeted(10)) as [Sidecar, Sidecar];
    for (const sidecar of [healed, flapping])
      for (const call of times(100, () => sidecar.begin("db"))) call.route(RECOVERED);
    healed.allowed(50, OK);
    for (const [count, outcome] of [
      [49, OK],
      [1, UNRETRIED],
      [30, OK],
    ] as const)
      flapping.allowed(count, outcome);
    expect([healed.allowed(11, OK), flapping.allowed(11, OK)]).toEqual([1, 0]);
  });

  it.each([
    ["errors", EXHAUSTED],
    ["timeouts", TIMED_OUT],
  ])("writes off the debt of an outage of %s, though one call in 20 still fails", (_, outcome) => {
    const sidecar = budgeted(10);
    for (const call of times(1000, () => sidecar.begin("db"))) call.route(outcome);
    sidecar.callFor(1, OK);
    times(4, () => sidecar.allowed(19, OK) + sidecar.allowed(1, UNRETRIED));
    expect(sidecar.allowed(1, OK)).toBe(1);
  });

  it("settles a call whose retry it denied, but not one that had no policy", () => {
    const sidecar = overdrawn();
    expect(sidecar.serve({ db: EXHAUSTED }).origin).toBe('owner="db", reason=passed, hops=1, layers=0');
    expect(sidecar.serve({ db: UNRETRIED }).reason).toBe("unretried");
  });
});
