import { describe, expect, it } from "vitest";
import {
  ASKS,
  CALLER,
  CLAIM,
  CUT_SHORT,
  EXHAUSTED,
  GRPC,
  type Headers,
  LEFT,
  LIFT,
  OK,
  ORIGIN,
  type Outcome,
  RECOVERED,
  RETRIED,
  Sidecar,
  type SidecarOptions,
  TIMED_OUT,
  times,
  traceparent,
  UNCLAIMED,
  UNRETRIED,
} from "./sidecar.ts";

function resting(config: object = {}, options: SidecarOptions = {}) {
  const sidecar = new Sidecar(config, { workers: 1, ...options });
  sidecar.fallAsleep();
  return sidecar;
}

function isAtRest(sidecar: Sidecar) {
  const count = () => sidecar.metrics.sum("buckstop_requests_at_rest_total");
  const before = count();
  sidecar.receive().respond(OK);
  return count() > before;
}

const wakes = (sidecar: Sidecar) => sidecar.metrics.sumBy("buckstop_wakes_total", "kind");

/** At 100 requests a second. */
function traffic(
  sidecar: Sidecar,
  count: number,
  outcome: (index: number) => Outcome,
  headers: Headers = {},
) {
  return times(count, (index) => {
    sidecar.proxy.advance(10);
    const request = sidecar.receive({ traceparent: traceparent(index + 1) });
    const call = request.call("db", outcome(index), headers);
    request.respond(outcome(index).status === 200 ? OK : 503);
    return call;
  });
}

describe("a sidecar rests", () => {
  it.each([
    [{}, true],
    [{ mode: "observe" }, true],
    [{ rest: false }, false],
    [{ preset: "ownership" }, false],
  ])("with %j: %s", (config, rests) => expect(isAtRest(resting(config))).toBe(rests));

  it("not in its first 10 s, and not while it is quiet", () => {
    const sidecar = new Sidecar({}, { workers: 1 });
    sidecar.fallAsleep(9);
    expect(isAtRest(sidecar)).toBe(false);
    times(600, () => (sidecar.proxy.advance(100), sidecar.serve({ db: OK }, OK)));
    expect(sidecar.metrics.sum("buckstop_requests_at_rest_total")).toBeLessThanOrEqual(40);
    expect(isAtRest(sidecar)).toBe(false);
  });

  it("through one failure in 1,000, and through clients that go away", () => {
    const sidecar = resting();
    traffic(sidecar, 20_000, (index) => (index % 1000 === 999 ? UNRETRIED : OK));
    times(100, () => sidecar.serve({ db: LEFT }, LEFT));
    expect([wakes(sidecar), isAtRest(sidecar)]).toEqual([{}, true]);
  });

  it("again 10 s after trouble, and later each time that trouble returns at once", () => {
    const sidecar = resting();
    const watches = times(3, () => {
      sidecar.call("db", UNCLAIMED);
      let seconds = 0;
      for (; !isAtRest(sidecar); seconds++) sidecar.fallAsleep(1);
      return seconds;
    });
    expect(watches).toEqual([10, 20, 40]);
  });
});

describe("a sidecar wakes", () => {
  it.each([
    ["unclaimed", 1, UNCLAIMED],
    ["timeout", 1, TIMED_OUT],
    ["trouble", 6, UNRETRIED],
  ])("for the cause %s, after %i calls", (cause, count, outcome) => {
    const sidecar = resting();
    times(count - 1, () => sidecar.call("db", outcome));
    expect(isAtRest(sidecar)).toBe(true);
    sidecar.call("db", outcome);
    expect([wakes(sidecar), isAtRest(sidecar)]).toEqual([{ [cause]: 1 }, false]);
  });

  it("when its own requests fail", () => {
    const sidecar = resting();
    times(6, () => sidecar.serve({}, 500));
    expect(wakes(sidecar)).toEqual({ trouble: 1 });
  });

  it("on every worker within 25 ms", () => {
    const sidecar = resting({}, { workers: 3 });
    expect(times(3, () => isAtRest(sidecar))).toEqual([true, true, true]);
    sidecar.call("db", UNCLAIMED);
    sidecar.proxy.advance(26);
    expect(times(3, () => isAtRest(sidecar))).toEqual([false, false, false]);
  });

  it("to hold a budget against retries that all succeed", () => {
    const sidecar = resting({ retryBudget: { percent: 10 } });
    const retries = traffic(sidecar, 10_000, () => RECOVERED).filter((call) => !call.denied).length;
    expect(retries).toBeLessThan(1000 + 200);
    expect(wakes(sidecar)).toEqual({ budget: 1 });
  });

  it("as soon as a hang needs it to", () => {
    const denied = (sidecar: Sidecar) =>
      traffic(sidecar, 30, () => TIMED_OUT).findIndex((call) => call.denied);
    expect(denied(resting())).toBe(denied(resting({ rest: false })));
  });
});

describe("at rest", () => {
  it("a request that fails after a call claims, and names the call's owner", () => {
    const { headers } = resting().serve({ db: EXHAUSTED });
    expect([headers[CLAIM], headers[ORIGIN]]).toEqual([
      "true",
      'owner="db", reason=resting, hops=1, layers=1',
    ]);
  });

  it.each(["traceparent", "x-request-id"])(
    "a settled failure still finds its request by %s, and no other",
    (name) => {
      const sidecar = resting();
      const ids = (id: number) => ({ traceparent: traceparent(id), "x-request-id": `r${id}` }) as Headers;
      const [bystander, request] = [sidecar.receive(ids(1)), sidecar.receive(ids(2))];
      sidecar.call("db", UNCLAIMED, { [name]: ids(2)[name] });
      expect([bystander.respond(503).reason, request.respond(503).reason]).toEqual(["resting", "passed"]);
    },
  );

  it("a request that fails when no call has is the service's own", () => {
    const sidecar = resting();
    sidecar.call("db", EXHAUSTED);
    sidecar.proxy.advance(1);
    expect(sidecar.serve({ db: OK }).reason).toBe("own");
  });

  it("a failure has its endpoint and its host, however many streams began after it", () => {
    const sidecar = resting();
    const open = times(600, (id) => ({
      request: sidecar.receive({ ":path": id % 2 ? "/odd" : "/even/with/a/longer/path" }),
      call: sidecar.begin("PassthroughCluster", { ":authority": id % 2 ? "odd.example" : "even.example" }),
    }));
    for (const { request, call } of [open[0]!, open[1]!, open[599]!]) {
      call.respond(UNRETRIED);
      request.respond(503);
    }
    const sumBy = (name: string, label: string, labels = {}) => sidecar.metrics.sumBy(name, label, labels);
    expect(sumBy("buckstop_verdicts_total", "endpoint")).toEqual({
      "GET /odd": 2,
      "GET /even/{more}": 1,
    });
    expect(sumBy("buckstop_calls_total", "dependency", { outcome: "failure" })).toEqual({
      "odd.example": 2,
      "even.example": 1,
    });
  });

  it("an exempt request gets no verdict", () => {
    const sidecar = resting({ exempt: [{ path: "/healthz" }] });
    expect(sidecar.serve({}, 503, { ":path": "/healthz" }).headers).toEqual({ ":status": "503" });
  });

  it("an exempt request's calls keep their retries, also those that wake the sidecar", () => {
    const sidecar = resting({ exempt: [{ path: "/report" }] });
    const calls = times(200, (index) => {
      sidecar.proxy.advance(10);
      const request = sidecar.receive({ ":path": "/report", traceparent: traceparent(5000 + index) });
      if (index === 100) sidecar.call("cache", UNCLAIMED);
      const call = request.call("db", EXHAUSTED);
      request.respond(503);
      return call;
    });
    expect(calls.filter((call) => call.denied)).toEqual([]);
    expect(sidecar.metrics.sumBy("buckstop_calls_total", "dependency", { outcome: "failure" })).toEqual({
      cache: 1,
    });
  });

  it.each([
    ["no length", {}, 0],
    ["a long body", { "content-length": "10000" }, 0],
    ["a short body, which only a sample is asked about", { "content-length": "9999" }, 127],
  ])("answers that announce %s and are cut short count, and wake it", (_, headers, mostMissed) => {
    const sidecar = resting();
    traffic(sidecar, 400, () => ({ ...CUT_SHORT, headers }));
    expect(sidecar.metrics.sum("buckstop_calls_total", { outcome: "failure" })).toBeGreaterThanOrEqual(
      400 - mostMissed,
    );
    expect(wakes(sidecar)).toEqual({ trouble: 1 });
  });

  it("requests and failures are counted exactly, and successes and links closely", () => {
    const [asleep, awake] = [resting(), resting({ rest: false })].map((sidecar) => {
      const grpcFailure = { status: 200, headers: GRPC, trailers: { "grpc-status": "14" } };
      const rare = [UNRETRIED, grpcFailure, { ...CUT_SHORT, headers: GRPC }];
      traffic(sidecar, 6400, (index) => (index % 500 === 0 ? rare[index % 3]! : OK));
      return {
        requests: sidecar.metrics.sum("buckstop_requests_total"),
        calls: sidecar.metrics.sumBy("buckstop_calls_total", "outcome"),
        links: sidecar.metrics.sumBy("buckstop_links_total", "kind"),
        wakes: wakes(sidecar),
      };
    });
    expect(asleep).toMatchObject({ requests: awake!.requests, calls: { failure: 13 }, wakes: {} });
    expect(asleep!.calls.success! / awake!.calls.success!).toBeCloseTo(1, 1);
    expect(asleep!.links.trace! / awake!.links.trace!).toBeCloseTo(1, 1);
  });

  it("the calls of an app that forwards nothing count as unlinked", () => {
    const sidecar = new Sidecar({}, { workers: 1 });
    traffic(sidecar, 3000, () => OK, { baggage: undefined, traceparent: traceparent(99_999) });
    expect(isAtRest(sidecar)).toBe(true);
    expect(Object.keys(sidecar.metrics.sumBy("buckstop_links_total", "kind"))).toEqual(["none"]);
  });

  it("no mark reaches the app", () => {
    const sidecar = resting();
    for (const mark of [LIFT, CALLER])
      expect(sidecar.receive({ [mark]: "1" }).forwarded).not.toHaveProperty([mark]);
    expect(sidecar.call("db", { ...UNCLAIMED, status: 200 }).headers).toEqual({ ":status": "200" });
  });

  it("the token of a request that began awake still links its calls, and goes no further", () => {
    const sidecar = new Sidecar({ sendToken: true, calmBelow: 0 }, { workers: 1 });
    const request = sidecar.receive({ baggage: "a=1" });
    sidecar.fallAsleep();
    expect(request.call("db", EXHAUSTED).forwarded.baggage).toBe("a=1");
    expect(request.respond(503).reason).toBe("passed");
  });

  it("a gateway drops outsiders' marks, and counts root errors by endpoint", () => {
    const gateway = new Sidecar({}, { workers: 1, gateway: true });
    times(300, () => (gateway.proxy.advance(40), gateway.call("db", OK)));
    expect(gateway.metrics.sum("buckstop_requests_at_rest_total")).toBeGreaterThan(0);
    const { lines } = gateway.call("db", OK, { [LIFT]: "1", [RETRIED]: "1", ...ASKS });
    expect(lines.filter(([name]) => !name.startsWith(":"))).toEqual([]);
    expect(gateway.call("db", UNCLAIMED, { ":path": "/cart" }).headers).toEqual({ ":status": "503" });
    expect(gateway.metrics.sumBy("buckstop_root_errors_total", "endpoint")).toEqual({ "GET /cart": 1 });
  });
});
