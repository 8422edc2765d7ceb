import { describe, expect, it } from "vitest";
import { VERSION } from "../../src/package.ts";
import { LISTENERS, POLICY } from "./envoy-bootstrap.ts";
import { answer, type EnvoySidecar } from "./envoy-sidecar.ts";
import { sharedSidecar } from "./envoy-suite.ts";
import { CLAIM, ORIGIN, RETRIED, UNCLAIMED, VETO } from "./sidecar.ts";
import { STOP_SIGNALS } from "./stop-signals.ts";

/** Calls the app through outbound and then inbound, as if from another pod. Returns the number of attempts. */
async function timesTried(sidecar: EnvoySidecar): Promise<number> {
  sidecar.dependency = async (request, response) => {
    const { status, headers } = await sidecar.send("inbound");
    answer(status, headers)(request, response);
  };
  const { attempts } = await (await sidecar.send("outbound")).logged();
  return Number(attempts);
}

describe("under ownership", () => {
  const sidecar = sharedSidecar({ config: { preset: "ownership", sendToken: true } });

  it("each role reports itself, with labels that Envoy extracts", async () => {
    for (const role of LISTENERS) {
      const labels = {
        workload: "cart",
        filter: `buckstop-${role}`,
        role,
        mode: "enforce",
        version: VERSION,
      };
      expect(await sidecar.metric("buckstop_info", labels)).toBe(1);
    }
  });

  it("outbound keeps the veto and the origin from the app, and logs the origin", async () => {
    sidecar.dependency = answer(503, UNCLAIMED.headers);
    const reply = await sidecar.send("outbound");
    expect([CLAIM, VETO, ORIGIN].map((name) => reply.headers[name])).toEqual(["false", undefined, undefined]);
    expect(await reply.logged()).toMatchObject({
      verdict: "settled",
      reason: "passed",
      origin: UNCLAIMED.headers![ORIGIN],
    });
  });

  it("an app's error with no stop signal is retried", async () => {
    sidecar.app = answer(503);
    expect(await timesTried(sidecar)).toBe(2);
  });

  it.each(STOP_SIGNALS)("an app's error with %s: %s is not", async (name, value) => {
    sidecar.app = answer(503, { [name]: value });
    expect(await timesTried(sidecar)).toBe(1);
  });

  it.each(STOP_SIGNALS)("a dependency's %s: %s settles a call that nobody retried", async (name, value) => {
    sidecar.dependency = answer(503, { [name]: value });
    const call = await sidecar.send("outbound", { headers: { [POLICY]: "none" } });
    expect(call.headers).toMatchObject({ [name]: value, [CLAIM]: "false" });
  });

  it("the calls of a request that Envoy retried are marked", async () => {
    sidecar.dependency = async ({ headers }, response) => {
      const attempt = { "x-envoy-attempt-count": headers["x-envoy-attempt-count"] };
      if (headers[POLICY] === undefined) await sidecar.send("inbound", { headers: attempt });
      response.writeHead(503).end();
    };
    sidecar.app = async (request, response) =>
      response.end((await sidecar.callFor(request, { headers: { [POLICY]: "none" } })).body);
    await sidecar.send("edge");
    const calls = sidecar.attempts.filter(({ headers }) => headers[POLICY]);
    expect(calls.map(({ headers }) => RETRIED in headers)).toEqual([false, true]);
  });

  it("the edge drops an outsider's marks, obeys the veto, hides ours, and counts the owner", async () => {
    sidecar.dependency = answer(503, UNCLAIMED.headers, "sorry");
    const headers = { [RETRIED]: "1", baggage: "buckstop=forged,a=1" };
    const reply = await sidecar.send("edge", { path: "/orders/7", headers });
    expect(sidecar.attempts.map(({ headers }) => [headers[RETRIED], headers.baggage])).toEqual([
      [undefined, "a=1"],
    ]);
    expect([reply.status, reply.body]).toEqual([503, "sorry"]);
    expect(JSON.stringify(reply.headers)).not.toMatch(/buckstop|claim|ratelimited|should-retry/);
    expect((await reply.logged()).origin).toBe(UNCLAIMED.headers![ORIGIN]);
    const labels = { endpoint: "GET /orders/{id}", owner: "disk", hops: "2", layers: "1" };
    expect(await sidecar.metric("buckstop_root_errors_total", labels)).toBe(1);
  });
});

describe("with its own claim header, and Envoy's header_prefix", () => {
  const sidecar = sharedSidecar({
    config: {
      preset: "ownership",
      claimHeader: "x-mine",
      headerPrefix: "x-acme",
      retryBudget: { percent: 0 },
    },
    bootstrap: { header_prefix: "x-acme" },
  });

  it("the veto stops the retry, and the app sees the claim", async () => {
    sidecar.app = answer(503, { "x-mine": "false" });
    expect(await timesTried(sidecar)).toBe(1);
    const { headers } = await sidecar.send("outbound");
    expect(["x-mine", CLAIM, "x-acme-ratelimited"].map((name) => headers[name])).toEqual([
      "false",
      undefined,
      undefined,
    ]);
  });

  it("the budget takes retries away, and the dependency does not see how", async () => {
    sidecar.dependency = answer(503);
    for (let i = 0; i < 15; i++) await sidecar.send("outbound");
    expect(sidecar.attempts).toHaveLength(15 + 10);
    expect(sidecar.attempts.at(-1)!.rawHeaders.join()).not.toContain("max-retries");
  });
});

describe("with a bad config", () => {
  const sidecar = sharedSidecar({ config: { retryBudget: { percent: 0 }, linkByTiem: false } });

  it("Envoy starts, and says what is wrong", async () => {
    await expect
      .poll(() => sidecar.envoy.log())
      .toContain('bad config: linkByTiem: unknown key; did you mean "linkByTime"?');
    expect(await sidecar.metric("buckstop_info", { role: "unknown", mode: "inert" })).toBe(LISTENERS.length);
    expect(await sidecar.metric("buckstop_config_errors_total")).toBeGreaterThan(0);
  });

  it.each(LISTENERS)("%s leaves requests and responses as they are", async (role) => {
    const sent = { baggage: "buckstop=old", [RETRIED]: "1" };
    sidecar.app = sidecar.dependency = (request, response) =>
      response.writeHead(503, UNCLAIMED.headers).end(JSON.stringify(request.headers));
    const reply = await sidecar.send(role, { headers: sent });
    expect(JSON.parse(reply.body)).toMatchObject(sent);
    expect(reply.headers).toMatchObject(UNCLAIMED.headers!);
  });

  it("every call keeps its retry, and a stop signal gets no veto", async () => {
    sidecar.app = answer(503, { "x-should-retry": "false" });
    expect(await timesTried(sidecar)).toBe(2);
    for (let i = 0; i < 14; i++) await sidecar.send("outbound");
    expect(sidecar.attempts).toHaveLength(2 * 15);
  });
});
