/** A caller whose retries cure asks the callee to lift its veto. The callee does, unless the error is firm. */
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, it } from "vitest";
import { CLUSTER } from "./envoy-bootstrap.ts";
import { answer } from "./envoy-sidecar.ts";
import { sharedSidecar } from "./envoy-suite.ts";
import { askingForVeto, GRPC_CALL, grpcAnswer, hang, LIFT, repeat, under } from "./envoy-traffic.ts";
import { CLAIM, ORIGIN, UNCLAIMED, VETO } from "./sidecar.ts";
import type { Handler, Message } from "./wire.ts";

const options = { config: { preset: "adaptive", rest: false }, clusters: ["PassthroughCluster"] };
const caller = sharedSidecar(options);
const callee = sharedSidecar(options);

const lifted: Message = { headers: { [LIFT]: "1" } };
const external: Message = {
  authority: "api.example",
  headers: { [CLUSTER]: "PassthroughCluster", [LIFT]: "1" },
};

describe.each(["outbound", "edge"] as const)("%s", (listener) => {
  /** Makes a call that gets this answer, and returns whether it carried a lift. */
  async function lifts(dependency: Handler, message?: Message): Promise<boolean> {
    caller.dependency = dependency;
    await caller.send(listener, message);
    return LIFT in caller.attempts.at(-1)!.headers;
  }
  async function failInPart(message?: Message): Promise<void> {
    for (const dependency of [answer(503, UNCLAIMED.headers), answer(200)]) await lifts(dependency, message);
  }

  it("lifts once a success has followed an unclaimed error", async () => {
    await failInPart();
    expect(await lifts(answer(200))).toBe(true);
  });

  it("drops a lift that it did not decide on", async () => {
    await lifts(answer(200));
    expect(await lifts(answer(200), lifted)).toBe(false);
  });

  it("never sends one to an external host", async () => {
    await failInPart(external);
    await lifts(answer(200), external);
    expect(caller.attempts.filter(({ headers }) => LIFT in headers)).toEqual([]);
  });

  it("keeps the retry that cures an error from two hops down, and counts the cure", async () => {
    await failInPart();
    caller.dependency = callee.behind("inbound");
    callee.app = callee.proxy();
    callee.dependency = (request, response) =>
      answer(callee.attempts.length <= 2 ? 503 : 200)(request, response);
    expect(await caller.send(listener)).toMatchObject({ status: 200, attempts: 2 });
    const labels = { dependency: caller.dependencyName, kind: "lifted", mode: "enforce" };
    expect(await caller.metric("buckstop_cures_total", labels)).toBe(1);
  });
});

describe("the callee", () => {
  /** Fails a request that asks for the veto, after a call that got this answer. Returns the marks of its own answer. */
  async function marksAfter(dependency: Handler, request: Message, call: Message = {}) {
    const asking = await askingForVeto(caller, 500);
    callee.dependency = dependency;
    const { headers } = await callee.serve((received) => callee.callFor(received, call).then(() => 500), {
      headers: { ...asking, ...request.headers },
    });
    return { claim: headers[CLAIM], veto: VETO in headers, firm: String(headers[ORIGIN]).endsWith(", firm") };
  }
  const FIRM = { claim: "false", veto: true, firm: true };

  it("keeps a lift from its app", async () => {
    callee.app = (request, response) => response.end(JSON.stringify(request.headers));
    expect(JSON.parse((await callee.send("inbound", lifted)).body)).not.toHaveProperty([LIFT]);
  });

  it.each<[string, Handler, Message, Message]>([
    ["a lifted error", answer(503), lifted, {}],
    ["a lifted timeout, while successes are not slow", hang, lifted, under("impatient")],
    ["an error whose caller did not ask", answer(503), { headers: { "buckstop-caller": undefined } }, {}],
    [
      "an error whose caller asked for another request",
      answer(503),
      { headers: { "x-request-id": "7" } },
      {},
    ],
  ])("sends no veto with %s, but still unclaims it", async (_, dependency, request, call) => {
    expect(await marksAfter(dependency, request, call)).toEqual({ claim: "false", veto: false, firm: false });
  });

  it("lets forged lifts change nothing for other requests, or for its own calls", async () => {
    const attemptsUnder = async (request: Message) => {
      callee.reset();
      await repeat(4, () => marksAfter(answer(503), request));
      const lifts = callee.attempts.map(({ headers }) => headers[LIFT]);
      return { lifts, next: await marksAfter(answer(503), {}) };
    };
    const honest = await attemptsUnder({});
    expect(honest.next).toEqual({ claim: "false", veto: true, firm: false });
    expect(await attemptsUnder(lifted)).toEqual(honest);
  });

  const firmBelow = { ...UNCLAIMED.headers, [ORIGIN]: `${String(UNCLAIMED.headers![ORIGIN])}, firm` };
  it.each<[string, Handler, Message]>([
    ["429", answer(429), under("eager")],
    ["RESOURCE_EXHAUSTED", grpcAnswer(8), under("eager", GRPC_CALL)],
    ["x-envoy-overloaded", answer(503, { "x-envoy-overloaded": "true" }), {}],
    ["an error that was firm further down", answer(503, firmBelow), {}],
  ])("vetoes despite a lift after %s", async (_, dependency, call) => {
    expect(await marksAfter(dependency, lifted, call)).toEqual(FIRM);
  });
});

describe("a callee whose dependency has slowed down, and turns calls away,", () => {
  const sidecar = sharedSidecar({
    config: { preset: "adaptive", rest: false, calmBelow: 0 },
  });

  it("vetoes despite a lift", async () => {
    const began = performance.now();
    await repeat(40, () => sidecar.send("outbound"));
    const usualMs = (performance.now() - began) / 40;
    sidecar.dependency = (_, response) => sleep(50 + 5 * usualMs).then(() => response.end());
    await repeat(6, () => sidecar.send("outbound"), 6);
    sidecar.dependency = answer(503);
    await repeat(7, (id) => sidecar.send("outbound", under("none", { path: `/?id=${id}` })));
    sidecar.app = sidecar.proxy();
    const headers = { ...(await askingForVeto(caller, 503)), ...lifted.headers };
    expect((await sidecar.send("inbound", { headers })).headers).toMatchObject({
      [VETO]: "buckstop",
      [ORIGIN]: expect.stringMatching(/, firm$/),
    });
  });
});
