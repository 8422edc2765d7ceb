import { once } from "node:events";
import { connect } from "node:net";
import { Client, credentials, type StatusObject } from "@grpc/grpc-js";
import { describe, expect, it, onTestFinished } from "vitest";
import { LOOPBACK } from "../../src/drill/net/wire.ts";
import type { Role } from "../../src/filter/envoy-filter.ts";
import { HOSTLESS, LISTENERS, POLICY, REFUSING } from "./envoy-bootstrap.ts";
import { answer } from "./envoy-sidecar.ts";
import { sharedSidecar } from "./envoy-suite.ts";
import { cutShort, GRPC_CALL, grpcAnswer, under } from "./envoy-traffic.ts";
import { CLAIM, ORIGIN, VETO } from "./sidecar.ts";
import { type Handler, type Message, PROTOCOLS } from "./wire.ts";

const sidecar = sharedSidecar({ config: { preset: "ownership", sendToken: true, nameByPath: true } });

/** For a count that Envoy makes when it tears a stream down, a little after the client has its answer. */
const eventually = (name: string, labels?: Record<string, string>) =>
  expect.poll(() => sidecar.metric(name, labels), { timeout: 30_000 });

const callsThatEnded = (outcome: string, dependency = sidecar.dependencyName) =>
  eventually("buckstop_calls_total", { dependency, outcome });

describe.each(PROTOCOLS)("over %s", (protocol) => {
  /** A request whose app makes one call and then fails. */
  const failAfter = (call: Message = {}) =>
    sidecar.serve((request) => sidecar.callFor(request, { protocol, ...call }).then(() => 500), { protocol });

  it("a success passes with its body, and only the app sees the token in its baggage", async () => {
    const body = "0123456789".repeat(20_000);
    sidecar.dependency = (request, response) => request.pipe(response);
    let baggage: unknown;
    sidecar.app = async (request, response) => {
      baggage = request.headers.baggage;
      response.end((await sidecar.callFor(request, { protocol, method: "POST", body })).body);
    };
    const reply = await sidecar.send("inbound", { protocol, headers: { baggage: ["a=1", "b=2"] } });
    expect(reply.body === body).toBe(true);
    expect(reply.headers).not.toHaveProperty([CLAIM]);
    expect(baggage).toMatch(/^buckstop=\w+,a=1,b=2$/);
    expect(sidecar.attempts[0]!.headers.baggage).toBe("a=1,b=2");
    expect(await reply.logged()).toMatchObject({ verdict: null, reason: null, origin: null });
  });

  it("a failure of the app's own is claimed", async () => {
    sidecar.app = answer(500);
    const reply = await sidecar.send("inbound", { protocol });
    const origin = 'owner="cart", reason=own, hops=0, layers=0';
    expect(reply.headers).toMatchObject({ [CLAIM]: "true", [ORIGIN]: origin });
    expect(reply.headers).not.toHaveProperty([VETO]);
    expect(await reply.logged()).toMatchObject({ verdict: "claim", reason: "own", origin });
  });

  it.each([
    ["claimed", { [CLAIM]: "true" }, 2, "layers=1"],
    ["unclaimed", { [CLAIM]: "false", [VETO]: "buckstop" }, 1, "layers=0"],
  ])("a dependency's %s failure is passed on with the veto", async (_, headers, attempts, layers) => {
    sidecar.dependency = answer(503, headers);
    const reply = await failAfter();
    const origin = `owner="${sidecar.dependencyName}", reason=passed, hops=1, ${layers}`;
    expect(sidecar.attempts).toHaveLength(attempts);
    expect(reply.headers).toMatchObject({ [CLAIM]: "false", [VETO]: "buckstop", [ORIGIN]: origin });
    expect(await reply.logged()).toMatchObject({ verdict: "unclaim", reason: "passed", origin });
  });

  it.each<[string, string, string, Message, Handler]>([
    ["has no retry policy", "unretried", "failure", { headers: { [POLICY]: "none" } }, answer(503)],
    ["is reset", "passed", "failure", {}, (_, response) => response.destroy(new Error("reset"))],
    ["times out", "passed", "timeout", { headers: { [POLICY]: "impatient" } }, () => {}],
    ["is refused a connection", "unreached", "unreached", { authority: REFUSING }, answer(200)],
    ["finds no host", "unreached", "unreached", { authority: HOSTLESS }, answer(200)],
  ])("a call that %s gives %s", async (_, reason, outcome, call, dependency) => {
    const labels = { dependency: call.authority ?? sidecar.dependencyName, outcome };
    const before = await sidecar.metric("buckstop_calls_total", labels);
    sidecar.dependency = dependency;
    expect((await failAfter(call)).headers[ORIGIN]).toContain(
      `owner="${labels.dependency}", reason=${reason}`,
    );
    expect(await sidecar.metric("buckstop_calls_total", labels)).toBe(before + 1);
  });

  it("a call whose body is cut short has failed", async () => {
    const { handler, onData } = cutShort();
    sidecar.dependency = handler;
    const reply = await sidecar.serve(async (request) => {
      await sidecar.callFor(request, { protocol, onData });
      await callsThatEnded("failure").toBe(1);
      return 500;
    });
    expect(reply.headers[ORIGIN]).toContain("reason=unretried");
  });

  it("a response whose body is cut short is counted as the app's failure", async () => {
    const { handler, onData } = cutShort();
    sidecar.app = handler;
    const path = `/cut/${protocol === "HTTP/2" ? "new" : "old"}`;
    const reply = await sidecar.send("inbound", { protocol, path, onData });
    expect([reply.status, reply.body]).toEqual([200, "half"]);
    expect((await reply.logged()).flags).toMatch(/^(UPE|UC|UR)$/);
    await eventually("buckstop_verdicts_total", { endpoint: `GET ${path}`, reason: "own" }).toBe(1);
  });

  it("Envoy's own reply for an app that crashes is claimed", async () => {
    sidecar.app = (_, response) => response.destroy(new Error("crash"));
    const { status, headers } = await sidecar.send("inbound", { protocol });
    expect([status >= 502, headers[CLAIM]]).toEqual([true, "true"]);
  });

  it("a caller that leaves cancels the call, and leaves nothing open", async () => {
    const caller = new AbortController();
    const { signal } = caller;
    sidecar.dependency = () => caller.abort();
    sidecar.app = (request) => sidecar.callFor(request, { protocol, signal });
    await sidecar.send("inbound", { protocol, signal });
    await callsThatEnded("cancelled").toBe(1);
    await eventually("buckstop_ledger_open").toBe(0);
  });

  it("HEAD keeps its length, and its failure gets a verdict", async () => {
    sidecar.app = answer(200, { "content-length": "1234" });
    const { headers, body } = await sidecar.send("inbound", { protocol, method: "HEAD" });
    expect([headers["content-length"], body]).toEqual(["1234", ""]);
    sidecar.app = answer(503);
    expect((await sidecar.send("inbound", { protocol, method: "HEAD" })).headers[CLAIM]).toBe("true");
  });

  it.each(LISTENERS)(
    "server-sent events pass %s one by one, and a listener that leaves is no failure",
    async (role) => {
      const listener = new AbortController();
      let next = (): unknown => undefined;
      let sent = 0;
      sidecar.app = sidecar.dependency = (_, response) => {
        response.writeHead(200, { "content-type": "text/event-stream" });
        next = () => (++sent > 3 ? listener.abort() : response.write(`data: ${sent}\n\n`));
        next();
      };
      const reply = await sidecar.send(role, {
        protocol,
        path: "/events",
        signal: listener.signal,
        onData: () => next(),
      });
      expect(reply.body).toBe("data: 1\n\ndata: 2\n\ndata: 3\n\n");
      await reply.logged();
      if (role === "inbound") await eventually("buckstop_ledger_open").toBe(0);
      else await callsThatEnded("success").toBe(1);
      expect(await sidecar.metric("buckstop_verdicts_total", { endpoint: "GET /events" })).toBe(0);
    },
  );
});

describe.each(LISTENERS)("through %s", (role) => {
  it.each([
    ["WebSocket", "GET /chat HTTP/1.1\r\nconnection: upgrade\r\nupgrade: websocket", "101"],
    ["CONNECT", "CONNECT db:5432 HTTP/1.1", "200"],
  ])("%s carries bytes both ways, and holds no place in the ledger", async (_, head, status) => {
    const socket = connect(sidecar.envoy.port(role), LOOPBACK).setEncoding("latin1");
    onTestFinished(() => void socket.destroy());
    const exchange = async (text: string) => {
      socket.write(text, "latin1");
      return String(await once(socket, "data"));
    };
    expect(await exchange(`${head}\r\nhost: ${sidecar.dependencyName}\r\n\r\n`)).toContain(
      `HTTP/1.1 ${status}`,
    );
    for (const bytes of ["\x81\x02hi", "\x00\xff\r\n"]) expect(await exchange(bytes)).toBe(bytes);
    await eventually("buckstop_ledger_open").toBe(0);
  });
});

describe("over gRPC", () => {
  /** What a real client makes of a streaming method. */
  async function read(role: Role) {
    const options = { "grpc.default_authority": sidecar.dependencyName, "grpc.enable_http_proxy": 0 };
    const client = new Client(
      `${LOOPBACK}:${sidecar.envoy.port(role)}`,
      credentials.createInsecure(),
      options,
    );
    onTestFinished(() => client.close());
    const same = (bytes: Buffer) => bytes;
    const stream = client.makeServerStreamRequest("/shop.Cart/List", same, same, Buffer.from("a"));
    let messages = 0;
    stream.on("data", () => messages++).on("error", () => {});
    const { code, metadata } = await new Promise<StatusObject>((resolve) => stream.on("status", resolve));
    return { code, messages, metadata: metadata.getMap() };
  }

  function respondAfterCall(response: Handler): void {
    sidecar.app = async (request, reply) => {
      await sidecar.callFor(request.resume(), GRPC_CALL);
      response(request, reply);
    };
  }

  it("a trailers-only failure is retried, and passed on with the veto", async () => {
    sidecar.dependency = grpcAnswer(14);
    respondAfterCall(grpcAnswer(14));
    expect(await read("inbound")).toMatchObject({
      code: 14,
      metadata: { [CLAIM]: "false", [VETO]: "buckstop" },
    });
    expect(sidecar.attempts).toHaveLength(2);
    expect(
      await sidecar.metric("buckstop_verdicts_total", { endpoint: "shop.Cart/List", reason: "passed" }),
    ).toBe(1);
  });

  it("a stream that fails in its trailers keeps its messages, and is unclaimed there", async () => {
    sidecar.dependency = grpcAnswer(14);
    respondAfterCall(grpcAnswer(13, 3));
    const result = await read("inbound");
    expect(result).toMatchObject({ code: 13, messages: 3, metadata: { [CLAIM]: "false" } });
    expect(result.metadata).not.toHaveProperty([VETO]);
  });

  it("a call that fails in its trailers cannot be retried, so the retry is handed up", async () => {
    sidecar.dependency = grpcAnswer(14, 1);
    respondAfterCall(grpcAnswer(14));
    expect((await read("inbound")).metadata[ORIGIN]).toContain("reason=unretried");
    expect(sidecar.attempts).toHaveLength(1);
  });

  it.each([
    [0, 3],
    [5, undefined],
  ])("the status %i is no failure", async (code, messages) => {
    sidecar.app = sidecar.dependency = grpcAnswer(code, messages);
    for (const role of LISTENERS) {
      const result = await read(role);
      expect(result).toMatchObject({ code, messages: messages ?? 0 });
      expect(result.metadata).not.toHaveProperty([CLAIM]);
    }
    await callsThatEnded("success").toBe(2);
  });

  it("a settled failure tells the client not to retry, also when it is Envoy's own reply", async () => {
    sidecar.dependency = () => {};
    const { headers } = await sidecar.send("outbound", under("impatient", GRPC_CALL));
    expect(headers).toMatchObject({ ":status": 200, "grpc-retry-pushback-ms": "-1" });
  });
});
