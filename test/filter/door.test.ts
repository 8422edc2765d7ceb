// A service's own sidecar limits the retries that reach it.

import { describe, expect, it } from "vitest";
import {
  ABSORBED,
  ASKS,
  CLAIM,
  EXHAUSTED,
  GRPC,
  type Headers,
  OK,
  ORIGIN,
  POST,
  RETRIED,
  Sidecar,
  times,
  traced,
  traceparent,
  UNCLAIMED,
  UNRETRIED,
  withToken,
} from "./sidecar.ts";

const LATER_ATTEMPT = { "x-envoy-attempt-count": "2" };

/** Each of 100 requests fails and comes again. Returns how many of those retries reached the app. */
function admitted(sidecar: Sidecar, first: Headers, again: Headers) {
  const retries = times(100, (index) => {
    const ids = { traceparent: traceparent(index + 1), ":path": `/?id=${index}` };
    expect(sidecar.receive({ ...ids, ...first }).respond(503).absorbed).toBe(false);
    return sidecar.receive({ ...ids, ...again }).respond(503);
  });
  return retries.filter((request) => !request.absorbed).length;
}

describe("a failing service", () => {
  it.each<[string, Headers, Headers]>([
    ["Envoy's later attempts", POST, { ...POST, ...LATER_ATTEMPT }],
    ["repeats that a caller's filter has marked", ASKS, { ...ASKS, [RETRIED]: "1" }],
    ["gRPC retries with a counter", GRPC, { ...GRPC, "grpc-previous-rpc-attempts": "1" }],
    ["the unmarked repeats of a caller without the filter", {}, {}],
    ["the same with no ids", { traceparent: undefined }, { traceparent: undefined }],
  ])("gets about 10 and one in ten of %s", (_, first, again) => {
    const count = admitted(new Sidecar(), first, again);
    expect(count).toBeGreaterThanOrEqual(19);
    expect(count).toBeLessThanOrEqual(24);
  });

  it.each<[string, object, Headers]>([
    ["that a caller's filter has found to be none", {}, ASKS],
    ["on an exempt path", { exempt: [{ path: "/" }] }, LATER_ATTEMPT],
    ["with `absorb: never`", { absorb: "never" }, LATER_ATTEMPT],
    ["with `retryBucket: false`", { retryBucket: false }, LATER_ATTEMPT],
    ["under `ownership`", { preset: "ownership" }, LATER_ATTEMPT],
    ["in `observe`", { mode: "observe" }, LATER_ATTEMPT],
  ])("gets every retry %s", (_, config, again) => expect(admitted(new Sidecar(config), {}, again)).toBe(100));

  it("counts what it refuses, and in `observe` what it would", () => {
    const counts = (mode: string) => {
      const sidecar = new Sidecar({ mode });
      const { metrics } = sidecar;
      admitted(sidecar, {}, LATER_ATTEMPT);
      return [
        metrics.sum("buckstop_requests_total"),
        metrics.sum("buckstop_refused_requests_total", { mode }),
        metrics.sum("buckstop_verdicts_total"),
      ];
    };
    expect([counts("enforce"), counts("observe")]).toEqual([
      [200, 80, 120],
      [200, 80, 200],
    ]);
  });

  it("repeats the status and the verdict of its last failure, and says so in the access log", () => {
    const sidecar = traced();
    const failed = times(30, () => sidecar.serve({ db: UNCLAIMED }, 502, LATER_ATTEMPT))[0]!;
    expect(sidecar.serve({ db: UNCLAIMED }, 502, LATER_ATTEMPT).absorbed, "while it may be a restart").toBe(
      false,
    );
    sidecar.proxy.advance(5001);
    const refused = sidecar.receive(LATER_ATTEMPT);
    expect(refused.headers).toEqual({
      ":status": "502",
      [ABSORBED]: "true",
      [CLAIM]: "false",
      [ORIGIN]: failed.origin,
    });
    expect([refused.verdict, refused.reason]).toEqual(["unclaim", "absorbed"]);
  });

  it("gets all its retries again from its first success", () => {
    const sidecar = new Sidecar();
    admitted(sidecar, {}, LATER_ATTEMPT);
    sidecar.serve({}, OK);
    const retries = times(100, (index) => sidecar.serve({}, index % 2 ? OK : 503, LATER_ATTEMPT));
    expect(retries.filter((request) => request.absorbed)).toEqual([]);
  });
});

it.each([
  ["vetoed", EXHAUSTED, true],
  ["claimed", UNRETRIED, false],
])("under `ownership`, the attempt after one that was %s is refused: $2", (_, outcome, isRefused) => {
  const sidecar = withToken();
  const attempt = (count: number, id = "a") => ({
    "x-request-id": id,
    "x-envoy-attempt-count": String(count),
  });
  sidecar.serve({ db: outcome }, 503, attempt(1));
  expect([sidecar.receive(attempt(2)).absorbed, sidecar.receive(attempt(2, "b")).absorbed]).toEqual([
    isRefused,
    false,
  ]);
});
