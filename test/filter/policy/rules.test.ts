// The rules in assembly/policy, called as the pure functions that they are.

import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { property } from "../robustness/property.ts";
import { ADAPTIVE, type Call, Destination, type Ending, KINDS, TRAITS } from "./rules.ts";

const SUCCESS: Ending = { outcome: "success" };
const CURE: Ending = { outcome: "success", retries: 1 };
const FAILURE: Ending = { outcome: "failure" };
const UNCLAIMED: Ending = { outcome: "failure", wasUnclaimed: true };
const TIMEOUT: Ending = { outcome: "timeout" };

const PROVEN: Call = { kind: "proven", isRepeat: true };
const LIKELY: Call = { kind: "likely" };
const LIKELY_WRITE: Call = { kind: "likely", isRead: false };
const OF_UNCLAIMED: Call = { ...PROVEN, repeatsUnclaimed: true };

/** Each begins with successes that take 20 ms. */
const healthy = (switches = ADAPTIVE) => new Destination(switches).play(256, SUCCESS);
const STATES = {
  healthy,
  "partly failing": () => healthy().play(1, UNCLAIMED).play(1, SUCCESS),
  failing: () => healthy().play(8, FAILURE),
  "restarting below": () => healthy().play(8, UNCLAIMED),
  "down below": () => healthy().play(7, UNCLAIMED).wait(5000).play(1, UNCLAIMED),
  "timing out": () => healthy().play(1, TIMEOUT, 200),
  hanging: () => healthy().play(8, TIMEOUT, 200),
  overloaded: () => healthy().play(12, SUCCESS, 80).play(6, TIMEOUT, 200).play(1, SUCCESS, 80),
  "in a lull of an overload": () => STATES.overloaded().play(16, SUCCESS),
  "past an overload": () => STATES.overloaded().play(16, SUCCESS).wait(2000),
  silent() {
    const destination = healthy();
    for (let sent = 0; sent < 8; sent++) destination.send();
    return destination.wait(181);
  },
};
type State = keyof typeof STATES;

describe("admit", () => {
  // With 1 retry in the bucket, and with 0.99.
  it.each<[State, string, Call, string, string]>([
    ["healthy", "a first attempt", {}, "allow", "deny"],
    ["healthy", "an invited repeat", { kind: "invited", isRepeat: true }, "allow", "deny"],
    ["healthy", "a likely retry", LIKELY, "allow", "deny"],
    ["healthy", "a proven repeat", PROVEN, "allow", "answer"],
    ["healthy", "a repeat that the config protects", { ...PROVEN, mayBeRefused: false }, "allow", "deny"],
    ["healthy", "a call over its budget", { isOverBudget: true }, "deny", "deny"],
    ["healthy", "a repeat of a client with no share", { ...PROVEN, isOverShare: true }, "answer", "answer"],
    ["partly failing", "a first attempt", {}, "lift", "deny"],
    ["failing", "a first attempt", {}, "allow", "deny"],
    ["failing", "a likely write", LIKELY_WRITE, "deny", "answer"],
    ["failing", "a repeat that paused", { ...PROVEN, hasPaused: true }, "deny", "answer"],
    ["restarting below", "a repeat that paused", { ...PROVEN, hasPaused: true }, "deny", "deny"],
    ["restarting below", "a repeat that did not pause", PROVEN, "deny", "answer"],
    ["down below", "a repeat that paused", { ...PROVEN, hasPaused: true }, "deny", "answer"],
    ["silent", "a first attempt", {}, "allow", "deny"],
    ["silent", "a likely read", LIKELY, "deny", "answer"],
    ["silent", "a likely write", LIKELY_WRITE, "deny", "deny"],
    ["silent", "a write that repeats a failed one", { ...LIKELY_WRITE, isRepeat: true }, "deny", "answer"],
    ["overloaded", "a first attempt", {}, "allow", "deny"],
    ["overloaded", "a likely retry", LIKELY, "deny", "deny"],
  ])(
    "to a destination that is %s, of %s: $3, or with an empty bucket $4",
    (state, _, call, ...admissions) => {
      expect([1, 0.99].map((retries) => STATES[state]().holding(retries).admit(call))).toEqual(admissions);
    },
  );

  it("needs a lift as well for a retry of an unclaimed error", () => {
    const admissions = [1, 0.99].map((lifts) =>
      [{}, OF_UNCLAIMED].map((call) => STATES["partly failing"]().holding(10, lifts).admit(call)),
    );
    expect(admissions).toEqual([
      ["lift", "lift"],
      ["allow", "answer"],
    ]);
  });

  it.each([
    [true, false, ["deny", "deny"]],
    [false, true, ["allow", "deny"]],
    [false, false, ["allow", "allow"]],
  ])(
    "with retryBucket %s and timeoutGuard %s, after an error and a timeout: %j",
    (retryBucket, timeoutGuard, admissions) => {
      const after = (ending: Ending) => healthy({ retryBucket, timeoutGuard, lifts: false }).play(1, ending);
      expect([FAILURE, TIMEOUT].map((ending) => after(ending).holding(0).admit())).toEqual(admissions);
    },
  );
});

describe("learn", () => {
  it.each<[State, string, Call, Ending, number]>([
    ["healthy", "a success", {}, SUCCESS, 0.1],
    ["healthy", "a failure that nobody retried", {}, FAILURE, 0.1],
    ["healthy", "a failure after two retries", {}, { ...FAILURE, retries: 2 }, 0.1 - 2],
    ["healthy", "a cure", {}, CURE, 0.1 - 1 + 10],
    ["healthy", "a repeat that fails", PROVEN, FAILURE, -1],
    ["healthy", "a repeat that Envoy retries in vain", PROVEN, { ...FAILURE, retries: 1 }, -2],
    ["healthy", "a repeat that cures", PROVEN, SUCCESS, -1 + 10],
    ["healthy", "an invited repeat that succeeds", { kind: "invited" }, SUCCESS, 0],
    ["healthy", "an invited repeat that fails", { kind: "invited" }, { ...FAILURE, status: 429 }, 0],
    ["healthy", "a repeat that is told 429", PROVEN, { ...FAILURE, status: 429 }, -3],
    ["healthy", "a repeat that times out", PROVEN, TIMEOUT, -1],
    ["hanging", "a repeat that times out", PROVEN, TIMEOUT, -3],
    ["hanging", "a repeat that the app gives up on", PROVEN, { outcome: "cancelled" }, -3],
    ["hanging", "a first attempt that times out", {}, TIMEOUT, 0],
    ["timing out", "a cure", PROVEN, SUCCESS, -1 + 10],
    ["timing out", "a cure whose caller has left", PROVEN, { ...SUCCESS, hasCallerLeft: true }, -1],
    ["overloaded", "a cure", PROVEN, SUCCESS, -1],
    ["in a lull of an overload", "a cure", PROVEN, SUCCESS, -1],
    ["past an overload", "a cure", PROVEN, SUCCESS, -1 + 10],
  ])("at a destination that is %s, %s changes the retries by $4", (state, _, call, ending, change) => {
    expect(STATES[state]().holding(15).play(1, ending, 100, call).retries - 15).toBeCloseTo(change, 6);
  });

  it.each<[string, Call, "allow" | "lift", Ending, number]>([
    ["a success", {}, "lift", SUCCESS, 0.004],
    ["a cure of a lifted call", {}, "lift", CURE, 0.004 - 1 + 3],
    ["a cure of another call", {}, "allow", CURE, 0.004],
    ["two lifted retries in vain", {}, "lift", { ...UNCLAIMED, retries: 2 }, -1],
    ["a lifted call whose error the callee claims", {}, "lift", { ...FAILURE, retries: 1 }, 0],
    ["a repeat of an unclaimed error in vain", OF_UNCLAIMED, "allow", UNCLAIMED, -1],
    ["such a repeat that cures", OF_UNCLAIMED, "allow", SUCCESS, 0.004 - 1 + 3],
  ])("%s changes the lifts by $4", (_, call, admission, ending, change) => {
    const destination = healthy().holding(15, 10);
    destination.send(call, admission).end(ending);
    expect(destination.lifts - 10).toBeCloseTo(change, 6);
  });

  it.each([
    [0, 200, 0],
    [0, 4200, 2],
    [-10, 3_600_000, 10],
    [25, 3_600_000, 25],
  ])("from %i retries, %i ms with no call make %i", (before, pauseMs, after) => {
    expect(new Destination().holding(before).wait(pauseMs).retries).toBeCloseTo(after, 6);
  });

  it.each<[State, string, Call, number]>([
    ["healthy", "a repeat", PROVEN, 0],
    ["failing", "a first attempt", {}, 1],
    ["failing", "a repeat", PROVEN, 1],
    ["hanging", "a repeat", PROVEN, 3],
    ["silent", "a first attempt", {}, 0],
    ["silent", "a repeat", PROVEN, 3],
    ["overloaded", "a repeat", PROVEN, 3],
  ])(
    "to a destination that is %s, %s leaves a deposit of $3 while it is in flight",
    (state, _, call, deposit) => {
      const destination = STATES[state]().holding(15);
      const sent = destination.send(call);
      const inFlight = destination.retries;
      sent.withdraw();
      expect([15 - inFlight, destination.retries]).toEqual([deposit, 15]);
    },
  );

  it("charges nothing for the calls that were in flight when an outage ended", () => {
    const destination = healthy().play(16, FAILURE).holding(1);
    const retried = destination.send();
    destination.play(1, SUCCESS);
    retried.end({ ...FAILURE, retries: 5 });
    expect(destination.retries).toBeGreaterThanOrEqual(10);
  });

  it("takes a slow-down for usual once it has lasted, though calls fail now and then", () => {
    const destination = healthy();
    for (let round = 0; round < 100; round++) destination.play(3, SUCCESS, 80).play(1, FAILURE, 80);
    expect(destination.holding(5).play(1, SUCCESS, 80, PROVEN).retries).toBeCloseTo(14, 6);
  });

  it("counts each end client once towards down, but for that client", () => {
    const destination = healthy().play(20, FAILURE, 1, { client: 1 });
    expect([destination.isDown(1), destination.isDown(2)]).toEqual([true, false]);
    for (let client = 2; client <= 8; client++) destination.play(1, FAILURE, 1, { client });
    expect(destination.isDown(9)).toBe(true);
  });
});

describe("the kind of a call", () => {
  const waitFor = (retryAfterMs: number): Ending => ({ ...FAILURE, retryAfterMs });

  // While the destination is up, and while it is down.
  it.each<[string, Ending | undefined, number, Call & { hasIds?: boolean }, string, string]>([
    ["an equal call", FAILURE, 16_000, {}, "proven", "proven"],
    ["an equal call, too late", FAILURE, 16_001, {}, "first", "first"],
    ["an equal call after a cancel", { outcome: "cancelled" }, 0, {}, "proven", "proven"],
    ["an equal write", FAILURE, 0, { isProvable: false }, "likely", "likely"],
    ["a call with other headers", FAILURE, 0, { fingerprint: 2 }, "likely", "likely"],
    ["a call with no ids", FAILURE, 0, { hasIds: false, isProvable: false, url: 2 }, "first", "likely"],
    ["such a call to the URL that was last served", FAILURE, 0, { hasIds: false }, "first", "first"],
    ["a call of another request", FAILURE, 0, { request: 2 }, "first", "first"],
    ["such a call with a counter", FAILURE, 0, { request: 2, hint: "retry" }, "likely", "likely"],
    ["Envoy's later attempt", waitFor(1000), 1000, { hint: "later attempt" }, "likely", "likely"],
    ["a call that waited as asked", waitFor(2000), 2000, {}, "invited", "invited"],
    ["a call that did not", waitFor(2000), 1999, {}, "proven", "proven"],
    ["a call that waited as asked, but under a second", waitFor(100), 999, {}, "proven", "proven"],
    ["the twin of a call in flight", undefined, 49, {}, "first", "first"],
    ["a call whose like has hung", undefined, 51, {}, "first", "likely"],
  ])("%s is $4, or when down $5", (_, ending, pauseMs, { hasIds, ...call }, ...kinds) => {
    const after = (destination: Destination) => destination.noteTry({ request: 1 }, ending).wait(pauseMs);
    const found = [healthy(), STATES.failing()].map((one) =>
      after(one).kindOf({ request: 1, ...call }, hasIds),
    );
    expect(found).toEqual(kinds);
  });

  it("is `first` after a failure from before the destination recovered", () => {
    const after = (failures: number) =>
      healthy().play(failures, FAILURE).noteTry({}, FAILURE).play(1, SUCCESS).kindOf({});
    expect([after(15), after(16)]).toEqual(["proven", "first"]);
  });
});

describe("after any history", () => {
  const flags = (names: string[]) => Object.fromEntries(names.map((name) => [name, fc.boolean()]));
  const anyCall = fc.record(
    { kind: fc.constantFrom(...KINDS), client: fc.constantFrom(0, 0, 1, 2), ...flags(Object.keys(TRAITS)) },
    { requiredKeys: ["kind"] },
  ) as fc.Arbitrary<Call>;
  const anyEnding = fc.record({
    outcome: fc.constantFrom("success", "success", "failure", "timeout", "unreached", "cancelled"),
    retries: fc.constantFrom(0, 0, 1, 2, 25),
    status: fc.constantFrom(503, 429),
    ...flags(["wasUnclaimed", "isFirm", "hasCallerLeft"]),
  }) as fc.Arbitrary<Ending>;
  /** Some equal calls begin, time passes, and some of the oldest or newest end alike. */
  const anyStep = fc.record({
    call: anyCall,
    begun: fc.nat(20),
    pauseMs: fc.constantFrom(0, 1, 20, 20, 200, 6000),
    ended: fc.nat(20),
    areNewest: fc.boolean(),
    ending: fc.option(anyEnding, { freq: 10 }),
  });
  const anyHistory = fc.record({
    switches: fc.oneof(
      fc.constant(ADAPTIVE),
      fc.record(flags(Object.keys(ADAPTIVE))) as fc.Arbitrary<typeof ADAPTIVE>,
    ),
    steps: fc.array(anyStep, { maxLength: 20, size: "max" }),
  });
  type History = typeof anyHistory extends fc.Arbitrary<infer T> ? T : never;

  function replay({ switches, steps }: History, check?: (destination: Destination, call: Call) => void) {
    const destination = new Destination(switches);
    const inFlight: ReturnType<Destination["send"]>[] = [];
    for (const { call, begun, pauseMs, ended, areNewest, ending } of steps) {
      for (let count = 0; count < begun; count++) {
        const admission = destination.admit(call);
        if (admission !== "answer") inFlight.push(destination.send(call, admission));
      }
      destination.wait(pauseMs);
      check?.(destination, call);
      for (const sent of inFlight.splice(areNewest ? -ended : 0, ended)) {
        if (ending) sent.end(ending);
        else sent.withdraw();
      }
      check?.(destination, call);
    }
    return destination;
  }

  property("admit changes nothing", 40, anyHistory, (history) => {
    replay(history, (destination, call) => expect(destination.isUnchangedByAdmit(call)).toBe(true));
  });

  const answered = new Set<string>();
  property(
    "only a retry is answered, and a likely one only while the destination is down",
    150,
    anyHistory,
    (history) => {
      replay(history, (destination, call) => {
        const kinds = KINDS.filter((kind) => destination.admit({ ...call, kind }) === "answer");
        const mayBe = destination.isDown(call.client) ? ["likely", "proven"] : ["proven"];
        expect(call.mayBeRefused === false ? [] : mayBe).toEqual(expect.arrayContaining(kinds));
        for (const kind of kinds) answered.add(kind);
      });
    },
  );

  it("those histories held answers of both kinds", () =>
    expect([...answered].sort()).toEqual(["likely", "proven"]));

  property("the balances are within their bounds", 300, anyHistory, (history) => {
    replay(history, ({ retries, lifts }) => {
      // A deposit is kept with less precision than a balance.
      const isWithin = (balance: number, cap: number) => balance > -10.001 && balance < cap + 0.001;
      if (!isWithin(retries, 30) || !isWithin(lifts, 20)) expect.fail(`${retries} retries, ${lifts} lifts`);
    });
  });

  property("5 s of successes give every retry back", 150, anyHistory, (history) => {
    const destination = replay(history).play(101, SUCCESS, 50);
    expect(destination.retries).toBeGreaterThanOrEqual(10);
    expect(destination.admit(PROVEN)).toMatch(/allow|lift/);
  });

  const anyOutage = fc.record({
    history: anyHistory,
    retries: fc.integer({ min: 1, max: 5 }),
    repeats: fc.nat(5),
  });
  property(
    "an outage gets what the bucket held, and one retry for ten calls",
    60,
    anyOutage,
    ({ history, retries, repeats }) => {
      const destination = replay({ ...history, switches: ADAPTIVE });
      const held = Math.max(destination.retries, 0);
      let made = 0;
      for (let first = 0; first < 200; first++) {
        for (const call of [{}, ...Array<Call>(repeats).fill(PROVEN)]) {
          const admission = destination.admit(call);
          if (admission === "answer") continue;
          const envoys = admission === "deny" ? 0 : retries;
          destination.send(call, admission).end({ ...FAILURE, retries: envoys });
          made += envoys + Number(call === PROVEN);
        }
      }
      // The last call may overdraw by its own retries.
      expect(made).toBeLessThanOrEqual(held + 20 + retries);
    },
  );
});
