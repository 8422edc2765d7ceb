import { describe, expect, it } from "vitest";
import {
  EXHAUSTED,
  type Headers,
  isAnnex,
  LASTING_MS,
  LEFT,
  OK,
  Sidecar,
  TIMED_OUT,
  times,
  traceparent,
  UNCLAIMED,
} from "./sidecar.ts";

const IDS = { traceparent: traceparent(1), "x-request-id": "r1" };
const LINKS: [string, Headers][] = [
  ["token", {}],
  ["trace id", { baggage: undefined }],
  ["request id", { baggage: undefined, traceparent: undefined, "x-request-id": "r1" }],
];

/** A time link would hide a link that was lost. */
const newSidecar = (workers = 1) => new Sidecar({ linkByTime: false }, { workers });

/** Lets the open requests move: each new request moves one. */
function letMove(sidecar: Sidecar, count = 1) {
  sidecar.proxy.advance(LASTING_MS);
  times(count, () => sidecar.serve({}, OK));
}

function movedRequest(sidecar: Sidecar) {
  const request = sidecar.receive(IDS);
  letMove(sidecar);
  expect(sidecar.storedBytes(isAnnex)).toBeGreaterThan(0);
  return request;
}

describe("a request that lasts", () => {
  it("stays where it is until its time has come", () => {
    const sidecar = newSidecar();
    sidecar.receive(IDS);
    sidecar.proxy.advance(LASTING_MS - 1);
    sidecar.serve({}, OK);
    expect(sidecar.storedBytes(isAnnex)).toBe(0);
  });

  it("leaves its buckets empty for new requests, and nothing behind when it ends", () => {
    const sidecar = newSidecar();
    const idle = sidecar.storedBytes();
    const requests = times(10_000, (index) =>
      sidecar.receive({ traceparent: traceparent(index + 1), "x-request-id": `r${index}` }),
    );
    // Some leave the middle of the queue.
    for (const request of requests.splice(100, 100)) request.respond(OK);
    letMove(sidecar, requests.length);
    expect(sidecar.storedBytes((key) => !isAnnex(key))).toBe(idle);

    for (const request of requests) request.respond(OK);
    expect(sidecar.storedBytes()).toBe(idle);
  });

  describe.each(LINKS)("linked by %s", (_, headers) => {
    it("unclaims for a call that fails after the move", () => {
      const request = movedRequest(newSidecar());
      request.call("db", EXHAUSTED, headers);
      expect(request.respond(503).reason).toBe("passed");
    });

    it("unclaims for a call that failed before its time to move", () => {
      const sidecar = newSidecar();
      const request = sidecar.receive(IDS);
      request.call("db", EXHAUSTED, headers);
      letMove(sidecar);
      expect(request.respond(503).reason).toBe("passed");
    });

    it("forgets a failure whose repeat succeeds", () => {
      const request = movedRequest(newSidecar());
      request.call("db", EXHAUSTED, headers);
      request.call("db", OK, headers);
      expect(request.respond(503).reason).toBe("own");
    });

    it("is remembered when its caller has left", () => {
      const sidecar = newSidecar();
      sidecar.call("db", TIMED_OUT);
      const request = movedRequest(sidecar);
      expect(request.begin("db", headers).denied).toBe(false);
      expect(request.respond(LEFT).begin("db", headers).denied).toBe(true);
      expect(sidecar.storedBytes(isAnnex)).toBe(0);
    });
  });

  it("has its repeats absorbed", () => {
    const request = movedRequest(newSidecar());
    request.call("db", UNCLAIMED);
    expect(request.begin("db", { "grpc-previous-rpc-attempts": "1" }).absorbed).toBe(true);
  });

  it("shares a failure with a new request of the same trace, and neither learns from it", () => {
    const sidecar = newSidecar();
    const requests = [movedRequest(sidecar), sidecar.receive(IDS)];
    sidecar.call("db", EXHAUSTED, IDS);
    expect(requests.map((request) => request.respond(503).reason)).toEqual(["passed", "passed"]);
    expect(sidecar.metrics.sum("buckstop_edge_samples_total")).toBe(0);
  });
});

/** Two reads and two writes for each of its two keys, and then the new request's own. */
const MOMENTS = times(10, (moment) => moment);

describe.each([...LINKS, ["a trace id that it shares", { baggage: undefined }] as [string, Headers]])(
  "a request in a race between its move and a call linked by %s",
  (link, headers) => {
    const isShared = link.endsWith("shares");

    /** Runs `quick` in the middle of `slow`, before its use of shared data with this number, or else after it. */
    function race(sidecar: Sidecar, moment: number, slow: () => void, quick: () => void) {
      let uses = 0;
      sidecar.proxy.beforeHostCall = ({ name }) => {
        if (name.endsWith("_shared_data") && uses++ === moment) quick();
      };
      slow();
      sidecar.proxy.beforeHostCall = undefined;
      if (uses <= moment) quick();
    }

    describe.each(["the move", "the call"])("with %s overtaken", (overtaken) => {
      it.each(MOMENTS)("at moment %i unclaims, and leaves nothing behind", (moment) => {
        // Streams go to the workers in turn: the request, any sibling, the call, and again the first.
        const sidecar = newSidecar(isShared ? 3 : 2);
        const request = sidecar.receive(IDS);
        const sibling = isShared ? sidecar.receive(IDS) : undefined;
        sidecar.proxy.advance(LASTING_MS);
        const call = () => void request.call("db", EXHAUSTED, headers);
        const mover = sidecar.workers[0]!.inbound.createStream();
        const move = () => void mover.requestHeaders({ ":method": "GET" });
        if (overtaken === "the move") race(sidecar, moment, move, call);
        else race(sidecar, moment, call, move);

        expect(request.respond(503).reason).toBe("passed");
        expect(sidecar.metrics.sum("buckstop_edge_samples_total")).toBe(isShared ? 0 : 1);
        sibling?.respond(OK);
        expect(sidecar.storedBytes(isAnnex)).toBe(0);
      });
    });
  },
);
