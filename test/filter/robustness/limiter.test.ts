import fc from "fast-check";
import { describe, expect, test } from "vitest";
import {
  CUT_SHORT,
  EXHAUSTED,
  type Headers,
  LEFT,
  OK,
  type Outcome,
  POST,
  REFUSED,
  RETRIED,
  Sidecar,
  type SidecarOptions,
  TIMED_OUT,
  times,
  traced,
  UNCLAIMED,
  UNRETRIED,
  UNVETOED,
} from "../sidecar.ts";
import { anyGarbage, type Garbage, litter, plainGarbage } from "./garbage.ts";
import { property } from "./property.ts";

const anyRole = fc.constantFrom<SidecarOptions>({}, {}, { gateway: true }, { relay: true });
const anyFailure = fc.constantFrom<Outcome>(
  ...[EXHAUSTED, UNRETRIED, UNCLAIMED, UNVETOED, TIMED_OUT, REFUSED, CUT_SHORT, LEFT],
  { ...EXHAUSTED, status: 429 },
  { status: 503, headers: { "retry-after": "60" } },
);
const anyHeaders = fc.constantFrom<Headers>({}, {}, POST, { traceparent: undefined }, { [RETRIED]: "1" });
const anyFault = fc.record({
  role: anyRole,
  phases: fc.array(
    fc.record({ outcome: anyFailure, headers: anyHeaders, tryMs: fc.constantFrom(1, 50, 600) }),
    {
      minLength: 1,
      maxLength: 3,
    },
  ),
});
type Fault = typeof anyFault extends fc.Arbitrary<infer T> ? T : never;

/** Each request has a client and a URL of its own, and its app tries the call until it succeeds. */
class Traffic {
  readonly sidecar: Sidecar;
  private served = 0;

  constructor({ role, phases }: Fault, garbage?: Garbage) {
    this.sidecar = traced({ retryBudget: { percent: 100 } }, { workers: 2, ...role });
    for (const { outcome, headers, tryMs } of phases) {
      times(12, () => this.serve([outcome, outcome, outcome], headers, tryMs));
      if (garbage) litter(this.sidecar.proxy, garbage);
    }
  }

  serve(outcomes: Outcome[], headers: Headers = {}, tryMs = 1) {
    const id = ++this.served;
    const sent = { ...headers, ":path": `/?id=${id}`, cookie: `user=${id}` };
    const request = this.sidecar.receive(sent);
    const calls = outcomes.map((outcome) => {
      const call = request.begin("db", sent);
      this.sidecar.proxy.advance(tryMs);
      return call.route(outcome);
    });
    return [request.respond(outcomes.at(-1)!), ...calls];
  }
}

describe("after any fault of a dependency", () => {
  const withAny = fc.tuple(anyFault, fc.option(anyGarbage, { nil: undefined }));
  property("no first attempt is refused, whatever shared data holds", 40, withAny, ([fault, garbage]) => {
    const traffic = new Traffic(fault, garbage);
    for (const headers of [{}, POST, { traceparent: undefined }]) {
      const [request, first] = traffic.serve([EXHAUSTED, EXHAUSTED], headers);
      expect([request!.absorbed, first!.absorbed]).toEqual([false, false]);
    }
  });

  const withPlain = fc.tuple(anyFault, fc.option(plainGarbage, { nil: undefined }));
  property(
    "retries come back, and the next outage is limited, despite garbage",
    40,
    withPlain,
    ([fault, garbage]) => {
      const traffic = new Traffic(fault, garbage);
      times(8, () => traffic.serve([OK]));
      const flaky = times(5, () => traffic.serve([UNRETRIED, OK])).flat();
      expect(flaky.filter(({ absorbed }) => absorbed)).toEqual([]);
      const repeats = times(50, () => traffic.serve([UNRETRIED, UNRETRIED])[2]!);
      expect(repeats.filter(({ absorbed }) => !absorbed).length).toBeLessThanOrEqual(30 + 5);
    },
  );
});

test("a worker that loses the race for a destination's health pays all the same, once", () => {
  const sidecar = new Sidecar({}, { workers: 2 });
  for (const [slow, quick] of times(3, () => times(2, () => sidecar.begin("db")))) {
    let hasRaced = false;
    sidecar.proxy.beforeHostCall = ({ name, key }) => {
      if (hasRaced || name !== "proxy_set_shared_data" || !key!.startsWith("buckstop1H")) return;
      hasRaced = true;
      quick!.respond(EXHAUSTED);
    };
    slow!.respond(EXHAUSTED);
    expect(hasRaced).toBe(true);
  }
  expect(times(10, () => sidecar.call("db", EXHAUSTED).denied).indexOf(true)).toBe(11 - 6);
});

test("shared data stops growing, however many clients fail at however many URLs", () => {
  const gateway = new Sidecar({}, { workers: 1, gateway: true });
  const { sharedData } = gateway.proxy;
  times(10_000, (user) => void gateway.call("db", EXHAUSTED, { cookie: `user=${user}` }));
  // Keys are never deleted. So they come from a fixed set, and each holds a few small records.
  expect(sharedData.keys().filter((key) => !/^buckstop1\w[0-9a-f]{3}$/.test(key))).toEqual([]);
  expect(Math.max(...sharedData.keys().map((key) => sharedData.get(key)!.length))).toBeLessThanOrEqual(256);
});
