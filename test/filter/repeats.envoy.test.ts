/** The sidecar answers a repeat itself only when it is one, or while all calls of its kind fail. */
import type { IncomingMessage } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, it } from "vitest";
import { answer, type EnvoySidecar } from "./envoy-sidecar.ts";
import { optionsFor, sharedSidecar, sideBySide } from "./envoy-suite.ts";
import {
  ABSORBED,
  atMost,
  curedByRetry,
  GRPC_CALL,
  grpcAnswer,
  holdOpen,
  repeat,
  shareServed,
  under,
  wasRefused,
} from "./envoy-traffic.ts";
import { times, traceparent, UNCLAIMED } from "./sidecar.ts";
import type { Fields, Handler, Message } from "./wire.ts";

const compare = sideBySide({}, ["plain", "0.2.0", "adaptive"]);

/** Runs `work` as the app, within one request. */
async function within<T>(
  sidecar: EnvoySidecar,
  work: (request: IncomingMessage) => Promise<T>,
  headers = {},
) {
  let result!: T;
  await sidecar.serve(async (request) => ((result = await work(request)), 200), { headers });
  return result;
}

describe("in an outage, with an app that tries five times,", () => {
  const observer = sharedSidecar(optionsFor("adaptive", { config: { mode: "observe" } }));

  async function outage(sidecar: EnvoySidecar, call: Message = {}) {
    const tries = await repeat(12, (index) => {
      const headers = { ...call.headers, traceparent: traceparent(index + 1) };
      return repeat(5, () => sidecar.send("outbound", under("none", { ...call, headers })));
    });
    const labels = { dependency: sidecar.dependencyName, mechanism: "absorb" };
    const counted = (mode: string) => sidecar.metric("buckstop_retries_removed_total", { ...labels, mode });
    const refused = tries.flat().filter(wasRefused);
    return { refused, enforced: await counted("enforce"), observed: await counted("observe") };
  }

  it.each([
    ["HTTP", answer(502), {}, { status: 502 }],
    ["gRPC", grpcAnswer(14), GRPC_CALL, { status: 200, headers: { "grpc-status": "14" } }],
  ])("a refused %s call says so to the app and in the log, and is counted", async (_, fault, call, reply) => {
    const results = await compare(async (sidecar) => {
      sidecar.dependency = fault;
      return { ...(await outage(sidecar, call)), reached: sidecar.attempts.length };
    });
    const { refused, enforced, reached } = results.adaptive;
    expect([results.plain.reached, results["0.2.0"].reached, reached]).toEqual([60, 60, atMost(30)]);
    expect([refused.length, enforced]).toEqual([60 - reached, 60 - reached]);
    expect(refused[0]).toMatchObject(reply);
    expect(refused[0]!.headers[ABSORBED]).toBe("true");
    expect(await refused[0]!.logged()).toMatchObject({ details: "buckstop_absorbed", reason: "absorbed" });
  });

  it("observe refuses nothing, and counts what it would", async () => {
    observer.dependency = answer(502);
    const { refused, enforced, observed } = await outage(observer);
    expect([refused, enforced, observer.attempts.length]).toEqual([[], 0, 60]);
    expect(observed).toBeGreaterThanOrEqual(30);
    expect(observed).toBeLessThanOrEqual(48);
  });
});

describe("after a single failure that the callee unclaimed, with no lifts,", () => {
  const sidecar = sharedSidecar(optionsFor("ownership", { config: { absorb: "repeats" } }));
  const post = (body: string, headers: Fields = {}): Message => ({ method: "POST", body, headers });
  const keyed = post("order", { "idempotency-key": "a1" });

  /** The dependency is well from its second call on, so a 200 shows that a call reached it. */
  const failOnce: Handler = (request, response) =>
    (sidecar.attempts.length === 1 ? answer(503, UNCLAIMED.headers) : answer(200))(request, response);

  it.each<[string, number, Message, Message]>([
    ["an equal GET", 503, {}, {}],
    ["a POST with the same idempotency key", 503, keyed, keyed],
    ["a POST with another key", 200, keyed, post("order", { "idempotency-key": "b2" })],
    ["another POST to that URL", 200, post("one"), post("two")],
    ["a POST with a retry counter", 200, post("one"), post("two", { "x-stainless-retry-count": "1" })],
    ["a failover with another header", 200, { headers: { region: "a" } }, { headers: { region: "b" } }],
  ])("%s gets %i", async (_, status, first, second) => {
    sidecar.dependency = failOnce;
    const reply = await within(sidecar, (request) =>
      sidecar.callFor(request, first).then(() => sidecar.callFor(request, second)),
    );
    expect(reply.status).toBe(status);
  });

  it("another user's request with the same trace id reaches the dependency", async () => {
    sidecar.dependency = failOnce;
    const traced = { traceparent: traceparent(1) };
    const callInTrace = (request: IncomingMessage) => sidecar.callFor(request);
    const first = await within(sidecar, callInTrace, traced);
    expect([first.status, (await within(sidecar, callInTrace, traced)).status]).toEqual([503, 200]);
  });
});

describe.each<[string, Fields]>([
  ["a request", {}, false],
  ["a retry that forwards its caller's counter", { "x-stainless-retry-count": "1" }, false],
  ["such a retry, each with an idempotency key", { "x-stainless-retry-count": "1" }, true],
])("a batch of 150 writes to one URL, in %s,", (_, counter, hasKeys) => {
  /** Returns the places of the writes that the sidecar answered. */
  const refusedInBatch = (isDead: (item: number) => boolean) =>
    compare(async (sidecar) => {
      const write = (request: IncomingMessage, item: number) => {
        sidecar.dependency = isDead(item) ? answer(503, UNCLAIMED.headers) : answer(200);
        const body = String(1000 + item);
        const headers = { ...counter, ...(hasKeys && { "idempotency-key": body }) };
        return sidecar.callFor(request, under("none", { method: "POST", body, headers }));
      };
      const replies = await within(
        sidecar,
        (request) => repeat(150, (item) => write(request, item)),
        counter,
      );
      return replies.flatMap((reply, item) => (wasRefused(reply) ? [item] : []));
    });
  const isCounted = Object.keys(counter).length > 0;

  it("loses nothing to seven dead items in a row, again and again", async () => {
    const refused = await refusedInBatch((item) => item % 10 >= 3);
    expect([refused.plain, refused.adaptive]).toEqual([[], []]);
    expect(refused["0.2.0"].length > 100).toBe(isCounted && !hasKeys);
  });

  it("loses at most ten good writes after 60 that failed", async () => {
    const { adaptive } = await refusedInBatch((item) => item < 60);
    expect(Math.min(...adaptive)).toBeGreaterThanOrEqual(8);
    expect(adaptive.filter((item) => item >= 60).length).toBeLessThanOrEqual(10);
  });
});

it("of two gRPC calls to one method, one that is retried after a conflict is stored, though the other met a dead shard", async () => {
  const [UNAVAILABLE, ABORTED] = [14, 10];
  const codes = await compare((sidecar) =>
    within(sidecar, async (request) => {
      const call = (headers: Fields = {}) =>
        sidecar.callFor(
          request,
          under("none", { ...GRPC_CALL, headers: { ...GRPC_CALL.headers, ...headers } }),
        );
      const answers = [grpcAnswer(ABORTED), grpcAnswer(UNAVAILABLE, undefined, UNCLAIMED.headers)];
      const open: (() => unknown)[] = [];
      const bothOpen = new Promise<void>((resolve) => {
        sidecar.dependency = (...exchange) => {
          const respond = answers[open.length]!;
          if (open.push(() => respond(...exchange)) === 2) resolve();
        };
      });
      const both = [call(), call()];
      await bothOpen;
      open[0]!();
      await Promise.race(both);
      open[1]!();
      await Promise.all(both);
      sidecar.dependency = grpcAnswer(0);
      return (await call({ "grpc-previous-rpc-attempts": "1" })).headers["grpc-status"];
    }),
  );
  expect(codes).toEqual({ plain: "0", "0.2.0": String(UNAVAILABLE), adaptive: "0" });
});

it("clients that wait as Retry-After asks get all their work done, as fast as the limiter allows", async () => {
  const left = await compare(async (sidecar) => {
    let jobs = times(45, (job) => job);
    for (let round = 0; round < 3; round++) {
      if (round > 0) await sleep(1050);
      const replies = await repeat(jobs.length, (place) => {
        // The refusals come first, so that the service looks down when the work that it takes is sent.
        sidecar.dependency = place >= jobs.length - 15 ? answer(200) : answer(429, { "retry-after": "1" });
        const job = jobs[place]!;
        const headers = { traceparent: traceparent(job + 1) };
        return sidecar.send("outbound", { method: job % 2 ? "GET" : "PUT", path: `/jobs/${job}`, headers });
      });
      jobs = jobs.filter((_, place) => replies[place]!.status !== 200);
    }
    return jobs.length;
  });
  expect(left).toMatchObject({ plain: 0, adaptive: 0 });
});

describe("at a gateway", () => {
  it.each<[string, (client: number) => Fields]>([
    ["address", (client) => ({ "x-forwarded-for": `192.0.2.${client}` })],
    ["cookie", (client) => ({ cookie: `session=${client}` })],
    ["authorization", (client) => ({ authorization: `Bearer ${client}` })],
  ])("end clients that differ in %s lose their repeats, and never a first try", async (_, headersOf) => {
    const results = await compare(async (sidecar) => {
      sidecar.dependency = answer(503);
      const send = (client: number, message: Message = { path: "/basket" }) =>
        sidecar.send("edge", under("none", { ...message, headers: headersOf(client) }));
      const clients = await repeat(50, (client) => repeat(5, () => send(client)), 4);
      const others = [
        await send(49, { path: "/basket?page=2" }),
        await send(49, { method: "DELETE", path: "/basket" }),
      ];
      return {
        load:
          clients
            .slice(20)
            .flat()
            .filter((reply) => !wasRefused(reply)).length / 30,
        firstTriesRefused: [...clients.map(([first]) => first!), ...others].filter(wasRefused).length,
      };
    });
    const unlimited = { load: 5, firstTriesRefused: 0 };
    expect(results).toEqual({
      plain: unlimited,
      "0.2.0": unlimited,
      adaptive: { ...unlimited, load: atMost(1.3) },
    });
  });

  it("one client that fails, cancels and repeats on purpose costs the others no retry", async () => {
    const served = await compare(async (sidecar) => {
      const order = (client: string, id: number) => ({ path: `/orders/${id}`, headers: { cookie: client } });
      sidecar.dependency = answer(503);
      await repeat(30, async (id) => {
        await sidecar.send("edge", order("spoiler", id));
        await (
          await holdOpen(sidecar, "edge", order("spoiler", id))
        )();
        await sidecar.send("edge", order("spoiler", id));
      });

      sidecar.dependency = curedByRetry;
      const byEnvoy = await repeat(5, (id) => sidecar.send("edge", order(`first-${id}`, id)));
      const byClient = await repeat(5, async (id) => {
        const send = (status: number) => {
          sidecar.dependency = answer(status);
          return sidecar.send("edge", under("none", order(`second-${id}`, id)));
        };
        return send(503).then(() => send(200));
      });
      return shareServed([...byEnvoy, ...byClient]);
    });
    expect(served).toMatchObject({ plain: 1, adaptive: 1 });
  });
});
