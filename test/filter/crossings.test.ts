// The filter's cost is its crossings between Envoy and the module. docs/performance.md has their price.

import { describe, expect, it } from "vitest";
import { GRPC, type Headers, type Outcome, Sidecar, times, traceparent, UNRETRIED } from "./sidecar.ts";

const REQUESTS = 128;
const WITH_BODY: Outcome = { status: 200, headers: { "content-length": "512" }, late: {} };

/** For each request and its one call, once the scores have settled. */
function crossings(sidecar: Sidecar, outcome: Outcome, headers: Headers = {}) {
  let served = 0;
  function serve() {
    const sent = { ...headers, traceparent: traceparent(++served), "x-request-id": `r${served}` };
    const request = sidecar.receive(sent);
    request.call("db", outcome, sent);
    request.respond(outcome);
  }
  times(REQUESTS, serve);

  const byName: Record<string, number> = {};
  sidecar.proxy.beforeHostCall = ({ name }) => void (byName[name] = (byName[name] ?? 0) + 1 / REQUESTS);
  const { callbacks } = sidecar.proxy.crossings;
  times(REQUESTS, serve);
  const hostCalls = Object.values(byName).reduce((sum, count) => sum + count);
  return { callbacks: (sidecar.proxy.crossings.callbacks - callbacks) / REQUESTS, hostCalls, byName };
}

describe("at rest, a request and its call", () => {
  it.each<[string, Headers, Outcome?]>([
    ["nothing else", {}],
    ["gRPC", GRPC, { status: 200, trailers: { "grpc-status": "0" } }],
    ["baggage", { baggage: "user=ann,tier=gold" }],
    [
      "Datadog's headers",
      {
        "x-datadog-trace-id": "7277407061855694839",
        "x-datadog-parent-id": "5678",
        "x-datadog-sampling-priority": "1",
        "x-datadog-tags": "_dd.p.dm=-0",
      },
    ],
    ["an attempt count of 1", { "x-envoy-attempt-count": "1" }],
    ["1 KB of authorization", { authorization: "Bearer ".padEnd(1024, "x") }],
  ])(
    "with ids and %s cost their headers, the clock, two counters and a sample",
    (_, headers, outcome = WITH_BODY) => {
      const sidecar = new Sidecar({}, { workers: 1 });
      sidecar.fallAsleep();
      const { callbacks, hostCalls, byName } = crossings(sidecar, outcome, headers);
      const messages = outcome.trailers ? 6 : 4;
      expect([callbacks, byName.proxy_get_header_map_pairs]).toEqual([4 + messages, messages]);
      expect(hostCalls - messages).toBeLessThanOrEqual(2 + 2 + 0.5);
    },
  );
});

it.each([
  ["succeed", WITH_BODY, 36],
  ["fail", UNRETRIED, 58],
])("awake, a request and its call that %s take at most $2 host calls", (_, outcome, most) => {
  const { callbacks, hostCalls } = crossings(new Sidecar({ rest: false }, { workers: 1 }), outcome);
  expect(callbacks).toBe(8);
  expect(Math.round(hostCalls)).toBeLessThanOrEqual(most);
});
