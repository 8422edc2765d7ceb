import { describe, expect, it } from "vitest";
import {
  CUT_SHORT,
  EXHAUSTED,
  LEFT,
  OK,
  RETRIED,
  Sidecar,
  times,
  traceparent,
  withToken,
} from "./sidecar.ts";

const TRACED = { traceparent: traceparent(1) };
const NO_TOKEN = { baggage: undefined };

function storedBytes({ proxy: { sharedData } }: Sidecar): number {
  const pages = sharedData.keys().filter((key) => key.startsWith("buckstop1L"));
  expect(pages).not.toEqual([]);
  return pages.reduce((sum, key) => sum + sharedData.get(key)!.length, 0);
}

describe("the ledger", () => {
  it("holds 20,000 open requests, gives each its own verdict, and is empty afterwards", () => {
    const sidecar = withToken();
    const requests = times(20_000, (index) =>
      sidecar.receive({ traceparent: traceparent(index + 1), "x-request-id": `request-${index}` }),
    );
    expect(sidecar.metrics.sum("buckstop_ledger_open")).toBe(20_000);
    requests.forEach(
      (request, index) => index % 2 && request.call("db", EXHAUSTED, index % 4 === 1 ? NO_TOKEN : {}),
    );

    const wrong = requests.filter(
      (request, index) => request.respond(503).reason !== (index % 2 ? "passed" : "own"),
    );
    expect(wrong.length).toBe(0);
    expect(sidecar.metrics.sum("buckstop_ledger_full_total")).toBe(0);
    expect(sidecar.metrics.sum("buckstop_ledger_open")).toBe(0);
    expect(storedBytes(sidecar)).toBe(0);
  });

  it.each([OK, CUT_SHORT, LEFT])("closes a request however it ends (%#)", (outcome) => {
    const sidecar = withToken();
    sidecar.serve({ db: EXHAUSTED }, outcome, TRACED);
    expect(sidecar.metrics.sum("buckstop_ledger_open")).toBe(0);
    expect(sidecar.serve({}, 503, TRACED).reason).toBe("own");
  });

  it("claims, and counts it, when one trace id has more requests than there is room for", () => {
    const sidecar = withToken();
    const requests = times(200, () => sidecar.receive(TRACED));
    expect(sidecar.metrics.sum("buckstop_ledger_full_total")).toBeGreaterThan(0);
    sidecar.call("db", EXHAUSTED, TRACED);
    expect(requests.at(-1)!.respond(503).reason).toBe("own");
  });

  it("remembers only the latest 16 closed requests of a bucket, so that a storm does not fill it", () => {
    const sidecar = withToken();
    const storedAfter = (count: number) => {
      times(count, () => sidecar.serve({}, OK, { ...TRACED, [RETRIED]: "1" }));
      return storedBytes(sidecar);
    };
    const [with15, with16, with100] = [15, 1, 84].map(storedAfter);
    expect(with16).toBeGreaterThan(with15!);
    expect(with100).toBe(with16);
    const latest = sidecar.serve({}, OK, { ...TRACED, [RETRIED]: "1" });
    expect(latest.begin("db", NO_TOKEN).forwarded).toHaveProperty([RETRIED]);
  });

  it("keeps the call that decides among hundreds that fail", () => {
    const request = withToken({ pins: [{ dependency: "ads*", class: "fail-open" }] }).receive();
    times(200, (index) => request.call("ads", EXHAUSTED, { ":path": `/${index}` }));
    request.call("db", EXHAUSTED);
    expect(request.respond(503).reason).toBe("passed");
  });

  it("counts calls by their link before anything has failed", () => {
    const sidecar = withToken();
    const request = sidecar.receive(TRACED);
    request.call("db", OK);
    request.call("db", OK, NO_TOKEN);
    sidecar.call("db", OK);
    expect(sidecar.metrics.sumBy("buckstop_links_total", "kind")).toEqual({ token: 1, trace: 1, none: 1 });
  });
});

describe("requests that share a trace id", () => {
  it.each([10, 200])("are told apart by their tokens, %i at once", (count) => {
    const sidecar = withToken();
    const requests = times(count, () => sidecar.receive(TRACED));
    const unlucky = [requests[3]!, requests.at(-1)!];
    for (const request of unlucky) request.call("db", EXHAUSTED);
    for (const request of requests) {
      expect(request.respond(503).reason).toBe(unlucky.includes(request) ? "passed" : "own");
    }
  });

  it("are, without a token, each explained by one failed call that began while they were open", () => {
    const sidecar = new Sidecar();
    const early = times(3, () => sidecar.receive(TRACED));
    const calls = times(2, () => sidecar.begin("db", TRACED));
    sidecar.proxy.advance(1);
    const late = sidecar.receive(TRACED);
    for (const call of calls) call.respond(EXHAUSTED);
    const reasons = [late, ...early].map((request) => request.respond(503).reason);
    expect(reasons).toEqual(["own", "passed", "passed", "own"]);
  });

  it("leave a failed call to a sibling when they succeed, and to nobody once all have ended", () => {
    const sidecar = new Sidecar();
    const [good, bad] = times(2, () => sidecar.receive(TRACED));
    times(2, () => sidecar.call("db", EXHAUSTED, TRACED));
    good!.respond(200);
    expect([bad!.respond(503).reason, sidecar.serve({}, 503, TRACED).reason]).toEqual(["passed", "own"]);
  });

  it.each([
    ["token", {}],
    ["trace", NO_TOKEN],
  ])("do not inherit a call that outlives its request, linked by %s", (_, headers) => {
    const sidecar = withToken();
    const first = sidecar.receive(TRACED);
    const call = first.begin("db", headers);
    first.respond(200);
    sidecar.proxy.advance(1);
    const second = sidecar.receive(TRACED);
    call.respond(EXHAUSTED);
    expect(second.respond(503).reason).toBe("own");
  });

  it("are not blamed for a call whose token names a closed request", () => {
    const sidecar = withToken();
    const closed = sidecar.receive(TRACED).respond(200);
    const open = sidecar.receive(TRACED);
    expect(closed.call("db", EXHAUSTED).headers[":status"]).toBe("503");
    expect(open.respond(503).reason).toBe("own");
  });

  it("stay apart in a cycle", () => {
    const sidecar = withToken();
    const outer = sidecar.receive(TRACED);
    const call = outer.begin("b");
    expect(sidecar.serve({ db: EXHAUSTED }, 503, call.forwarded).reason).toBe("passed");
    call.respond(OK);
    expect(outer.respond(503).reason).toBe("own");
  });
});
