import fc from "fast-check";
import { expect } from "vitest";
import * as play from "../sidecar.ts";
import { goodConfig } from "./configs.ts";
import { property } from "./property.ts";

const EXEMPTING = { exempt: [{ path: "/health" }, { dependency: "ads" }], retryBudget: { percent: 0 } };

const outcome = fc.constantFrom(
  ...[play.OK, play.RECOVERED, play.EXHAUSTED, play.UNCLAIMED, play.UNCLAIMED, play.TIMED_OUT],
  ...[play.CUT_SHORT, play.LEFT, play.LEFT, play.grpcStatus(14)],
  ...[
    { status: 429, headers: { "retry-after": "1" } },
    { status: 429, attempts: 0 },
  ],
);
const headers = fc.constantFrom<play.Headers>(
  {},
  {},
  play.GRPC,
  { ":path": "/health" },
  { ":method": "PURGE", ":path": "/a/much/longer/path?q=1" },
  { ":method": "CONNECT" },
  { "grpc-previous-rpc-attempts": "1" },
  { "buckstop-lift": "1" },
  play.ASKS,
  { "x-envoy-attempt-count": "2", "x-request-id": "1" },
  { "x-forwarded-for": "192.0.2.7", cookie: "session=1" },
  { ":method": "POST", "idempotency-key": "7" },
  { ...play.GRPC, "grpc-timeout": "1m" },
  { baggage: undefined },
  { baggage: undefined, traceparent: undefined },
);
const call = fc.record({ dependency: fc.constantFrom("db", "db", "ads"), headers, outcome });
const traffic = fc.record({
  config: fc.oneof(fc.constant(EXEMPTING), goodConfig),
  startsAtRest: fc.nat(7).map((value) => value === 7),
  startsDown: fc.boolean(),
  role: fc.constantFrom({}, {}, { gateway: true }, { relay: true }),
  requests: fc.array(fc.record({ headers, calls: fc.array(call, { maxLength: 5 }), outcome })),
});
type Traffic = typeof traffic extends fc.Arbitrary<infer T> ? T : never;

/** Everything that the filter shows or stores. */
function observe({ config, startsAtRest, startsDown, role, requests }: Traffic, allowsReuse: boolean) {
  const sidecar = new play.Sidecar(
    { ...config, ...(startsAtRest && { preset: "adaptive" }) },
    { workers: 1, ...role },
  );
  if (startsAtRest) sidecar.fallAsleep();
  if (startsDown) play.times(12, () => sidecar.serve({ db: play.EXHAUSTED }, 503, { [play.RETRIED]: "1" }));
  const { inbound, outbound } = sidecar.workers[0]!;
  const exchanges: play.Exchange[] = [];
  for (const [index, { headers, calls, outcome }] of requests.entries()) {
    // A stream that never ends takes the object that the one before has left.
    if (!allowsReuse) inbound.createStream();
    const request = sidecar.receive({ traceparent: play.traceparent(index + 1), ...headers });
    for (const { dependency, outcome, headers } of calls) {
      if (!allowsReuse) outbound.createStream();
      exchanges.push(request.call(dependency, outcome, headers));
      sidecar.proxy.advance(1);
    }
    exchanges.push(request.respond(outcome));
  }
  const { sharedData, metrics } = sidecar.proxy;
  return {
    messages: exchanges.map(({ lines, headers, stream }) => [lines, headers, stream.filterState]),
    // The ledger's records include what calls have left for their requests.
    stored: sharedData.keys().map((key) => [key, sharedData.entry(key)]),
    metrics: metrics.select(),
  };
}

property("a stream in a reused object behaves as one in a new object", 200, traffic, (given) => {
  expect(observe(given, true)).toEqual(observe(given, false));
});
