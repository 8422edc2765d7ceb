/** A busy, healthy sidecar rests. It still sees failures, keeps marks where they belong, and wakes for trouble. */
import { setMaxListeners } from "node:events";
import type { IncomingMessage, ServerResponse } from "node:http";
import { describe, expect, it } from "vitest";
import { waitFor } from "../../src/drill/envoy/wait.ts";
import { type Role, ROLES } from "../../src/filter/envoy-filter.ts";
import { MODULE_0_2_0 } from "../support/released.ts";
import { CLUSTER } from "./envoy-bootstrap.ts";
import { busySidecar, isResting, untilResting } from "./envoy-rest.ts";
import { answer, type EnvoySidecar } from "./envoy-sidecar.ts";
import {
  atMost,
  attemptsPerCall,
  curedByRetry,
  cutShort,
  GRPC_CALL,
  grpcAnswer,
  grpcStream,
  hang,
  keyed,
  LIFT,
  repeat,
  under,
} from "./envoy-traffic.ts";
import { CLAIM, ORIGIN, RETRIED, traceparent, UNCLAIMED, VETO } from "./sidecar.ts";
import { type Message, PROTOCOLS } from "./wire.ts";

const adaptive = { preset: "adaptive" };
const withToken = { ...adaptive, sendToken: true };
const WILDCARD = "outbound|80||*.shops.example";

// Falling asleep takes 10 s, and longer after each waking. So they start together, and each is woken once at most.
const restless = busySidecar({ config: { ...adaptive, rest: false } });
const calm = busySidecar({ config: withToken, listeners: ROLES, clusters: ["PassthroughCluster", WILDCARD] });
const budgeted = busySidecar({ config: { ...adaptive, retryBudget: { percent: 10 } } });
const hanging = busySidecar({ config: adaptive });
const exempting = { config: { ...adaptive, exempt: [{ path: "/reports" }] } };
const downloading = busySidecar(exempting);
const reporting = busySidecar(exempting);
const released = busySidecar({ ...exempting, module: MODULE_0_2_0 });
const crossed = busySidecar({
  config: withToken,
  envoy: { workers: 2, args: ["--component-log-level", "wasm:debug"] },
});

const wakes = (sidecar: EnvoySidecar, kind?: string) =>
  sidecar.metric("buckstop_wakes_total", kind ? { kind } : {});

/** Sends a request, and resolves once the app has it. The test then plays the app. */
async function openRequest(sidecar: EnvoySidecar, message?: Message) {
  let reply!: ReturnType<EnvoySidecar["send"]>;
  const [request, response] = await new Promise<[IncomingMessage, ServerResponse]>((resolve) => {
    sidecar.app = (...exchange) => resolve(exchange);
    reply = sidecar.send("inbound", message);
  });
  return { request, response, reply };
}

it("streams stay whole and are judged rightly, across falling asleep and waking", async () => {
  const sidecar = crossed;
  const [events, early] = [await openRequest(sidecar), await openRequest(sidecar)];
  expect(early.request.headers.baggage, "began awake").toContain("buckstop=");
  events.response.write("awake,");

  // Each open request takes the worker with the fewest connections, so two reach both.
  const late = await waitFor("both workers to rest", async () => {
    const pair = [await openRequest(sidecar), await openRequest(sidecar)];
    if (pair.every(({ request }) => request.headers.baggage === undefined)) return pair;
    for (const { response, reply } of pair) await Promise.all([response.end(), reply]);
    return false;
  });
  const traced = await openRequest(sidecar, { headers: { traceparent: traceparent(1) } });
  events.response.write("resting,");
  await sidecar.callFor(early.request);
  expect(sidecar.attempts[0]!.headers, "a token from before").not.toHaveProperty("baggage");

  sidecar.dependency = answer(503, UNCLAIMED.headers);
  const { headers } = await sidecar.callFor(traced.request, { headers: { "x-request-id": "alarm" } });
  expect([headers[CLAIM], headers[VETO], headers[ORIGIN]]).toEqual(["false", undefined, undefined]);
  await sidecar.callFor(early.request);
  for (const { response } of [early, traced, ...late]) response.writeHead(500).end();
  events.response.end("awake");

  expect(await events.reply).toMatchObject({ body: "awake,resting,awake", complete: true });
  // One is linked by its token, and one by its trace id, though it began at rest.
  for (const { reply } of [early, traced]) expect((await reply).headers[CLAIM]).toBe("false");
  for (const { reply } of late) {
    const origin = expect.stringMatching(/^owner="disk", reason=resting/);
    expect((await reply).headers).toMatchObject({ [CLAIM]: "true", [ORIGIN]: origin });
  }
  await expect.poll(() => sidecar.metric("buckstop_ledger_open"), { timeout: 30_000 }).toBe(0);

  await waitFor(
    "both workers to wake",
    async () => {
      const pair = [await openRequest(sidecar), await openRequest(sidecar)];
      for (const { response, reply } of pair) await Promise.all([response.end(), reply]);
      return pair.every(({ request }) => request.headers.baggage !== undefined);
    },
    5,
  );
  expect([await wakes(sidecar), await wakes(sidecar, "unclaimed")]).toEqual([1, 1]);
  expect(sidecar.decisions().filter(({ decision }) => decision === "wake")).toMatchObject([
    { request: "alarm", cause: "unclaimed", dependency: sidecar.dependencyName },
  ]);
});

describe("at rest", () => {
  const sidecar = calm;

  /** Plays a case on a sidecar that rests before it and after it. */
  function whileResting<T>(play: (given: T) => Promise<void>) {
    return async (given: T) => {
      await untilResting(sidecar);
      const before = await wakes(sidecar);
      await play(given);
      expect(await wakes(sidecar), "wakes").toBe(before);
      expect(await isResting(sidecar), "still resting").toBe(true);
    };
  }

  /** An unknown dependency counts as in trouble, so its first failure would wake the sidecar. */
  const showHealthy = (listener: Role, call?: Message) => repeat(256, () => sidecar.send(listener, call), 4);
  const calls = (outcome: string, dependency = sidecar.dependencyName) =>
    sidecar.metric("buckstop_calls_total", { dependency, outcome });

  it("requests are counted as such, and with rest: false none is", async () => {
    await untilResting(sidecar);
    await sidecar.untilCounted(100, "buckstop_requests_at_rest_total");
    expect(await restless.metric("buckstop_requests_total")).toBeGreaterThan(500);
    expect(await restless.metric("buckstop_requests_at_rest_total")).toBe(0);
    expect(await isResting(restless)).toBe(false);
  });

  it.each(["outbound", "edge", "relay"] as const)(
    "%s estimates successes, and counts a failure in gRPC trailers exactly",
    whileResting(async (listener) => {
      await showHealthy(listener);
      expect(Math.abs((await calls("success")) - 256)).toBeLessThanOrEqual(64);
      sidecar.dependency = grpcAnswer(14, 2);
      expect((await sidecar.send(listener, GRPC_CALL)).trailers["grpc-status"]).toBe("14");
      expect(await calls("failure")).toBe(1);
    }),
  );

  it(
    "a request that fails in its gRPC trailers, while no call did, is the service's own",
    whileResting(async () => {
      sidecar.app = grpcAnswer(13, 2);
      const { trailers } = await sidecar.send("inbound", GRPC_CALL);
      expect(trailers).toMatchObject({
        [CLAIM]: "true",
        [ORIGIN]: expect.stringContaining('"cart", reason=own'),
      });
      expect(await sidecar.metric("buckstop_verdicts_total", { reason: "own" })).toBe(1);
    }),
  );

  it(
    "a request keeps its own name, though hundreds pass while it is open",
    whileResting(async () => {
      const { response, reply } = await openRequest(sidecar, { path: "/slow/7" });
      sidecar.app = answer(200);
      await repeat(300, () => sidecar.send("inbound", { path: "/quick" }), 4);
      response.writeHead(500).end();
      expect((await reply).headers[CLAIM]).toBe("true");
      expect(await sidecar.metric("buckstop_verdicts_total", { endpoint: "GET /slow/{id}" })).toBe(1);
    }),
  );

  const CLAIMED = { [CLAIM]: "true", [ORIGIN]: 'owner="disk", reason=own, hops=0, layers=0' };
  const STRAY = { ...UNCLAIMED.headers, "buckstop-absorbed": "true" };
  const marksIn = (message: object) => JSON.stringify(message).match(/buckstop[\w-]*|error-claim/g) ?? [];

  it.each(["outbound", "edge"] as const)(
    "no mark on an answer gets past %s",
    whileResting(async (listener) => {
      await showHealthy(listener);
      for (const [dependency, message] of [
        [answer(200, STRAY), {}],
        [answer(503, CLAIMED), {}],
        [grpcAnswer(0, 1, STRAY), GRPC_CALL],
        [grpcAnswer(14, 1, CLAIMED), GRPC_CALL],
      ] as const) {
        sidecar.dependency = dependency;
        expect(marksIn(await sidecar.send(listener, message))).toEqual([]);
      }
    }),
  );

  const TOKEN = { baggage: ["a=1", `buckstop=${"f".repeat(28)}`] };
  const MARKS = [{ [LIFT]: "1" }, { "buckstop-enforce": "1" }, { [RETRIED]: "1" }, TOKEN];

  it.each(MARKS)(
    "a gateway drops an outsider's %j",
    whileResting(async (headers) => {
      await sidecar.send("edge", { headers });
      expect(marksIn(sidecar.attempts[0]!.headers)).toEqual([]);
    }),
  );

  it.each(MARKS.slice(0, 2))(
    "inbound keeps %j from the app",
    whileResting(async (headers) => {
      sidecar.app = (request, response) => response.end(JSON.stringify(request.headers));
      expect(JSON.parse((await sidecar.send("inbound", { headers })).body)).not.toMatchObject(headers);
    }),
  );

  it.each(MARKS.slice(2))(
    "an app that forwards %j does not send it to an external host",
    whileResting(async (marks) => {
      await sidecar.send("outbound", {
        authority: "api.example",
        headers: { ...marks, [CLUSTER]: "PassthroughCluster" },
      });
      expect(marksIn(sidecar.attempts[0]!.headers)).toEqual([]);
    }),
  );

  it.each(PROTOCOLS)(
    "clients that go away over %s, with their calls in flight, do not wake it",
    whileResting(async (protocol) => {
      const leaving = new AbortController();
      const { signal } = leaving;
      setMaxListeners(100, signal);
      sidecar.dependency = (request, response) => {
        if (protocol === "HTTP/2" && sidecar.attempts.length % 2) grpcStream(request, response);
        if (sidecar.attempts.length === 32) leaving.abort();
      };
      sidecar.app = (request) => sidecar.callFor(request, { protocol, signal });
      await repeat(32, () => sidecar.send("inbound", { protocol, signal }), 32);
      // A stream that had begun was not cancelled, but ended.
      await sidecar.untilCounted(protocol === "HTTP/2" ? 16 : 32, "buckstop_calls_total", {
        dependency: sidecar.dependencyName,
        outcome: "cancelled",
      });
    }),
  );

  it.each(
    [
      ["PassthroughCluster", "mail.example", "mail.example"],
      [WILDCARD, "north.shops.example", "_.shops.example"],
    ].map(([cluster, authority, label]) => ({ cluster, authority, label })),
  )(
    "a rare failure through $cluster counts for its host, and does not wake it",
    whileResting(async ({ cluster, authority, label }) => {
      const call = { authority, headers: { [CLUSTER]: cluster } };
      await showHealthy("outbound", call);
      sidecar.dependency = answer(503);
      await sidecar.send("outbound", call);
      expect(await calls("failure", label)).toBe(1);
    }),
  );
});

it("downloads that are cut short at rest are failures, and wake the sidecar", async () => {
  const [now, before] = await Promise.all(
    [downloading, released].map(async (sidecar) => {
      await untilResting(sidecar);
      await repeat(30, (id) => {
        const { handler, onData } = cutShort();
        sidecar.dependency = handler;
        return sidecar.send("outbound", keyed(id, { onData }));
      });
      await (await sidecar.send("inbound")).logged();
      return [await sidecar.metric("buckstop_calls_total", { outcome: "failure" }), await wakes(sidecar)];
    }),
  );
  expect({ now, before }).toEqual({ now: [30, 1], before: [0, 0] });
});

it("a request that is exempt keeps its retries, though it began at rest", async () => {
  const [now, before] = await Promise.all(
    [reporting, released].map(async (sidecar) => {
      await untilResting(sidecar);
      sidecar.dependency = answer(503);
      const report = async (request: IncomingMessage) => {
        await repeat(50, (page) => sidecar.callFor(request, { path: `/rows/${page}` }));
        return 200;
      };
      await sidecar.serve(report, { path: "/reports" });
      return sidecar.attempts.length;
    }),
  );
  expect({ now, before }).toEqual({ now: 100, before: atMost(80) });
});

it("a budget holds against retries that all succeed", async () => {
  await untilResting(budgeted);
  budgeted.dependency = curedByRetry;
  const replies = await repeat(600, (id) => budgeted.send("outbound", keyed(id)), 4);
  expect(attemptsPerCall(replies.slice(200))).toBeLessThanOrEqual(1.11);
  expect(await wakes(budgeted, "budget")).toBe(1);
});

it("a hang is caught within one call of a sidecar that never rests", async () => {
  await untilResting(hanging);
  const [withRest, without] = await Promise.all(
    [hanging, restless].map(async (sidecar) => {
      sidecar.dependency = hang;
      const replies = await repeat(20, (id) => sidecar.send("outbound", keyed(id, under("impatient"))));
      expect(replies.at(-1)!.attempts).toBe(1);
      return replies.filter(({ attempts }) => attempts > 1).length;
    }),
  );
  expect(withRest).toBeLessThanOrEqual(without! + 1);
  expect(await wakes(hanging, "timeout")).toBe(1);
});
