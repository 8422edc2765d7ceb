/** A dependency is charged with its own failures and successes, and with nobody else's. */
import { describe, expect, it } from "vitest";
import { answer, type EnvoySidecar } from "./envoy-sidecar.ts";
import { everyPreset, sideBySide, WITH_RELEASE } from "./envoy-suite.ts";
import {
  atLeast,
  atMost,
  attemptsPerCall,
  curedByRetry,
  GRPC_CALL,
  grpcStream,
  hang,
  holdOpen,
  repeat,
  shareServed,
  under,
} from "./envoy-traffic.ts";
import {
  ABORT,
  answeringRoutes,
  CLAIMED_CLUSTER,
  FORBIDDEN,
  LATER_FILTERS,
  OVER_THE_LIMIT,
  PREFLIGHT,
} from "./later-filters.ts";
import type { Message } from "./wire.ts";

const BREAKER = 4;
const answering = answeringRoutes({
  cluster_header: ":authority",
  retry_policy: { retry_on: "5xx", num_retries: 1 },
});

const compare = sideBySide(
  {
    laterFilters: LATER_FILTERS,
    routes: { edge: answering, outbound: answering },
    clusters: [
      "dead-outbound",
      "dead-edge",
      { name: "narrow", circuit_breakers: { thresholds: [{ max_requests: BREAKER, max_retries: 1024 }] } },
    ],
  },
  WITH_RELEASE,
);

const calls = (sidecar: EnvoySidecar, labels: Record<string, string> = {}) =>
  sidecar.metric("buckstop_calls_total", { dependency: sidecar.dependencyName, ...labels });

describe.each(["edge", "outbound"] as const)("at %s", (listener) => {
  it.each<[string, number, Message]>([
    ["a rate limit", 429, OVER_THE_LIMIT],
    ["an injected fault", 503, { headers: { [ABORT]: "503" } }],
    ["RBAC", 403, { headers: { [FORBIDDEN]: "1" } }],
    ["CORS", 200, PREFLIGHT],
  ])("the proxy's own reply for %s is no call of the dependency", async (_, status, message) => {
    const charged = await compare(async (sidecar) => {
      const reply = await sidecar.send(listener, message);
      expect([(await reply.logged()).status, sidecar.attempts.length]).toEqual([status, 0]);
      const owned = await sidecar.metric("buckstop_root_errors_total", { owner: sidecar.dependencyName });
      return owned + (await calls(sidecar));
    });
    expect(charged).toEqual({ plain: 0, "0.2.0": atLeast(1), ...everyPreset(0) });
  });

  it("a request that a later filter routes anew counts for the service that it reached", async () => {
    const dead = `dead-${listener}`;
    const results = await compare(async (sidecar) => {
      sidecar.dependency = answer(503);
      await repeat(40, () => sidecar.send(listener, { headers: { [CLAIMED_CLUSTER]: dead } }), 4);
      const failures = [await calls(sidecar, { dependency: dead }), await calls(sidecar)];
      sidecar.dependency = curedByRetry;
      return { failures, neighbourServed: shareServed(await repeat(5, () => sidecar.send(listener))) };
    });
    expect(results).toEqual({
      plain: { failures: [0, 0], neighbourServed: 1 },
      "0.2.0": expect.objectContaining({ failures: [0, 40] }),
      ...everyPreset({ failures: [40, 0], neighbourServed: 1 }),
    });
  });

  it("a gRPC watch that its client ends has succeeded", async () => {
    const successes = await compare(async (sidecar, subject) => {
      const client = new AbortController();
      sidecar.dependency = grpcStream;
      await sidecar.send(listener, { ...GRPC_CALL, signal: client.signal, onData: () => client.abort() });
      if (subject !== "plain")
        await sidecar.untilCounted(1, "buckstop_calls_total", { dependency: sidecar.dependencyName });
      return calls(sidecar, { outcome: "success" });
    });
    expect(successes).toMatchObject({ "0.2.0": 0, ...everyPreset(1) });
  });
});

it("preflights that the gateway answers earn a dead service no retries", async () => {
  const load = await compare(async (sidecar) => {
    sidecar.dependency = answer(503);
    const browse = async (user: number) => {
      await sidecar.send("edge", PREFLIGHT);
      return sidecar.send("edge", { path: PREFLIGHT.path, headers: { cookie: `user=${user}` } });
    };
    await repeat(40, browse, 4);
    const before = sidecar.attempts.length;
    await repeat(60, (user) => browse(40 + user), 4);
    return (sidecar.attempts.length - before) / 60;
  });
  expect(load).toMatchObject({ plain: 2, "0.2.0": atLeast(1.18), adaptive: atMost(1.17) });
});

it("an undo that succeeds at the same URL does not erase the failure of the write", async () => {
  const verdicts = await compare(async (sidecar) => {
    const reply = await sidecar.serve(async (request) => {
      for (const [body, status] of [["write", 503] as const, ["undo!", 200] as const]) {
        sidecar.dependency = answer(status);
        await sidecar.callFor(request, { method: "POST", path: "/graphql", body });
      }
      return 500;
    });
    return /^owner="([a-z]+).*reason=(\w+)/.exec((await reply.logged()).origin ?? "")?.slice(1);
  });
  expect(verdicts).toEqual({ "0.2.0": ["cart", "own"], ...everyPreset(["dependency", "passed"]) });
});

it("calls that overflow Envoy's circuit breaker give a hanging dependency no retries back", async () => {
  const load = await compare(async (sidecar) => {
    const call: Message = { protocol: "HTTP/2", authority: "narrow" };
    // One at a time, since calls in flight overdraw together.
    const timeOut = (count: number) =>
      repeat(count, () => sidecar.send("outbound", under("impatient", call)));
    sidecar.dependency = hang;
    await timeOut(20);

    const hangUps = await repeat(BREAKER, () => holdOpen(sidecar, "outbound", under("none", call)));
    const overflowed = await repeat(60, () => sidecar.send("outbound", call), 4);
    expect((await overflowed.at(-1)!.logged()).flags).toBe("UO");
    for (const hangUp of hangUps) await (await hangUp()).logged();
    return attemptsPerCall(await timeOut(8));
  });
  // The published rule does not limit timeouts.
  const held = atMost(1.25);
  expect(load).toEqual({ plain: 2, "0.2.0": atLeast(1.3), ownership: held, adaptive: held, uber: 2 });
});
