import { describe, expect, it } from "vitest";
import {
  EXHAUSTED,
  type Outcome,
  REFUSED,
  RETRIED,
  Sidecar,
  times,
  traced,
  UNCLAIMED,
  UNRETRIED,
} from "./sidecar.ts";

/** An app that forwards no headers. */
function serve(sidecar: Sidecar, { call = EXHAUSTED, dependency = "db", pauseMs = 1, status = 503 } = {}) {
  const request = sidecar.receive();
  sidecar.proxy.advance(1);
  sidecar.call(dependency, call);
  sidecar.proxy.advance(pauseMs);
  request.respond(status);
  sidecar.proxy.advance(2100);
  return request;
}

describe("a link by time", () => {
  it("ties a failing request to a call that has just failed, and teaches nothing", () => {
    const sidecar = new Sidecar();
    expect(serve(sidecar).origin).toBe('owner="db", reason=passed, hops=1, layers=1');
    expect(sidecar.metrics.sumBy("buckstop_links_total", "kind")).toEqual({ none: 1, time: 1 });
    expect(sidecar.metrics.sum("buckstop_edge_samples_total")).toBe(0);
  });

  it.each<[string, string, { call?: Outcome; pauseMs?: number }, object]>([
    ["1,999 ms after the call", "passed", { pauseMs: 1999 }, {}],
    ["2,001 ms after the call", "own", { pauseMs: 2001 }, {}],
    ["99 ms after the call, under ownership", "passed", { pauseMs: 99 }, { preset: "ownership" }],
    ["101 ms after the call, under ownership", "own", { pauseMs: 101 }, { preset: "ownership" }],
    ["after an unclaimed call", "passed", { call: UNCLAIMED }, {}],
    ["after a call that nobody retried", "own", { call: UNRETRIED }, {}],
    ["after a call that could not connect", "own", { call: REFUSED }, {}],
    ["on an edge pinned fail-open", "coincidence", {}, { pins: [{ dependency: "db", class: "fail-open" }] }],
    ["with linkByTime off", "own", {}, { linkByTime: false }],
  ])("%s gives %s", (_, reason, how, config) => expect(serve(new Sidecar(config), how).reason).toBe(reason));

  it("skips a call that began before the request", () => {
    const sidecar = new Sidecar();
    const call = sidecar.begin("db");
    sidecar.proxy.advance(1);
    const request = sidecar.receive();
    call.respond(EXHAUSTED);
    expect(request.respond(503).reason).toBe("own");
  });

  it("gives each failure to one request, the one that began first going first", () => {
    const sidecar = new Sidecar();
    const requests = times(3, () => sidecar.receive());
    const first = sidecar.begin("first");
    sidecar.proxy.advance(1);
    sidecar.call("second", EXHAUSTED);
    first.respond(EXHAUSTED);
    const owners = requests.map((request) => /"(.*)"/.exec(request.respond(503).origin!)![1]);
    expect(owners).toEqual(["first", "second", "cart"]);
  });

  it("keeps the last 32 failures", () => {
    const sidecar = new Sidecar();
    const requests = times(35, () => sidecar.receive());
    times(35, () => sidecar.call("db", EXHAUSTED));
    expect(requests.filter((request) => request.respond(503).reason === "passed")).toHaveLength(32);
  });

  it("is not sought by a request with a failure of its own", () => {
    const sidecar = traced();
    const request = sidecar.receive();
    request.call("db", UNRETRIED);
    sidecar.call("job", EXHAUSTED);
    expect(request.respond(503).reason).toBe("unretried");
  });

  it("does not blame a dependency whose failures mostly expire, until they stop expiring", () => {
    const sidecar = new Sidecar();
    times(50, () => serve(sidecar, { dependency: "ads", status: 200 }));
    expect(serve(sidecar).reason).toBe("passed");
    const reasons = times(20, () => serve(sidecar, { dependency: "ads" }).reason);
    expect([reasons[0], reasons.at(-1)]).toEqual(["own", "passed"]);
  });

  it("is not believed in a service whose errors are mostly its own, until they no longer are", () => {
    const sidecar = new Sidecar();
    times(50, () => sidecar.serve({}, 503, { ":path": "/own" }));
    const reasons = times(20, () => serve(sidecar).reason);
    expect([reasons[0], reasons.at(-1)]).toEqual(["own", "passed"]);
  });

  it("does not make a call the work of a retry", () => {
    const sidecar = new Sidecar();
    sidecar.receive({ [RETRIED]: "1" });
    expect(sidecar.begin("db").forwarded).not.toHaveProperty([RETRIED]);
  });
});
