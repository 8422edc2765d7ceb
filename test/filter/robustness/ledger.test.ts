import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { Status } from "../../../src/host/index.ts";
import { CLAIM, EXHAUSTED, type Sidecar, times, traceparent } from "../sidecar.ts";
import { ofAnotherVersion, plainGarbage } from "./garbage.ts";
import { type Action, ENDINGS, findCollision, LedgerRun, newSidecar, WORKERS } from "./ledger-run.ts";
import { property } from "./property.ts";

const HOUR = 3_600_000;
const collision = findCollision(4);
const inBucket = (index: number) => ({ traceparent: traceparent(collision.traces[index]!) });

const worker = fc.nat(WORKERS - 1);
const trace = fc.constantFrom(...collision.traces);
const recent = fc.nat(3);
const seldom = fc.nat(4).map((value) => value === 4);

const action = (kind: Action["kind"], weight: number, fields: Record<string, fc.Arbitrary<unknown>>) => ({
  weight,
  arbitrary: fc.record({ kind: fc.constant(kind), ...fields }) as fc.Arbitrary<Action>,
});

const TRAFFIC = [
  action("open", 8, { worker, trace, isRetry: seldom, hasId: seldom }),
  action("begin", 24, {
    worker,
    request: recent,
    dependency: fc.constantFrom("db", "db", "cache"),
    path: fc.constantFrom("/a", "/b", "/c"),
  }),
  action("end", 24, { call: recent, ending: fc.constantFrom(...Object.keys(ENDINGS)) }),
  action("close", 6, { request: recent, callerLeft: seldom }),
  action("crowd", 1, { trace }),
];

const FAULTS = [
  action("clock", 2, { milliseconds: fc.constantFrom(-HOUR, -50, 31_000, HOUR) }),
  action("garbage", 2, { garbage: plainGarbage }),
  action("trap", 1, { worker }),
];

function steps(actions: typeof TRAFFIC, conflicts: number[]) {
  const step = fc.record({
    action: fc.oneof(...actions),
    overtakenAt: fc.option(fc.nat(7), { nil: undefined }),
    conflicts: fc.constantFrom(0, 0, 0, ...conflicts),
  });
  return fc.array(step, { maxLength: 120, size: "max" });
}

describe("under any interleaving of workers, with all requests in one bucket", () => {
  const seen = { exact: 0, unclaims: 0, races: 0 };

  property("every verdict is the model's, and nothing stays behind", 100, steps(TRAFFIC, [1, 5]), (list) => {
    const run = new LedgerRun([...list]);
    run.play();
    for (const key of ["exact", "unclaims", "races"] as const) seen[key] += run.verdicts[key];

    const { sidecar } = run;
    expect(sidecar.metrics.sum("buckstop_ledger_open")).toBe(0);
    // A request that was a retry, or whose caller left, is remembered until a later one finds it expired.
    sidecar.proxy.advance(60_000);
    sidecar.receive(inBucket(0)).respond(200);
    expect(sidecar.proxy.sharedData.get(collision.key)).toHaveLength(0);
  });

  test("those runs held races, unclaims and verdicts that the model was sure of", () => {
    expect(Math.min(...Object.values(seen))).toBeGreaterThan(100);
  });

  const withFaults = steps([...TRAFFIC, ...FAULTS], [1, 5, 100]);
  property("no fault makes a request unclaim for another's call", 100, withFaults, (list) => {
    new LedgerRun([...list]).play();
  });
});

/** The claim of a request that fails after a settled call. */
const claimAfterSettledCall = (sidecar: Sidecar, headers = {}) =>
  sidecar.serve({ db: EXHAUSTED }, 503, headers).headers[CLAIM];

describe("the ledger", () => {
  test("claims, after a bounded number of writes, when every write loses its race", () => {
    const sidecar = newSidecar();
    const request = sidecar.receive(inBucket(0));
    let writes = 0;
    sidecar.proxy.beforeHostCall = ({ name, key }) => {
      if (name !== "proxy_set_shared_data") return;
      if (key === collision.key && ++writes > 32)
        throw new Error("More than 16 tries for each of two updates");
      return Status.casMismatch;
    };
    request.call("db", EXHAUSTED);
    expect(request.respond(503).headers[CLAIM]).toBe("true");
    expect(sidecar.metrics.sum("buckstop_ledger_full_total")).toBe(1);
  });

  test("claims while it is full, and takes the room of requests that never ended", () => {
    const sidecar = newSidecar();
    const { proxy } = sidecar;
    expect(claimAfterSettledCall(sidecar)).toBe("false");
    times(64, (index) => sidecar.receive(inBucket(index % 4)));
    const fullBucket = proxy.sharedData.get(collision.key)!;
    const receiveIntoFullBucket = () => {
      proxy.beforeHostCall = ({ name, key }) => {
        if (name === "proxy_get_shared_data") proxy.sharedData.set(key!, fullBucket);
      };
      const request = sidecar.receive();
      proxy.beforeHostCall = undefined;
      request.call("db", EXHAUSTED);
      return request.respond(503).headers[CLAIM];
    };

    const noRoomBefore = sidecar.metrics.sum("buckstop_ledger_full_total");
    expect(receiveIntoFullBucket()).toBe("true");
    expect(sidecar.metrics.sum("buckstop_ledger_full_total")).toBe(noRoomBefore + 1);
    proxy.advance(HOUR);
    expect(receiveIntoFullBucket()).toBe("false");
  });

  test("takes the room of failures whose requests never ended", () => {
    const sidecar = newSidecar();
    for (const request of times(12, () => sidecar.receive(inBucket(0)))) {
      request.call("db", EXHAUSTED);
      request.call("db", EXHAUSTED, { ":path": "/other" });
    }
    sidecar.proxy.advance(HOUR);
    expect(claimAfterSettledCall(sidecar, inBucket(1))).toBe("false");
  });

  test("takes back a key whose value is too large to read", () => {
    const sidecar = newSidecar();
    const { sharedData } = sidecar.proxy;
    sharedData.set(collision.key, "x".repeat(2 ** 20 + 1));
    const request = sidecar.receive(inBucket(0));
    request.call("db", EXHAUSTED, { baggage: undefined });
    expect(request.respond(503).headers[CLAIM]).toBe("false");
    expect(sharedData.get(collision.key)).toHaveLength(0);
  });

  test.each([
    { version: "this", rewrite: (value: string) => value, claim: "false" },
    { version: "another", rewrite: ofAnotherVersion, claim: "true" },
  ])("claims $claim on a failure that $version version recorded", ({ rewrite, claim }) => {
    const sidecar = newSidecar();
    const { sharedData } = sidecar.proxy;
    const request = sidecar.receive(inBucket(0));
    request.call("db", EXHAUSTED);
    sharedData.set(collision.key, rewrite(sharedData.entry(collision.key)!.value));
    expect(request.respond(503).headers[CLAIM]).toBe(claim);
  });
});
