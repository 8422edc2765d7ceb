import { describe, expect, test } from "vitest";
import { VirtualClock } from "../../src/drill/model/clock.ts";
import type { RunOptions } from "../../src/drill/runner.ts";
import type { ScenarioFile } from "../../src/drill/scenario/format.ts";
import type { Handler, Headers, Request } from "../../src/drill/workload/transport.ts";
import { Workload } from "../../src/drill/workload/workload.ts";
import { loads, variantOf } from "./support.ts";

/** Plays a scenario with no sidecars: every request takes 1 ms to reach its app, and is given `added` headers. */
function play(file: ScenarioFile, options: RunOptions & { added?: Headers; answered?: Headers } = {}) {
  const variant = variantOf(file);
  const clock = new VirtualClock();
  const workload = new Workload(variant, clock, options);
  const seen: (Request & { at: number })[] = [];
  const wire: Handler = (request, respond) => {
    seen.push({ ...request, at: clock.now() });
    let cancel = clock.after(1, () => {
      const arriving = { ...request, headers: { ...request.headers, ...options.added } };
      cancel = apps.get(request.service)!(arriving, ({ status, headers }) =>
        respond({ status, headers: { ...headers, ...options.answered } }),
      );
    });
    return () => cancel();
  };
  const apps = new Map([...variant.services.keys()].map((name) => [name, workload.app(name, 0, wire)]));

  let finishes = 0;
  workload.start(wire, () => finishes++);
  while (clock.step());
  expect(finishes).toBe(1);
  return {
    ...workload.result([]),
    seen,
    callsTo: (name: string) => seen.filter(({ service }) => service === name),
  };
}

const one = { requests: 1 };
const failing = (service: string) => [{ service, errors: 1 }];

describe("calls", () => {
  test("steps run in turn, and the calls of a parallel step at once", () => {
    const services = {
      A: { calls: ["B", { parallel: ["C", "C"] }, "B"] },
      B: { latency: "10ms" },
      C: { latency: "5ms" },
    };
    const { seen } = play({ services, load: one });
    expect(seen.map(({ service, at }) => `${service}@${at}`)).toEqual(["A@0", "B@1", "C@12", "C@12", "B@18"]);
  });

  test.each([
    [{}, 0, 0],
    [{ optional: true }, 1, 1],
    [{ detached: true }, 1, 1],
    [{ optional: { until: "3 requests" } }, 0.3, 0.3],
  ])("after a failed call with %j, served is %d and the next call has load %d", (kind, served, load) => {
    const services = { A: { calls: [{ to: "B", ...kind }, "C"] }, B: {}, C: {} };
    const { overall } = play({ services, faults: failing("B"), load: { requests: 10 } });
    expect([overall.served, overall.services.C.load]).toEqual([served, load]);
  });

  test("the run waits for a detached call, and counts what it causes", () => {
    const services = {
      A: { calls: [{ to: "B", detached: true }] },
      B: { latency: "1s", calls: ["C"] },
      C: {},
    };
    expect(play({ services, load: one })).toMatchObject({
      durationMs: 1003,
      overall: { services: { C: { load: 1 } } },
    });
  });

  test("a cycle ends at the endpoint that is already serving", () => {
    const services = { A: { calls: ["B", "C"] }, B: { calls: ["A", "C"] }, C: { calls: ["A", "B"] } };
    expect(loads(play({ services, load: one }).overall)).toEqual({ A: 1, B: 2, C: 2 });
  });

  test("a call with a share is made by that share of requests", () => {
    const { overall } = play({
      services: { A: { calls: [{ to: "B", share: "25%" }] }, B: {} },
      load: { requests: 4000 },
    });
    expect(overall.services.B.load).toBeCloseTo(0.25, 1);
  });

  test.each([
    [undefined, ["baggage", "traceparent"]],
    [["request-id" as const], ["x-request-id"]],
    ["none" as const, []],
  ])("forwards: %j passes on %j", (forwards, names) => {
    const added = { baggage: "k=v", "x-request-id": "7" };
    const { callsTo } = play({ services: { A: { calls: ["B"], forwards }, B: {} }, load: one }, { added });
    expect(Object.keys(callsTo("B")[0].headers).filter((name) => !name.startsWith("drill-"))).toEqual(names);
  });

  test("a call keeps the trace id and gets a new span; requests share a trace only when asked", () => {
    const { callsTo } = play({
      services: { A: { calls: ["B"] }, B: {} },
      load: { requests: 6, requestsPerTrace: 3 },
    });
    const ids = (part: number) =>
      new Set([...callsTo("A"), ...callsTo("B")].map(({ headers }) => headers.traceparent.split("-")[part]));
    expect([ids(1).size, ids(2).size]).toEqual([2, 12]);
  });

  test("a job calls on its timetable for as long as the load lasts", () => {
    const services = { A: { jobs: [{ every: "100ms", calls: ["B"] }] }, B: {} };
    const { callsTo } = play({ services, load: { rate: 4, duration: "300ms" } });
    expect(callsTo("B").map(({ at }) => at)).toEqual([0, 100, 200]);
  });
});

describe("retry loops in the app", () => {
  const scenario = (appRetries: object, more = {}) => ({
    services: { A: { calls: ["B"], appRetries: { attempts: 3, ...appRetries } }, B: more },
    faults: failing("B"),
    load: one,
  });

  test("pause between tries, and number them as an AWS SDK does", () => {
    const { callsTo } = play(scenario({ backoff: "10ms", counter: true }));
    expect(callsTo("B").map(({ at, headers }) => [at, headers["amz-sdk-request"]])).toEqual([
      [1, "attempt=1; max=3"],
      [12, "attempt=2; max=3"],
      [23, "attempt=3; max=3"],
    ]);
  });

  test("number them as gRPC does, for a gRPC dependency", () => {
    const { callsTo } = play(scenario({ counter: true }, { protocol: "grpc" }));
    expect(callsTo("B").map(({ headers }) => headers["grpc-previous-rpc-attempts"])).toEqual([
      undefined,
      "1",
      "2",
    ]);
  });

  const pauses = (appRetries: object, options = {}) => {
    const times = play(scenario({ attempts: 5, ...appRetries }), options)
      .callsTo("B")
      .map(({ at }) => at);
    return times.slice(1).map((at, index) => at - times[index] - 1);
  };

  test("back off exponentially, up to a limit", () => {
    expect(pauses({ backoff: "10ms", multiplier: 2, maxBackoff: "50ms" })).toEqual([10, 20, 40, 50]);
  });

  test("cut each pause at random, by no more than the jitter", () => {
    const found = pauses({ attempts: 100, backoff: "100ms", jitter: "50%" });
    expect(found.filter((ms) => ms < 50 || ms > 100)).toEqual([]);
    expect([Math.min(...found) < 55, Math.max(...found) > 95]).toEqual([true, true]);
  });

  test("wait for Retry-After only if told to", () => {
    const answered = { "retry-after": "2" };
    expect(pauses({ attempts: 2, obeysRetryAfter: true }, { answered })).toEqual([2000]);
    expect(pauses({ attempts: 2 }, { answered })).toEqual([0]);
  });

  test("may change a header on every try", () => {
    const tries = play(scenario({ changingHeader: true })).callsTo("B");
    expect(new Set(tries.map(({ headers }) => headers["x-acme-span"])).size).toBe(3);
  });

  test.each([
    ["keyed", 4],
    ["fixed", 1],
  ] as const)("with %s URLs, all the tries of four requests have %d between them", (urls, count) => {
    const { callsTo } = play({
      defaults: { urls, appRetries: { attempts: 2 } },
      services: { A: { calls: ["B"] }, B: { calls: ["C"] }, C: {} },
      faults: failing("C"),
      load: { requests: 4 },
    });
    expect(callsTo("C")).toHaveLength(16);
    expect(new Set(callsTo("C").map(({ path }) => path)).size).toBe(count);
  });

  test.each([{ "x-should-retry": "false" }, { "grpc-retry-pushback-ms": "-1" }])(
    "obey %j only if told to",
    (answered) => {
      expect(play(scenario({ obeysStopSignals: true }), { answered }).callsTo("B")).toHaveLength(1);
      expect(play(scenario({}), { answered }).callsTo("B")).toHaveLength(3);
    },
  );
});

describe("faults", () => {
  const retried = (fault: object, more = {}) => ({
    services: { A: { calls: ["B"], appRetries: { attempts: 2 }, appTimeout: "1s" }, B: {} },
    faults: [{ service: "B", ...fault }],
    load: { requests: 4000 },
    ...more,
  });

  test.each([
    [{ errors: "50%" }, 0.75],
    [{ hangs: "50%" }, 0.75],
    [{ badKeys: "50%" }, 0.5],
  ])("with %j and one retry, %d is served", (fault, served) => {
    expect(Math.abs(play(retried(fault)).overall.served - served)).toBeLessThan(0.02);
  });

  test("the seed decides what fails, and the order of requests does not", () => {
    const run = (seed: number, clients: number) =>
      play(retried({ errors: "30%" }, { seed, load: { requests: 500, clients } })).overall;
    expect(run(1, 64)).toEqual(run(1, 1));
    expect(run(2, 1)).not.toEqual(run(1, 1));
  });

  test.each([
    { from: "10 requests", until: "30 requests" },
    { from: "1s", until: "3s" },
  ])("a fault and a phase with the window %j cover the same requests", (window) => {
    const faults = [{ service: "A", errors: 1, ...window }];
    const { overall, phases } = play({
      services: { A: {} },
      faults,
      load: { rate: 10, duration: "5s" },
      phases: { outage: window },
    });
    expect(phases.outage).toMatchObject({ sent: 20, succeeded: 0 });
    expect(overall).toMatchObject({ sent: 50, succeeded: 30 });
  });

  test("afterCalls decides whether a failing service makes its calls", () => {
    const services = { A: { calls: ["B"] }, B: {} };
    const load = (afterCalls: boolean) =>
      play({ services, faults: [{ service: "A", errors: 1, afterCalls }] }).overall.services.B.load;
    expect([load(false), load(true)]).toEqual([0, 1]);
  });

  test("a slowdown multiplies the latency, and a delay adds to it", () => {
    const faults = [
      { service: "A", delay: "7ms" },
      { service: "A", slowdown: 5 },
    ];
    expect(play({ services: { A: { latency: "10ms" } }, faults, load: one }).durationMs).toBe(58);
  });
});

describe("workers and load", () => {
  test("a full queue turns requests away, and the rest wait their turn", () => {
    const result = play({
      services: { A: { latency: "100ms", workers: 2, queue: 3 } },
      load: { requests: 8, clients: 8 },
    });
    expect(result).toMatchObject({ durationMs: 301, overall: { succeeded: 5 } });
  });

  test.each([
    [false, 1],
    [true, 0],
  ])("with cancels: %s, work for callers that left makes load %d", (cancels, load) => {
    const services = { A: { latency: "100ms", workers: 1, calls: ["B"], cancels }, B: {} };
    const { overall } = play({ services, load: { requests: 4, timeout: "50ms" } });
    expect([overall.served, overall.services.B.load]).toEqual([0, load]);
  });

  test("open-loop load keeps its rate when nothing answers, and the timeline shows when", () => {
    const faults = [{ service: "A", hangs: 1, from: "100ms" }];
    const { timeline } = play({
      services: { A: {} },
      faults,
      load: { rate: 100, duration: "200ms", timeout: "50ms" },
    });
    expect(timeline).toEqual({
      stepMs: 50,
      sent: [5, 5, 5, 5, 0],
      succeeded: [5, 5, 0, 0, 0],
      received: { A: [5, 5, 5, 5, 0] },
    });
  });

  test("the rate changes on time", () => {
    const rateChanges = [
      { at: "100ms", rate: 100 },
      { at: "200ms", rate: 20 },
    ];
    const { timeline } = play({ services: { A: {} }, load: { rate: 40, rateChanges, duration: "300ms" } });
    expect(timeline.sent).toEqual([2, 2, 5, 5, 1, 1]);
  });

  test.each([{ errors: 1 }, { hangs: 1 }])("end clients retry %j, each under its own name", (fault) => {
    const { overall, seen } = play({
      services: { A: {} },
      faults: [{ service: "A", ...fault, until: "150ms" }],
      load: { requests: 4, users: 2, timeout: "1s", clientRetries: { attempts: 3, backoff: "200ms" } },
    });
    expect([overall.sent, overall.served, overall.services.A.load]).toEqual([4, 1, 2]);
    for (const name of ["cookie", "authorization", "x-forwarded-for"]) {
      expect(new Set(seen.map(({ headers }) => headers[name])).size).toBe(2);
    }
    expect(seen.filter(({ headers }) => headers.traceparent)).toEqual([]);
  });

  // The slowdown leaves a backlog of 10, which shrinks by 2 a second. Clients wait for no more than 3 of them.
  test.each([
    ["a queue that drains", { rate: 8 }, 4000],
    ["a queue that retries keep full", { rate: 8, clientRetries: { attempts: 3 } }, null],
    ["no queue", { rate: 0.5 }, 0],
    ["a load that ends before the fault", { rate: 8, duration: "2s" }, undefined],
  ])("the time to recover from %s", (_, load, recoveryMs) => {
    const result = play({
      services: { A: { latency: "100ms", workers: 1 } },
      faults: [{ service: "A", slowdown: 3, from: "1s", until: "3s" }],
      load: { duration: "20s", timeout: "500ms", ...load },
    });
    expect(result.recoveryMs).toBe(recoveryMs);
  });

  test("targets get their weights, and the warm-up is left out", () => {
    const load = { to: { A: 3, B: 1 }, requests: 120, warmup: "20 requests" };
    const { overall } = play({ services: { A: {}, B: {} }, load });
    expect([overall.sent, loads(overall)]).toEqual([100, { A: 0.75, B: 0.25 }]);
  });

  test("a runaway storm is stopped at the cap", () => {
    const services = Object.fromEntries(
      Array.from({ length: 40 }, (_, hop) => [`s${hop}`, { calls: hop < 39 ? [`s${hop + 1}`] : [] }]),
    );
    const file = { defaults: { appRetries: { attempts: 2 } }, services, faults: failing("s39") };
    const { cappedAt, overall } = play(file, { maxRequests: 5000 });
    expect(cappedAt).toBe(5000);
    expect(Object.values(overall.services).reduce((sum, { received }) => sum + received, 0)).toBe(5000);
  });
});
