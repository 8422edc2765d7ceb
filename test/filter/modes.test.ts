import { describe, expect, it } from "vitest";
import {
  asked,
  CLAIM,
  EXHAUSTED,
  type Headers,
  ORIGIN,
  type Outcome,
  Sidecar,
  TIMED_OUT,
  times,
  traceparent,
  UNCLAIMED,
  UNRETRIED,
  VETO,
} from "./sidecar.ts";

/** What an observer sends where it would have unclaimed. */
const WOULD_UNCLAIM: Outcome = { status: 503, headers: { [ORIGIN]: UNCLAIMED.headers![ORIGIN] } };

describe("observe", () => {
  it("reaches the verdict of enforce, and sends it in the origin alone", () => {
    const sidecar = asked({ mode: "observe" });
    const request = sidecar.receive();
    expect(request.call("db", EXHAUSTED).headers).toEqual({ ":status": "503" });
    expect(request.respond(503).headers).toEqual({
      ":status": "503",
      [ORIGIN]: 'owner="db", reason=passed, hops=1, layers=1',
    });
    expect(request.verdict).toBe("unclaim");
    expect(sidecar.metrics.sumBy("buckstop_verdicts_total", "mode", { reason: "passed" })).toEqual({
      observe: 1,
    });
  });

  it.each([
    ["observe", "passed"],
    ["enforce", "unretried"],
  ])("is heeded only by other observers: %s gives %s", (mode, reason) => {
    expect(asked({ mode }).serve({ db: WOULD_UNCLAIM }).reason).toBe(reason);
  });

  it.each([
    ["ownership", [2, 4]],
    ["adaptive", [undefined, 2]],
  ])("counts the retries that a veto would have saved under %s, once it would be sent", (preset, saved) => {
    const sidecar = new Sidecar({ preset, mode: "observe" });
    const savedSoFar = times(2, () => {
      sidecar.call("db", { ...EXHAUSTED, ...WOULD_UNCLAIM, attempts: 3 });
      return sidecar.removed("observe").veto;
    });
    expect(savedSoFar).toEqual(saved);
  });
});

it("estimates what a veto saved from the longest run of attempts that it has seen", () => {
  const sidecar = asked({ sendStopSignals: false }, { workers: 1 });
  sidecar.call("db", UNCLAIMED);
  expect(sidecar.removed(), "before it has seen Envoy retry").toEqual({});
  sidecar.call("db", { ...EXHAUSTED, attempts: 4 });
  sidecar.call("db", UNCLAIMED);
  expect(sidecar.removed()).toEqual({ veto: 3 });
});

const deniesAfter = (outcome: Outcome) => (sidecar: Sidecar) => sidecar.allowed(20, outcome) < 20;

describe.each<{ mechanism: string; on: object; off: object; acts: (sidecar: Sidecar) => boolean }>([
  { mechanism: "bucket", on: {}, off: { retryBucket: false }, acts: deniesAfter(EXHAUSTED) },
  {
    mechanism: "budget",
    on: { preset: "ownership", retryBudget: { percent: 10 } },
    off: { preset: "ownership" },
    acts: deniesAfter(EXHAUSTED),
  },
  {
    mechanism: "timeout_guard",
    on: { retryBucket: false },
    off: { retryBucket: false, timeoutGuard: false },
    acts: deniesAfter(TIMED_OUT),
  },
  {
    mechanism: "stop_signal",
    on: { preset: "ownership" },
    off: { preset: "ownership", sendStopSignals: false },
    acts: (sidecar) => "x-should-retry" in sidecar.call("db", EXHAUSTED).headers,
  },
  {
    mechanism: "absorb",
    on: {},
    off: { absorb: "never" },
    acts: (sidecar) =>
      times(20, () => sidecar.receive())
        .flatMap((request) => times(3, () => request.call("db", UNRETRIED)))
        .some((call) => call.absorbed),
  },
])("$mechanism", ({ mechanism, on, off, acts }) => {
  const run = (config: object) => {
    const sidecar = asked(config);
    const acted = acts(sidecar);
    return { acted, enforce: sidecar.removed()[mechanism], observe: sidecar.removed("observe")[mechanism] };
  };

  it("acts in enforce, and in observe only counts, to the same number", () => {
    const enforced = run(on);
    expect(enforced).toMatchObject({ acted: true, observe: undefined });
    expect(enforced.enforce).toBeGreaterThan(0);
    expect(run({ ...on, mode: "observe" })).toEqual({ acted: false, observe: enforced.enforce });
  });

  it("neither acts nor counts when switched off", () => expect(run(off)).toEqual({ acted: false }));

  const needsOwnership = mechanism === "stop_signal";
  it(`${needsOwnership ? "stops" : "goes on"} with ownership off`, () => {
    expect(run({ ...on, ownership: false }).acted).toBe(!needsOwnership);
  });
});

describe("enforcePercent", () => {
  const enforced = (percent: number, headers: (index: number) => Headers, seed = 1) => {
    const sidecar = new Sidecar({ enforcePercent: percent }, { seed });
    return times(400, (index) => index).filter(
      (index) => CLAIM in sidecar.serve({}, 503, headers(index)).headers,
    );
  };
  const byTrace = (index: number) => ({ traceparent: traceparent(index + 1) });
  const byRequestId = (index: number) => ({ "x-request-id": `request-${index}` });

  it.each([byTrace, byRequestId])(
    "enforces that share of call trees, the same in every sidecar (%#)",
    (headers) => {
      const chosen = enforced(30, headers);
      expect(chosen.length).toBeGreaterThan(95);
      expect(chosen.length).toBeLessThan(145);
      expect(enforced(30, headers, 2)).toEqual(chosen);
    },
  );

  it("keeps a call tree in when the share is raised", () => {
    expect(enforced(50, byTrace)).toEqual(expect.arrayContaining(enforced(10, byTrace)));
  });

  it("goes by the trace id, whatever the span or the request id", () => {
    const further = (index: number) => ({ ...byRequestId(index), traceparent: traceparent(index + 1, 99) });
    expect(enforced(30, further)).toEqual(enforced(30, byTrace));
  });

  it("observes everything at 0, and below 100 a request with no id", () => {
    expect(enforced(0, byTrace)).toEqual([]);
    expect(enforced(99.9, () => ({}))).toEqual([]);
  });

  it("treats a request and its calls alike, and labels each with its mode", () => {
    const sidecar = asked({ enforcePercent: 50 });
    const modes = times(100, (index) => {
      const request = sidecar.receive(byTrace(index));
      const call = request.call("db", EXHAUSTED);
      expect(VETO in request.respond(UNRETRIED).headers).toBe(CLAIM in call.headers);
      return VETO in request.headers;
    });
    const enforce = modes.filter(Boolean).length;
    expect(sidecar.metrics.sumBy("buckstop_verdicts_total", "mode")).toEqual({
      enforce,
      observe: 100 - enforce,
    });
  });
});
