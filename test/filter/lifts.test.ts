import { describe, expect, it } from "vitest";
import {
  ABSORBED,
  asked,
  ASKS,
  CALLER,
  CLAIM,
  EXHAUSTED,
  GRPC,
  grpcStatus,
  type Headers,
  LIFT,
  OK,
  ORIGIN,
  type Outcome,
  RECOVERED,
  Sidecar,
  TIMED_OUT,
  times,
  traced,
  UNCLAIMED,
  UNRETRIED,
  UNVETOED,
  VETO,
} from "./sidecar.ts";

describe("a caller", () => {
  function partlyFailing(config: object = {}, dependency = "db") {
    const sidecar = traced(config);
    sidecar.call(dependency, UNCLAIMED);
    sidecar.call(dependency, OK);
    return sidecar;
  }

  it("lifts once a success has followed an unclaimed error, and not before", () => {
    const sidecar = traced();
    const lifted = [OK, EXHAUSTED, OK, UNCLAIMED, UNCLAIMED, OK, OK].map(
      (end) => sidecar.call("db", end).lifted,
    );
    expect(lifted).toEqual([false, false, false, false, false, false, true]);
    expect(sidecar.metrics.sum("buckstop_lifts_total")).toBe(1);
  });

  it("stops lifting when lifts do not cure", () => {
    const sidecar = partlyFailing();
    expect(times(20, () => sidecar.call("db", UNVETOED)).filter((call) => call.lifted)).toHaveLength(5);
  });

  it("goes on lifting while one lift in two cures", () => {
    const sidecar = partlyFailing();
    const calls = times(200, (index) => sidecar.call("db", index % 2 ? UNVETOED : RECOVERED));
    expect(calls.every((call) => call.lifted)).toBe(true);
    expect(sidecar.metrics.sumBy("buckstop_cures_total", "kind")).toEqual({ lifted: 100 });
  });

  it("pays once for a call with two retries", () => {
    const sidecar = partlyFailing();
    const calls = times(20, () => sidecar.call("db", { ...UNVETOED, attempts: 3 }));
    expect(calls.filter((call) => call.lifted)).toHaveLength(5);
  });

  it.each([
    [400, 13],
    [900, 8],
    [20_000, 8],
  ])("with calls %i ms apart stops lifting after %i failures in a row", (pause, failures) => {
    const sidecar = partlyFailing();
    expect(times(15, () => sidecar.callFor(pause, UNCLAIMED).lifted).indexOf(false)).toBe(failures);
  });

  it("has its lifts back at the first success after an outage", () => {
    const sidecar = partlyFailing();
    sidecar.allowed(30, UNVETOED);
    expect(times(2, () => sidecar.call("db", OK).lifted)).toEqual([false, true]);
  });

  it("spends lifts on its app's repeats of an unclaimed error too", () => {
    const sent = (outcome: Outcome) => {
      const sidecar = traced();
      const repeats = times(7, () => sidecar.receive()).map((request) => {
        sidecar.call("db", OK);
        return times(2, () => request.call("db", outcome))[1]!;
      });
      return repeats.filter((call) => !call.absorbed).length;
    };
    expect([sent(UNCLAIMED), sent(UNRETRIED)]).toEqual([5, 7]);
  });

  it("does not lift a path that only fails, whatever the others earn", () => {
    const sidecar = partlyFailing();
    const lifted = times(4, () => {
      times(100, () => sidecar.call("db", OK));
      return sidecar.call("db", UNVETOED, { ":path": "/restore" }).lifted;
    });
    expect(lifted).toEqual([false, false, false, false]);
  });

  it("sends no lift outside the mesh, nor one that its app made up", () => {
    expect(partlyFailing({ external: ["db"] }).begin("db", { [LIFT]: "1" }).lifted).toBe(false);
    expect(traced().begin("db", { [LIFT]: "1" }).lifted).toBe(false);
  });

  it("asks for the veto on the last two statuses that it has seen its policy retry, while there is trouble", () => {
    const sidecar = traced();
    const asksAfter = (outcome: Outcome) => {
      sidecar.call("db", outcome);
      return sidecar.call("db", OK).forwarded[CALLER]?.split(" ").slice(1).join();
    };
    const notRetried = { status: 502, headers: UNVETOED.headers };
    const outcomes = [
      OK,
      notRetried,
      UNVETOED,
      grpcStatus(14, UNVETOED),
      { ...UNVETOED, status: 502 },
      notRetried,
    ];
    expect(outcomes.map(asksAfter)).toEqual([undefined, "", "503", "14,503", "502,14", "14"]);
    sidecar.proxy.advance(16_001);
    expect(asksAfter(OK)).toBeUndefined();
  });

  it("is understood by its callee, from its second call on", () => {
    const [web, cart] = [traced(), traced()];
    const vetoes = times(3, (index) => {
      const call = web.begin("cart", { "x-request-id": `r${index}` });
      const { headers } = cart.serve({ db: EXHAUSTED }, 503, call.forwarded);
      call.respond({ ...(VETO in headers ? UNRETRIED : EXHAUSTED), headers });
      return VETO in headers;
    });
    expect(vetoes).toEqual([false, true, true]);
  });
});

describe("for 5 s after its last success, a destination may be restarting", () => {
  it("so no app is told to stop", () => {
    const sidecar = traced();
    sidecar.call("db", OK);
    const signals = () =>
      [EXHAUSTED, UNCLAIMED].map((end) => sidecar.call("db", end).headers["x-should-retry"]);
    for (let round = 0; round < 5; round++) expect(signals()).toEqual([undefined, undefined]);
    sidecar.proxy.advance(5001);
    expect(signals()).toEqual(["false", "false"]);
  });

  it("and an app with few calls is told to stop only once 8 have failed in a row", () => {
    const sidecar = traced();
    sidecar.call("db", OK);
    const signals = Array.from({ length: 8 }, () => {
      sidecar.proxy.advance(6000);
      return sidecar.call("db", EXHAUSTED).headers["x-should-retry"];
    });
    expect(signals.indexOf("false")).toBe(7);
  });

  it.each<[string, Outcome, number, number, boolean]>([
    ["a hop above the fault keeps a repeat that waited", UNCLAIMED, 4000, 500, false],
    ["but not one that did not wait", UNCLAIMED, 4000, 1, true],
    ["nor one after those 5 s", UNCLAIMED, 4600, 500, true],
    ["nor one of an overload", { ...UNCLAIMED, status: 429 }, 4000, 500, true],
    ["the hop next to the fault keeps none", UNRETRIED, 4000, 500, true],
  ])("%s", (_, outcome, ageMs, pauseMs, isRefused) => {
    const sidecar = traced();
    sidecar.call("db", OK);
    sidecar.takeDown().proxy.advance(ageMs);
    const request = sidecar.receive();
    request.call("db", outcome);
    sidecar.proxy.advance(pauseMs);
    expect(request.begin("db").absorbed).toBe(isRefused);
  });
});

describe("a callee", () => {
  const answer = (sidecar: Sidecar, outcome: Outcome, headers: Headers = { [LIFT]: "1", ...ASKS }) =>
    sidecar.serve({ db: outcome }, 503, headers).headers;
  const isFirm = (headers: Record<string, string>) => [headers[ORIGIN]!.endsWith(", firm"), VETO in headers];

  it("keeps the lift from its app, and unclaims without the veto", () => {
    const sidecar = traced();
    expect(sidecar.receive({ [LIFT]: "1" }).lifted).toBe(false);
    expect(answer(sidecar, EXHAUSTED)).toEqual({
      ":status": "503",
      [CLAIM]: "false",
      [ORIGIN]: 'owner="db", reason=passed, hops=1, layers=1',
    });
    expect(answer(sidecar, EXHAUSTED, ASKS)).toHaveProperty([VETO]);
    expect(sidecar.metrics.sum("buckstop_vetoes_total")).toBe(1);
  });

  it.each<[string, Headers, string[]]>([
    ["asks for that status", ASKS, ["adaptive", "ownership", "uber"]],
    [
      "asks on its first attempt",
      { ...ASKS, "x-envoy-attempt-count": "1" },
      ["adaptive", "ownership", "uber"],
    ],
    ["does not ask", {}, ["ownership", "uber"]],
    ["does not ask, and writes", { ":method": "POST" }, []],
    ["asks, and writes", { ...ASKS, ":method": "POST" }, ["adaptive", "ownership", "uber"]],
    ["lifts", { ...ASKS, [LIFT]: "1" }, ["ownership", "uber"]],
    ["asks for other statuses", { [CALLER]: "00000000 502 14" }, ["ownership", "uber"]],
    ["copies the ask of another request", { ...ASKS, "x-request-id": "a" }, ["ownership", "uber"]],
    ["is on a later attempt, which may be a hedge", { ...ASKS, "x-envoy-attempt-count": "2" }, []],
  ])("vetoes a caller that %s under $2", (_, headers, presets) => {
    const vetoes = (preset: string) => VETO in answer(traced({ preset }), EXHAUSTED, headers);
    expect(["adaptive", "ownership", "uber"].filter(vetoes)).toEqual(presets);
  });

  it("under ownership, vetoes a gRPC call unasked only if it is UNAVAILABLE", () => {
    const vetoes = (code: number) =>
      VETO in traced({ preset: "ownership" }).serve({ db: EXHAUSTED }, grpcStatus(code), GRPC).headers;
    expect([14, 13, 4].map(vetoes)).toEqual([true, false, false]);
  });

  it("goes by the gRPC status, if there is one", () => {
    const vetoes = (code: number) => VETO in asked().serve({ db: EXHAUSTED }, grpcStatus(code), GRPC).headers;
    expect([vetoes(14), vetoes(13)]).toEqual([true, false]);
  });

  it.each(["x-forwarded-for", "forwarded", "x-envoy-external-address"])(
    "names no owner to a request with %s, unless its caller runs the filter",
    (name) => {
      const sent = { [name]: "192.0.2.7", "x-request-id": "a" };
      const requests = [
        sent,
        { ...sent, ...ASKS },
        new Sidecar({}, { gateway: true }).begin("cart", sent).forwarded,
      ];
      expect(requests.map((headers) => ORIGIN in answer(traced(), EXHAUSTED, headers))).toEqual([
        false,
        false,
        true,
      ]);
    },
  );

  it.each<[string, Outcome]>([
    ["429", { ...EXHAUSTED, status: 429 }],
    ["RESOURCE_EXHAUSTED", grpcStatus(8, EXHAUSTED)],
    ["x-envoy-overloaded", { ...EXHAUSTED, headers: { "x-envoy-overloaded": "true" } }],
    ["another system's stop signal", { status: 503, headers: { "x-should-retry": "false" } }],
    [
      "a firm error",
      { status: 503, headers: { [CLAIM]: "false", [ORIGIN]: `${UNCLAIMED.headers![ORIGIN]}, firm` } },
    ],
  ])("is firm after %s", (_, outcome) => expect(isFirm(answer(traced(), outcome))).toEqual([true, true]));

  it.each<[string, Outcome, number, number, number, boolean]>([
    ["a timeout", TIMED_OUT, 300, 20, 20, false],
    ["a timeout", TIMED_OUT, 300, 20, 60, true],
    ["a timeout", TIMED_OUT, 300, 1, 6, false],
    ["errors that come at once", EXHAUSTED, 1, 20, 35, false],
    ["errors that come at once", EXHAUSTED, 1, 20, 60, true],
    ["errors that come after the work", EXHAUSTED, 120, 20, 60, false],
  ])(
    "after %s, with successes that went from $3 ms to $4 ms, is firm: $5",
    (_, outcome, failMs, usual, recent, firm) => {
      const sidecar = traced({ rest: false, calmBelow: 0 });
      for (const latency of [...times(300, () => usual), ...times(16, () => recent)])
        sidecar.callFor(latency, OK);
      times(6, () => sidecar.callFor(failMs, outcome));
      const request = sidecar.receive({ [LIFT]: "1", ...ASKS });
      const call = request.begin("db");
      sidecar.proxy.advance(failMs);
      call.route(outcome);
      expect(isFirm(request.respond(503).headers)).toEqual([firm, firm]);
    },
  );

  it("is firm when its own callee vetoes despite a lift, as one under `ownership` does", () => {
    const sidecar = traced();
    expect(isFirm(answer(sidecar, UNCLAIMED))).toEqual([false, false]);
    sidecar.call("db", OK);
    expect(isFirm(answer(sidecar, UNCLAIMED))).toEqual([true, true]);
  });
});

describe("a relay", () => {
  const relay = (config: object = {}) => new Sidecar(config, { relay: true });

  it("unclaims a failure that its own retry has settled", () => {
    expect(relay().call("db", EXHAUSTED, ASKS).headers).toMatchObject({
      [CLAIM]: "false",
      [VETO]: "buckstop",
      [ORIGIN]: 'owner="db", reason=passed, hops=1, layers=1',
    });
  });

  it("claims one that nobody retried, and passes on one that was unclaimed", () => {
    expect(relay().call("db", { status: 503 }).headers[CLAIM]).toBe("true");
    expect(relay().call("db", UNCLAIMED, ASKS).headers).toMatchObject({
      [VETO]: "buckstop",
      [ORIGIN]: 'owner="disk", reason=passed, hops=2, layers=1',
    });
  });

  it.each([{ ...ASKS, [LIFT]: "1" }, {}])(
    "does not veto a caller that lifts, or does not ask: %j",
    (headers) => {
      expect(relay().call("db", UNCLAIMED, headers).headers).not.toHaveProperty([VETO]);
    },
  );

  it("refuses its caller's later attempt when the destination is down, with a verdict", () => {
    expect(relay().takeDown().begin("db", { "x-envoy-attempt-count": "2" }).headers).toEqual({
      ":status": "503",
      [ABSORBED]: "true",
      [CLAIM]: "false",
      [ORIGIN]: 'owner="db", reason=passed, hops=1, layers=0',
    });
  });

  it("leaves responses as they are with `ownership: false`", () => {
    const { headers } = relay({ ownership: false }).call("db", UNCLAIMED);
    expect(headers).toEqual({ ":status": "503", ...UNCLAIMED.headers });
  });
});
