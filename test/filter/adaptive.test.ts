import { describe, expect, it } from "vitest";
import {
  CLAIM,
  EXHAUSTED,
  grpcStatus,
  type Headers,
  LIFT,
  OK,
  ORIGIN,
  type Outcome,
  RECOVERED,
  Sidecar,
  type SidecarOptions,
  TIMED_OUT,
  times,
  UNCLAIMED,
  VETO,
} from "./sidecar.ts";

const adaptive = (config: object = {}, options: SidecarOptions = {}) =>
  new Sidecar({ preset: "adaptive", ...config }, { workers: 1, ...options });

/** An unclaimed error that came without the veto, and so was retried in vain. */
const LIFTED_IN_VAIN: Outcome = { ...EXHAUSTED, headers: { ...UNCLAIMED.headers, [VETO]: undefined } };

describe("the retry bucket", () => {
  const retried = (sidecar: Sidecar, count: number, outcome: (index: number) => Outcome) =>
    times(count, (index) => sidecar.call("db", outcome(index))).filter((call) => !call.denied).length;

  it.each([1, 3])("allows an outage 10 retries and one in ten calls, on %i workers", (workers) => {
    const sidecar = adaptive({}, { workers });
    expect(retried(sidecar, 1000, () => EXHAUSTED)).toBe(109);
    expect(sidecar.removed().bucket).toBe(891);
  });

  it("spreads an outage's retries evenly, however many calls are in flight", () => {
    const sidecar = adaptive();
    retried(sidecar, 100, () => EXHAUSTED);
    const inFlight = times(50, () => sidecar.begin("db"));
    const keptInEachHundred = times(10, () =>
      times(100, () => {
        inFlight.shift()!.route(EXHAUSTED);
        inFlight.push(sidecar.begin("db"));
        return inFlight.at(-1)!.denied;
      }).filter((isDenied) => !isDenied),
    );
    for (const kept of keptInEachHundred) expect(Math.abs(kept.length - 10)).toBeLessThanOrEqual(1);
  });

  it("keeps every retry while one in five cures", () => {
    expect(retried(adaptive(), 1000, (index) => (index % 5 === 0 ? RECOVERED : EXHAUSTED))).toBe(1000);
  });

  it("keeps the retries of a caller that calls once a minute", () => {
    const sidecar = adaptive();
    expect(retried(sidecar, 100, () => (sidecar.proxy.advance(60_000), EXHAUSTED))).toBe(100);
  });

  it("is off without the preset, and when its key says so", () => {
    for (const sidecar of [new Sidecar(), adaptive({ retryBucket: false })])
      expect(retried(sidecar, 100, () => EXHAUSTED)).toBe(100);
  });

  it("counts in `observe` the cures that it would have lost", () => {
    const sidecar = adaptive({ mode: "observe" });
    expect(retried(sidecar, 15, () => EXHAUSTED)).toBe(15);
    sidecar.call("db", RECOVERED);
    expect(sidecar.metrics.sumBy("buckstop_cures_total", "kind")).toEqual({ denied: 1 });
  });
});

describe("a caller", () => {
  function partlyFailing(config: object = {}, dependency = "db") {
    const sidecar = adaptive(config);
    sidecar.call(dependency, UNCLAIMED);
    sidecar.call(dependency, OK);
    return sidecar;
  }

  it("lifts once a success has followed an unclaimed error, and not before", () => {
    const sidecar = adaptive();
    const lifted = [OK, EXHAUSTED, OK, UNCLAIMED, UNCLAIMED, OK, OK].map(
      (end) => sidecar.call("db", end).lifted,
    );
    expect(lifted).toEqual([false, false, false, false, false, false, true]);
    expect(sidecar.metrics.sum("buckstop_lifts_total")).toBe(1);
  });

  it("stops lifting when lifts do not cure", () => {
    const sidecar = partlyFailing();
    expect(times(20, () => sidecar.call("db", LIFTED_IN_VAIN)).filter((call) => call.lifted)).toHaveLength(5);
  });

  it("goes on lifting while one lift in two cures", () => {
    const sidecar = partlyFailing();
    const calls = times(200, (index) => sidecar.call("db", index % 2 ? LIFTED_IN_VAIN : RECOVERED));
    expect(calls.every((call) => call.lifted)).toBe(true);
    expect(sidecar.metrics.sumBy("buckstop_cures_total", "kind")).toEqual({ lifted: 100 });
  });

  it("pays once for a call with two retries, but in full with its last lift", () => {
    const sidecar = partlyFailing();
    const calls = times(20, () => sidecar.call("db", { ...LIFTED_IN_VAIN, attempts: 3 }));
    expect(calls.filter((call) => call.lifted)).toHaveLength(5);
    expect(times(600, () => sidecar.call("db", OK).lifted).indexOf(true)).toBeCloseTo(500, -1);
  });

  it.each([
    [400, 12],
    [900, 8],
    [20_000, 8],
  ])("with calls %i ms apart stops lifting after %i failures in a row", (pause, failures) => {
    const sidecar = partlyFailing();
    const lifted = times(15, () => (sidecar.proxy.advance(pause), sidecar.call("db", UNCLAIMED).lifted));
    expect(lifted.indexOf(false)).toBe(failures);
  });

  it("does not lift a path that only fails, whatever the others earn", () => {
    const sidecar = partlyFailing();
    const lifted = times(4, () => {
      times(100, () => sidecar.call("db", OK));
      return sidecar.call("db", LIFTED_IN_VAIN, { ":path": "/restore" }).lifted;
    });
    expect(lifted).toEqual([true, false, false, false]);
  });

  it("sends no lift outside the mesh, nor one that its app made up", () => {
    expect(partlyFailing({ external: ["db"] }).begin("db", { [LIFT]: "1" }).lifted).toBe(false);
    expect(adaptive().begin("db", { [LIFT]: "1" }).lifted).toBe(false);
  });

  it("lets its app retry through a blip, but not an outage or an unclaimed error", () => {
    const sidecar = adaptive();
    const isStopped = (outcome: Outcome) => "x-should-retry" in sidecar.call("db", outcome).headers;
    expect([...times(5, () => isStopped(EXHAUSTED)), isStopped(UNCLAIMED)]).toEqual([
      ...times(5, () => false),
      true,
    ]);
    sidecar.proxy.advance(5001);
    expect(isStopped(EXHAUSTED)).toBe(true);
  });
});

describe("a callee", () => {
  const answer = (sidecar: Sidecar, outcome: Outcome, headers: Headers = { [LIFT]: "1" }) =>
    sidecar.serve({ db: outcome }, 503, headers).headers;
  const isFirm = (headers: Record<string, string>) => [headers[ORIGIN]!.endsWith(", firm"), VETO in headers];

  it("keeps the lift from its app, and unclaims without the veto", () => {
    const sidecar = adaptive();
    expect(sidecar.receive({ [LIFT]: "1" }).lifted).toBe(false);
    expect(answer(sidecar, EXHAUSTED)).toEqual({
      ":status": "503",
      [CLAIM]: "false",
      [ORIGIN]: 'owner="db", reason=passed, hops=1, layers=1',
    });
    expect(answer(sidecar, EXHAUSTED, {})).toHaveProperty([VETO]);
    expect(sidecar.metrics.sum("buckstop_vetoes_total")).toBe(1);
  });

  it("vetoes despite a lift without the preset", () => {
    expect(isFirm(answer(new Sidecar(), EXHAUSTED))).toEqual([false, true]);
  });

  it.each<[string, Outcome]>([
    ["a timeout", TIMED_OUT],
    ["429", { ...EXHAUSTED, status: 429 }],
    ["RESOURCE_EXHAUSTED", grpcStatus(8, EXHAUSTED)],
    ["x-envoy-overloaded", { ...EXHAUSTED, headers: { "x-envoy-overloaded": "true" } }],
    ["another system's stop signal", { status: 503, headers: { "x-should-retry": "false" } }],
    [
      "a firm error",
      { status: 503, headers: { [CLAIM]: "false", [ORIGIN]: `${UNCLAIMED.headers![ORIGIN]}, firm` } },
    ],
  ])("is firm after %s", (_, outcome) => expect(isFirm(answer(adaptive(), outcome))).toEqual([true, true]));

  it.each([
    [20, 20, false],
    [20, 35, false],
    [20, 60, true],
    [1, 6, false],
  ])("with successes that went from %i ms to %i ms is firm: %s", (usual, recent, firm) => {
    const sidecar = adaptive({ rest: false, calmBelow: 0 });
    for (const latency of [...times(300, () => usual), ...times(16, () => recent)]) {
      const call = sidecar.begin("db");
      sidecar.proxy.advance(latency);
      call.respond(OK);
    }
    expect(isFirm(answer(sidecar, EXHAUSTED))).toEqual([firm, firm]);
  });

  it("is firm when its own callee vetoes despite a lift, as release 0.1.0 does", () => {
    const sidecar = adaptive();
    expect(isFirm(answer(sidecar, UNCLAIMED))).toEqual([false, false]);
    sidecar.call("db", OK);
    expect(isFirm(answer(sidecar, UNCLAIMED))).toEqual([true, true]);
  });
});

describe("a relay", () => {
  const relay = (config: object = {}) => adaptive(config, { relay: true });

  it("unclaims a failure that its own retry has settled", () => {
    expect(relay().call("db", EXHAUSTED).headers).toMatchObject({
      [CLAIM]: "false",
      [VETO]: "buckstop",
      [ORIGIN]: 'owner="db", reason=passed, hops=1, layers=1',
    });
  });

  it("claims one that nobody retried, and passes on one that was unclaimed", () => {
    expect(relay().call("db", { status: 503 }).headers[CLAIM]).toBe("true");
    expect(relay().call("db", UNCLAIMED).headers).toMatchObject({
      [VETO]: "buckstop",
      [ORIGIN]: 'owner="disk", reason=passed, hops=2, layers=1',
    });
  });

  it("honours its caller's lift", () => {
    expect(relay().call("db", UNCLAIMED, { [LIFT]: "1" }).headers).not.toHaveProperty([VETO]);
  });

  it("leaves responses as they are with `ownership: false`", () => {
    const { headers } = relay({ ownership: false }).call("db", UNCLAIMED);
    expect(headers).toEqual({ ":status": "503", ...UNCLAIMED.headers });
  });
});
