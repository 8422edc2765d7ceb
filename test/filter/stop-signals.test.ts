import { describe, expect, it } from "vitest";
import {
  asked,
  CLAIM,
  EXHAUSTED,
  GRPC,
  grpcStatus,
  type Headers,
  type Outcome,
  REFUSED,
  SETUPS,
  type Sidecar,
  UNCLAIMED,
  UNRETRIED,
  VETO,
} from "./sidecar.ts";
import { STOP_SIGNALS } from "./stop-signals.ts";

const obeyed = ({ metrics }: Sidecar, mode = "enforce") =>
  metrics.sumBy("buckstop_stop_signals_obeyed_total", "role", { mode });

describe.each(STOP_SIGNALS)("%s: %s", (name, value) => {
  const signalled: Outcome = { status: 503, headers: { [name]: value } };

  it("from a dependency settles the call, and reaches the app", () => {
    const sidecar = asked();
    const request = sidecar.receive();
    expect(request.call("db", signalled).headers[name]).toBe(value);
    expect(request.respond(503).reason).toBe("passed");
    expect(obeyed(sidecar)).toEqual({ outbound: 1 });
  });

  it("from the app gets the veto, and reaches the caller", () => {
    const sidecar = asked();
    expect(sidecar.serve({}, signalled).headers).toMatchObject({
      [CLAIM]: "false",
      [VETO]: "buckstop",
      [name]: value,
    });
    expect(obeyed(sidecar)).toEqual({ inbound: 1 });
  });

  it("from the app does not overrule a linked call", () => {
    expect(asked().serve({ db: UNRETRIED }, signalled).reason).toBe("unretried");
  });

  it("is only counted in observe", () => {
    const sidecar = asked({ mode: "observe" });
    const { headers } = sidecar.serve({}, signalled);
    expect([headers[CLAIM], headers[VETO]]).toEqual([undefined, signalled.headers![VETO]]);
    expect(obeyed(sidecar, "observe")).toEqual({ inbound: 1 });
  });

  it("is ignored with obeyStopSignals off", () => {
    const sidecar = asked({ obeyStopSignals: false });
    expect([sidecar.serve({ db: signalled }).reason, sidecar.serve({}, signalled).reason]).toEqual([
      "unretried",
      "own",
    ]);
    expect(obeyed(sidecar)).toEqual({});
  });
});

it.each([
  ["grpc-retry-pushback-ms", "250"],
  ["grpc-retry-pushback-ms", "0"],
  ["x-should-retry", "true"],
  ["retry-after", "86400"],
  ["x-envoy-overloaded", "true"],
])("%s: %s is no stop signal", (name, value) => {
  expect(asked().serve({ db: { status: 503, headers: { [name]: value } } }).reason).toBe("unretried");
});

describe.each(SETUPS)("$setup, our stop signal", ({ create }) => {
  /** By default a young outage may be a restart, and gets none. */
  function inOutage(dependency: string, headers: Headers, config: object = {}) {
    const sidecar = create(config);
    for (let failures = 0; failures < 8; failures++) sidecar.call(dependency, UNRETRIED, headers);
    sidecar.proxy.advance(5001);
    return sidecar.receive();
  }

  it.each<[string, Outcome, object]>([
    ["an exhausted call", EXHAUSTED, { "x-should-retry": "false" }],
    ["an unclaimed call", UNCLAIMED, { "x-should-retry": "false" }],
    ["an unclaimed gRPC call", grpcStatus(14, UNCLAIMED), { "grpc-retry-pushback-ms": "-1" }],
    ["a call that nobody retried", UNRETRIED, {}],
    ["a call that could not connect", REFUSED, {}],
    ["a call that is to wait", { ...EXHAUSTED, headers: { "retry-after": "2" } }, { "retry-after": "2" }],
    [
      "a call with the callee's own advice",
      { ...EXHAUSTED, headers: { "x-should-retry": "true" } },
      { "x-should-retry": "true" },
    ],
  ])("on %s is $2", (_, outcome, advice) => {
    const sent = outcome.status === 200 ? GRPC : {};
    const { headers } = inOutage("db", sent).call("db", outcome, sent);
    expect(Object.fromEntries(Object.entries(headers).filter(([name]) => name.includes("retry")))).toEqual(
      advice,
    );
  });

  it("does not travel up with a claim when the app copies it", () => {
    const request = inOutage("ads", {}, { pins: [{ dependency: "ads", class: "fail-open" }] });
    const shown = request.call("ads", EXHAUSTED).headers;
    const { headers } = request.respond(503, shown);
    expect(shown).toHaveProperty(["x-should-retry"]);
    expect(headers[CLAIM]).toBe("true");
    expect(headers).not.toHaveProperty(["x-should-retry"]);
  });
});
