import { expect, test } from "vitest";
import { caveats } from "../../src/drill/report/summary.ts";
import { total } from "../../src/metrics/exposition.ts";
import { loads, meshOf } from "./support.ts";

test.each(["http", "grpc"] as const)(
  "%s connections reach both workers of every listener",
  async (protocol) => {
    const mesh = await meshOf({
      defaults: { protocol },
      services: { A: { calls: ["B"] }, B: {} },
      load: { requests: 40 },
    });
    const { overall, metrics } = await mesh.run();

    expect(overall.served).toBe(1);
    expect(total(metrics, "buckstop_requests_total")).toBe(80);
    const connections = await Promise.all(
      mesh.envoys.map((envoy) => envoy.stats(String.raw`^listener\..*\.worker_\d\.downstream_cx_total$`)),
    );
    const counts = connections.flatMap(Object.values);
    // Three listeners with two workers each.
    expect(counts).toHaveLength(6);
    expect(counts).not.toContain(0);
  },
);

test("each call has its own retry policy and timeouts, even to one dependency", async () => {
  const calls = [
    { to: "B/fails", retries: 3 },
    { to: "B/fails", retries: 3, retryOn: ["connect-failure" as const] },
    { to: "B/hangs", retries: 1, perTryTimeout: "50ms" },
    { to: "B/hangs", perTryTimeout: "50ms" },
    { to: "B/hangs", retries: 5, timeout: "50ms" },
    { to: "B/hangs", appTimeout: "200ms" },
  ];
  const mesh = await meshOf({
    filter: false,
    defaults: { backoff: "1ms" },
    services: {
      A: { calls: calls.map((call) => ({ ...call, optional: true })) },
      B: { endpoints: { fails: {}, hangs: {} } },
    },
    faults: [
      { service: "B/fails", errors: 1, status: 500 },
      { service: "B/hangs", hangs: 1 },
    ],
    load: { requests: 1 },
  });
  await mesh.run();

  const outbound = (await mesh.accessLog("A")).filter((entry) => entry.role === "outbound");
  const outcomes = outbound.map(({ status, attempts, flags }) => `${status} ${attempts} ${flags}`);
  expect(outcomes.sort()).toEqual(["0 1 DC", "500 1 -", "500 4 URX", "504 1 UT", "504 1 UT", "504 2 URX,UT"]);
});

test("a circuit breaker refuses what is over its limit, and outlier detection ejects a failing replica", async () => {
  const mesh = await meshOf({
    filter: false,
    services: {
      A: {
        endpoints: {
          limited: { calls: [{ to: "slow", circuitBreaker: { maxRetries: 0 }, retries: 1 }] },
          watched: { calls: [{ to: "pair", outlierDetection: { consecutiveErrors: 3, maxEjected: "50%" } }] },
        },
      },
      slow: {},
      pair: { replicas: 2 },
    },
    faults: [
      { service: "slow", errors: 1 },
      { service: "pair", replica: 2, errors: 1 },
    ],
    load: { to: ["A/limited", "A/watched"], requests: 80, clients: 1 },
    phases: { late: { from: "40 requests" } },
  });
  const { phases } = await mesh.run();

  expect(loads(phases.late)).toEqual({ A: 1, slow: 0.5, pair: 0.5 });
  expect(phases.late.served).toBe(0.5);
  expect(
    await mesh.envoy("A").stats("slow.upstream_rq_retry_overflow|pair.outlier_detection.ejections_active"),
  ).toEqual({
    "cluster.slow.upstream_rq_retry_overflow": 40,
    "cluster.pair.outlier_detection.ejections_active": 1,
  });
});

test("admission control keeps calls from a failing service, and adaptive concurrency those over its limit", async () => {
  const calls = [
    { to: "guarded", admissionControl: { maxRejected: "100%" }, optional: true },
    { to: "open", optional: true },
  ];
  const mesh = await meshOf({
    filter: false,
    services: {
      A: { calls },
      guarded: {},
      open: {},
      limited: { adaptiveConcurrency: { minLimit: 2 } },
    },
    faults: [
      { service: "guarded", errors: 1 },
      { service: "open", errors: 1 },
      { service: "limited", hangs: 1 },
    ],
    load: { to: ["A", "limited"], requests: 120, clients: 8, timeout: "2s" },
  });
  const { services } = (await mesh.run()).overall;

  expect(services.open.received).toBe(60);
  expect(services.guarded.received).toBeLessThan(30);
  expect(services.limited.received).toBeLessThan(30);
});

test("Envoy's budget_interval lets through far more retries than its percentage, when they fail fast", async () => {
  const envoyBudget = { percent: 10, minConcurrency: 0 };
  const calls = [
    { to: "inFlight", envoyBudget, optional: true },
    { to: "overTime", envoyBudget: { ...envoyBudget, interval: "1m" }, optional: true },
  ];
  const mesh = await meshOf({
    filter: false,
    defaults: { retries: 1, backoff: "1ms" },
    services: { A: { calls }, inFlight: {}, overTime: {} },
    faults: calls.map(({ to }) => ({ service: to, errors: 1 })),
    load: { requests: 80, clients: 1, warmup: "40 requests" },
  });
  expect(loads((await mesh.run()).overall)).toEqual({ A: 1, inFlight: 1, overTime: 2 });
});

test.each([
  ["an app that is down", { service: "B", down: true as const }, "B"],
  ["a link that is cut", { service: "A", cannotReach: "B" }, "A"],
])("%s refuses connections within its window only", async (_, fault, refused) => {
  const window = { from: "10 requests", until: "20 requests" };
  const mesh = await meshOf({
    filter: false,
    services: { A: { calls: ["B"] }, B: {} },
    faults: [{ ...fault, ...window }],
    load: { requests: 30, clients: 1 },
    phases: { before: { until: window.from }, during: window, after: { from: window.until } },
  });
  const { phases } = await mesh.run();

  expect([phases.before.served, phases.during.served, phases.after.served]).toEqual([1, 0, 1]);
  expect(phases.during.services.B.received).toBe(0);
  // The first may still find the old connection as it closes.
  const failures = (await mesh.accessLog(refused)).filter((entry) => entry.flags === "UF");
  expect(failures.length).toBeGreaterThanOrEqual(9);
});

test("a bad filter config stops the drill instead of measuring an inert filter", async () => {
  await expect(meshOf({ services: { A: {} }, filter: { mdoe: "enforce" } })).rejects.toThrow(
    /The filter of A has a bad config: mdoe/,
  );
});

test("a mesh of more Envoys than the limit is refused before any starts", async () => {
  const services = { A: { replicas: 60 }, B: { replicas: 60 } };
  await expect(meshOf({ services })).rejects.toThrow(
    "needs 120 Envoys, and the limit is 100. Use --runner model.",
  );
});

test("an Envoy that dies is reported, not measured", async () => {
  const mesh = await meshOf({
    filter: false,
    services: { A: { calls: ["B"] }, B: {} },
    load: { requests: 20 },
  });
  await expect(mesh.run({}, { onProgress: () => void mesh.envoy("B").stop() })).rejects.toThrow(
    /Envoy has stopped|connection refused|other side closed|ECONNRESET/,
  );
});

test("a drill that could not keep time says so", async () => {
  const mesh = await meshOf({ filter: false, services: { A: {} }, load: { rate: 20, requests: 3 } });
  const stall = () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 300);
  const result = await mesh.run({}, { onProgress: (share) => share < 0.5 && setImmediate(stall) });

  expect(caveats({ variants: [result] } as any)).toEqual([expect.stringContaining('too busy for "only"')]);
  expect(caveats({ variants: [{ ...result, lagMs: 5 }] } as any)).toEqual([]);
});
