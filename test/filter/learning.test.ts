import { describe, expect, it } from "vitest";
import {
  CALLER,
  EXHAUSTED,
  type Headers,
  LEFT,
  OK,
  RECOVERED,
  RETRIED,
  SETUPS,
  type Sidecar,
  TIMED_OUT,
  times,
  traceparent,
  UNCLAIMED,
} from "./sidecar.ts";

function counts({ metrics }: Sidecar, dependency: string) {
  return ["samples", "failures"].map((name) => metrics.sum(`buckstop_edge_${name}_total`, { dependency }));
}

describe.each(SETUPS)("$setup, an edge", ({ create }) => {
  it("counts its samples and failures over all workers, and moves its score by a sixteenth", () => {
    const sidecar = create();
    for (const status of [503, 200, 200, 503]) sidecar.serve({ db: EXHAUSTED }, status);
    expect(counts(sidecar, "db")).toEqual([4, 2]);
    const score = sidecar.metrics.sum("buckstop_edge_score_permille", {
      endpoint: "GET /",
      dependency: "db",
    });
    expect(score).toBe(Math.floor(1000 * ((15 / 16) ** 3 + 1 / 16)));
  });

  // (15/16)^n falls below 0.5 at 11, and below 0.8 at 4.
  it.each([
    [undefined, 10, "passed"],
    [undefined, 11, "coincidence"],
    [0.8, 3, "passed"],
    [0.8, 4, "coincidence"],
    [0, 300, "passed"],
    [1, 0, "passed"],
  ])("with blameAbove %s, after %i requests that did without it, gives %s", (blameAbove, count, reason) => {
    const sidecar = create({ blameAbove });
    times(count, () => sidecar.serve({ ads: EXHAUSTED }, 200));
    expect(sidecar.serve({ ads: EXHAUSTED }).reason).toBe(reason);
  });

  it("belongs to one endpoint", () => {
    const sidecar = create();
    sidecar.learnOptional("ads", { ":path": "/home/1" });
    const reasonAt = (path: string) => sidecar.serve({ ads: EXHAUSTED }, 503, { ":path": path }).reason;
    expect([reasonAt("/home/2"), reasonAt("/campaigns")]).toEqual(["coincidence", "passed"]);
  });

  it("belongs to one endpoint among those that share a label, which each start from what all have learned", () => {
    const sidecar = create();
    const reasonAt = (path: string) => sidecar.serve({ ads: EXHAUSTED }, 503, { ":path": path }).reason;
    reasonAt("/shop/checkout");
    sidecar.learnOptional("ads", { ":path": "/shop/home" });
    expect(["/shop/home", "/shop/checkout", "/shop/new"].map(reasonAt)).toEqual([
      "coincidence",
      "passed",
      "coincidence",
    ]);
    expect(sidecar.metrics.sumBy("buckstop_edge_samples_total", "endpoint")).toEqual({
      "GET /shop/{more}": 24,
    });
  });

  it("takes one sample from a request, however many calls failed", () => {
    const sidecar = create();
    const request = sidecar.receive();
    times(5, (index) => request.call("db", EXHAUSTED, { ":path": `/${index}` }));
    request.respond(503);
    expect(counts(sidecar, "db")).toEqual([1, 1]);
  });

  it("takes a sample through a trace id that only one request has", () => {
    const sidecar = create();
    const request = sidecar.receive({ traceparent: traceparent(1) });
    request.call("db", EXHAUSTED, { baggage: undefined });
    request.respond(200);
    expect(counts(sidecar, "db")).toEqual([1, 0]);
  });

  const under = (headers: Headers) => (sidecar: Sidecar, status: number) =>
    sidecar.serve({ db: EXHAUSTED }, status, { ...headers, [CALLER]: undefined });
  it.each<[string, (sidecar: Sidecar, status: number) => unknown]>([
    ["a call that recovered", (sidecar, status) => sidecar.serve({ db: RECOVERED }, status)],
    ["a request that Envoy retried", under({ "x-envoy-attempt-count": "2" })],
    ["a request that a client retried", under({ "grpc-previous-rpc-attempts": "1" })],
    ["a request under a retry", under({ [RETRIED]: "1" })],
    ["a request whose caller left", (sidecar) => sidecar.serve({ db: EXHAUSTED }, LEFT)],
    ["a call that the app cancelled", (sidecar, status) => sidecar.serve({ db: LEFT }, status)],
    [
      "an ambiguous link",
      (sidecar, status) => {
        const traced = { traceparent: traceparent(status) };
        const requests = times(2, () => sidecar.receive(traced));
        sidecar.call("db", EXHAUSTED, traced);
        for (const request of requests) request.respond(status);
      },
    ],
  ])("takes no sample from %s", (_, serve) => {
    const sidecar = create();
    for (const status of [200, 503]) serve(sidecar, status);
    expect(sidecar.metrics.sum("buckstop_calls_total")).toBe(2);
    expect(counts(sidecar, "db")).toEqual([0, 0]);
  });

  it("learns nothing from a failure that a blamed edge explains", () => {
    const sidecar = create();
    sidecar.learnOptional("ads");
    times(30, () => sidecar.serve({ ads: EXHAUSTED, db: EXHAUSTED }));
    expect([counts(sidecar, "ads"), counts(sidecar, "db")]).toEqual([
      [20, 0],
      [30, 30],
    ]);
  });

  it("leaves the trouble score to count calls that give no sample", () => {
    const sidecar = create();
    sidecar.calmDown("db");
    times(10, () => sidecar.call("db", EXHAUSTED));
    expect(sidecar.serve({ db: EXHAUSTED }).reason).toBe("passed");
  });
});

describe.each(SETUPS)("$setup, a pin", ({ create }) => {
  const request = { ":method": "POST", ":path": "/orders/7?fast" };

  it.each([
    [{ dependency: "db" }, true],
    [{ dependency: "d" }, false],
    [{ dependency: "*b" }, true],
    [{ endpoint: "POST /orders/{id}" }, true],
    [{ endpoint: "GET *" }, false],
    [{ path: "/orders/7" }, true],
    [{ path: "/o*s/*" }, true],
    [{ path: "/orders" }, false],
    [{ method: "POST", dependency: "db" }, true],
    [{ method: "GET", dependency: "db" }, false],
  ])("%j matches POST /orders/7 to db: %s", (rule, matches) => {
    const sidecar = create({ pins: [{ ...rule, class: "fail-open" }] });
    expect(sidecar.serve({ db: EXHAUSTED }, 503, request).reason).toBe(matches ? "coincidence" : "passed");
  });

  it.each([
    [{ endpoint: "GET /shop/cart/items" }, ["coincidence", "passed"]],
    [{ path: "/shop/cart/*" }, ["coincidence", "passed"]],
    [{ endpoint: "GET /shop/{more}" }, ["coincidence", "coincidence"]],
  ])("%j sees the whole path, and also the label that cuts it short", (rule, reasons) => {
    const sidecar = create({ pins: [{ ...rule, class: "fail-open" }] });
    const reasonAt = (path: string) => sidecar.serve({ db: EXHAUSTED }, 503, { ":path": path }).reason;
    expect(["/shop/cart/items", "/shop/checkout"].map(reasonAt)).toEqual(reasons);
  });

  it("overrules what was learned, and later pins", () => {
    const sidecar = create({
      pins: [
        { dependency: "ads", class: "fail-close" },
        { dependency: "*", class: "fail-open" },
      ],
    });
    sidecar.learnOptional("ads");
    expect(sidecar.serve({ ads: EXHAUSTED }).reason).toBe("passed");
  });
});

describe.each(SETUPS)("$setup, an exempt", ({ create }) => {
  const healthz = { ":path": "/healthz" };
  const withRule = (rule: object) =>
    create({ exempt: [rule], retryBudget: { percent: 0 }, absorb: "repeats" });

  it.each([{ path: "/healthz" }, { endpoint: "GET /health*" }])("request gets no verdict: %j", (rule) => {
    const sidecar = withRule(rule);
    expect(sidecar.serve({ db: EXHAUSTED }, 503, healthz).headers).toEqual({ ":status": "503" });
    expect(sidecar.metrics.sum("buckstop_verdicts_total")).toBe(0);
    expect(sidecar.serve({ db: EXHAUSTED }).reason).toBe("passed");
  });

  it.each([{ path: "/admin/ready" }, { endpoint: "GET /admin/ready" }])(
    "request is told from others with its label: %j",
    (rule) => {
      const sidecar = withRule(rule);
      const reasonAt = (path: string) => sidecar.serve({}, 503, { ":path": path }).reason;
      expect(["/admin/ready", "/admin/users"].map(reasonAt)).toEqual([undefined, "own"]);
    },
  );

  it("request's calls keep all their retries", () => {
    const sidecar = withRule({ path: "/healthz" });
    times(20, () => sidecar.call("db", TIMED_OUT));
    expect(sidecar.call("db", OK).denied).toBe(true);
    const request = sidecar.receive(healthz);
    for (const call of times(2, () => request.call("db", UNCLAIMED))) {
      expect([call.denied, call.absorbed, call.headers]).toEqual([false, false, { ":status": "503" }]);
    }
  });

  it("dependency is not recorded, blamed, or limited", () => {
    const sidecar = withRule({ dependency: "legacy.*" });
    const request = sidecar.receive();
    expect(times(30, () => request.call("legacy.shop", TIMED_OUT)).some((call) => call.denied)).toBe(false);
    expect(request.respond(503).reason).toBe("own");
    expect(sidecar.metrics.sum("buckstop_calls_total")).toBe(0);
  });

  it("edge is never blamed, and other edges are", () => {
    const sidecar = withRule({ path: "/healthz", dependency: "db" });
    expect(sidecar.serve({ db: EXHAUSTED }, 503, healthz).reason).toBe("coincidence");
    expect(sidecar.serve({ cache: EXHAUSTED }, 503, healthz).reason).toBe("passed");
    expect(sidecar.serve({ db: EXHAUSTED }).reason).toBe("passed");
  });
});
