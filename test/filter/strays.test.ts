import { describe, expect, it } from "vitest";
import { LEFT, LIFT, OK, ORIGIN, type Outcome, RECOVERED, Sidecar, TIMED_OUT, times } from "./sidecar.ts";

const TIMEOUT_MS = 300;
const UNDER_RETRY = { "buckstop-retried": "1" };

function caller(preset = "adaptive") {
  const sidecar = new Sidecar({ preset, rest: false, calmBelow: 0 }, { workers: 1 });
  const call = (outcome: Outcome, ms: number, { hasCallerLeft = false, headers = {} } = {}) => {
    const request = sidecar.receive({ [LIFT]: "1" });
    const made = request.begin("db", headers);
    sidecar.proxy.advance(made.denied && outcome === TIMED_OUT ? TIMEOUT_MS : ms);
    if (hasCallerLeft) request.respond(LEFT);
    made.route(outcome);
    if (!hasCallerLeft) request.respond(outcome.status!);
    return { isDenied: made.denied, isFirm: request.headers[ORIGIN]?.endsWith(", firm") };
  };
  return { call, timeOut: (headers = {}) => call(TIMED_OUT, 2 * TIMEOUT_MS, { headers }) };
}

describe("a timeout", () => {
  it.each([
    [10, false],
    [TIMEOUT_MS / 3, false],
    [TIMEOUT_MS / 3 + 10, true],
  ])("among answers that take %i ms is firm: %s", (latency, isFirm) => {
    const { call, timeOut } = caller();
    timeOut();
    times(16, () => call(OK, latency));
    expect(timeOut().isFirm).toBe(isFirm);
  });

  it("is firm once none of the last 16 calls was answered", () => {
    const { call, timeOut } = caller();
    call(OK, 10);
    expect(times(20, () => timeOut().isFirm).indexOf(true)).toBe(15);
  });
});

describe("the guard", () => {
  interface Cure {
    preset?: string;
    answerMs?: number;
    cureMs?: number;
    hasCallerLeft?: boolean;
  }

  function afterCure({ preset, answerMs = 10, cureMs = TIMEOUT_MS + 10, hasCallerLeft }: Cure) {
    const { call, timeOut } = caller(preset);
    timeOut();
    call(OK, answerMs);
    call(RECOVERED, cureMs, { hasCallerLeft });
    return timeOut;
  }

  it("spares even work under a retry once a retry has cured a timeout, until the answers stop", () => {
    const timeOut = afterCure({});
    expect(times(20, () => timeOut(UNDER_RETRY).isDenied).indexOf(true)).toBe(15);
  });

  it.each<[string, Cure]>([
    ["the answers are slow", { answerMs: TIMEOUT_MS - 50 }],
    ["the cure was of a fast error", { cureMs: 30, answerMs: 10 }],
    ["the caller had left before the cure", { hasCallerLeft: true }],
    ["the preset is ownership", { preset: "ownership" }],
  ])("does not, if %s", (_, cure) => {
    const timeOut = afterCure(cure);
    timeOut();
    expect(timeOut(UNDER_RETRY).isDenied).toBe(true);
  });
});
