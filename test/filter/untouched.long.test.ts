/** Routes, limits and advice that belong to others, and that the filter must leave as they are. */
import type { IncomingMessage } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, it } from "vitest";
import { CLUSTER } from "./envoy-bootstrap.ts";
import { type Answer, answer, type EnvoySidecar } from "./envoy-sidecar.ts";
import { everyPreset, sharedSidecar, sideBySide } from "./envoy-suite.ts";
import { GRPC_CALL, repeat } from "./envoy-traffic.ts";
import { traceparent, UNCLAIMED } from "./sidecar.ts";
import { endToEnd, type Fields, type Message } from "./wire.ts";

const SHOULD_RETRY = "x-should-retry";

/** Sends a request, whose app makes one call. Returns the call's reply. */
async function callWithin(sidecar: EnvoySidecar, request: Message, call: Message = {}) {
  let reply!: Answer;
  await sidecar.serve(async (received) => {
    reply = await sidecar.callFor(received, call);
    return 200;
  }, request);
  return reply;
}

describe.each(["observe", "enforce"])("in %s, the token", (mode) => {
  const ROUTE = "x-test-route";
  const MATCHERS = {
    exact: { string_match: { exact: "env=preview" } },
    prefix: { string_match: { prefix: "env=preview" } },
    regex: { string_match: { safe_regex: { regex: "env=[a-z]+" } } },
    present: { present_match: true },
    absent: { present_match: false },
  };
  const routesTo = (cluster: string, path: string) =>
    Object.entries(MATCHERS).map(([name, matcher]) => ({
      name,
      match: { path: `/${path}/${name}`, headers: [{ name: "baggage", ...matcher }] },
      route: { cluster },
      response_headers_to_add: [{ header: { key: ROUTE, value: name } }],
    }));
  const options = {
    config: { mode, sendToken: true, exempt: [{ dependency: "legacy" }] },
    clusters: ["PassthroughCluster", "legacy", "preview"],
    routes: { inbound: routesTo("app", "in"), outbound: routesTo("preview", "out") },
  };
  const compare = sideBySide(options);
  const tokenless = sharedSidecar({ ...options, config: { mode } });

  describe.each([
    ["exact", "env=preview", "exact", "default"],
    ["prefix", "env=preview,user=7", "prefix", "default"],
    ["regex", "env=test", "regex", "default"],
    ["present", undefined, "default", "present"],
    ["absent", undefined, "absent", "default"],
  ])("and a route that matches baggage: %s", (matcher, baggage, right, wrong) => {
    const headers = { baggage, traceparent: traceparent(1) };
    const expected = { plain: right, ...everyPreset(right) };

    it("outbound takes the same route", async () => {
      const routes = await compare(async (sidecar) => {
        const call = await callWithin(sidecar, { headers }, { path: `/out/${matcher}` });
        return call.headers[ROUTE] ?? "default";
      });
      expect(routes).toEqual(expected);
    });

    const inboundRoute = async (sidecar: EnvoySidecar) =>
      (await sidecar.send("inbound", { path: `/in/${matcher}`, headers })).headers[ROUTE] ?? "default";

    // The token is all the baggage of a request that came with none. docs/transparency.md lists this limit.
    it(`inbound takes the same route${baggage ? "" : " only without sendToken"}`, async () => {
      expect(await compare(inboundRoute)).toEqual({ ...expected, ...everyPreset(baggage ? right : wrong) });
      expect(await inboundRoute(tokenless)).toBe(right);
    });
  });

  describe.each<[string, Message]>([
    ["a service of the mesh", {}],
    ["an external host", { authority: "api.example", headers: { [CLUSTER]: "PassthroughCluster" } }],
    ["an exempt dependency", { authority: "legacy" }],
  ])("does not reach %s", (_, call) => {
    it.each([undefined, "a=1", "a=1 , b=2;p ,c=%20", "a=1,,b=2,", ""])(
      "which gets the baggage %j",
      async (baggage) => {
        const received = await compare(async (sidecar) => {
          await callWithin(sidecar, { headers: { baggage } }, call);
          return sidecar.attempts[0]!.headers.baggage;
        });
        expect(received).toEqual({ plain: baggage, ...everyPreset(baggage) });
      },
    );
  });

  it("a call counts for the dependency that its route leads to without the token", async () => {
    const calls = await compare(async (sidecar) => {
      const count = () => sidecar.metric("buckstop_calls_total", { dependency: "preview" });
      const before = await count();
      await callWithin(sidecar, { headers: { baggage: "env=preview" } }, { path: "/out/exact" });
      return (await count()) - before;
    });
    expect(calls).toEqual({ plain: 0, ...everyPreset(1) });
  });

  it("does not push a call past its callee's limit", async () => {
    const bytesOf = ({ rawHeaders }: IncomingMessage) => rawHeaders.join("").length;
    const served = await compare(async (sidecar) => {
      sidecar.dependency = (request, response) =>
        response.writeHead(bytesOf(request) > 8192 ? 431 : 200).end();
      const replies = await repeat(30, (step) => {
        const headers = { cookie: "x".repeat(7850 + 10 * step), "x-b3-spanid": "1" };
        return callWithin(sidecar, {}, { headers });
      });
      return replies.filter(({ status }) => status === 200).length;
    });
    expect(served.plain).toBeLessThan(30);
    expect(served).toMatchObject(everyPreset(served.plain));
  });

  it("still links a call to its request, and the trace id does where a route keeps the token out", async () => {
    const links = await compare(async (sidecar) => {
      const count = () =>
        Promise.all(["token", "trace"].map((kind) => sidecar.metric("buckstop_links_total", { kind })));
      const before = await count();
      const headers = { baggage: "env=preview", traceparent: traceparent(2) };
      for (const path of ["/", "/in/exact"]) await callWithin(sidecar, { path, headers });
      return (await count()).map((after, index) => after - before[index]!);
    });
    expect(links).toEqual({ plain: [0, 0], ...everyPreset([1, 1]) });
  });
});

describe("advice on retrying", () => {
  const compare = sideBySide({
    config: { pins: [{ dependency: "ads", class: "fail-open" }] },
    clusters: ["ads"],
  });

  describe.each<[number, Fields]>([
    [429, { "retry-after": "2" }],
    [503, { "retry-after": "Wed, 21 Oct 2037 07:28:00 GMT" }],
    [429, { "retry-after-ms": "20" }],
    [503, { "retry-after-ms": "20" }],
  ])("a %i with %j", (status, advice) => {
    it("gets no stop signal", async () => {
      const signals = await compare(async (sidecar) => {
        sidecar.dependency = answer(status, { ...UNCLAIMED.headers, ...advice });
        const { headers } = await callWithin(sidecar, {});
        expect(headers).toMatchObject(advice);
        return headers[SHOULD_RETRY];
      });
      expect(signals).toEqual({ plain: undefined, ...everyPreset(undefined) });
    });
  });

  it.each<Fields>([{ "retry-after": "1" }, { "retry-after-ms": "20" }])(
    "a client that gets %j may repeat its call after a second",
    async (advice) => {
      const statuses = await compare(async (sidecar) => {
        const reply = await sidecar.serve(async (request) => {
          const attempt = (count: string) =>
            sidecar.callFor(request, { headers: { "x-stainless-retry-count": count } });
          sidecar.dependency = answer(429, { ...UNCLAIMED.headers, ...advice });
          await attempt("0");
          await sleep(1050);
          sidecar.dependency = answer(200);
          return (await attempt("1")).status;
        });
        return reply.status;
      });
      expect(statuses).toEqual({ plain: 200, ...everyPreset(200) });
    },
  );

  /** The app calls a dependency that fails, and then fails with the headers that `respond` makes of that. */
  async function signalSentUp(sidecar: EnvoySidecar, call: Message, respond: (shown: Fields) => Fields) {
    sidecar.dependency = answer(503, UNCLAIMED.headers);
    sidecar.app = async (request, response) =>
      response.writeHead(500, respond((await sidecar.callFor(request, call)).headers)).end();
    return (await sidecar.send("inbound")).headers[SHOULD_RETRY];
  }

  it.each([
    ["an optional", { authority: "ads" }],
    ["a required", {}],
  ])("the app's own stop signal passes, though %s call got one", async (_, call) => {
    const signals = await compare((sidecar) =>
      signalSentUp(sidecar, call, () => ({ [SHOULD_RETRY]: "false" })),
    );
    expect(signals).toEqual({ plain: "false", ...everyPreset("false") });
  });

  it("the filter's own does not, though the app copies every header", async () => {
    const signals = await compare((sidecar) => signalSentUp(sidecar, {}, endToEnd));
    expect(Object.values(signals).filter(Boolean)).toEqual([]);
  });
});

describe.each([
  [true, ["GET /users/alice/orders", "GET /blog/my-first-post"]],
  [false, ["other"]],
])("with nameByPath: %s", (nameByPath, namesOfPaths) => {
  const checkout = (cluster: string) => [{ name: "checkout", match: { prefix: "/pay" }, route: { cluster } }];
  const sidecar = sharedSidecar({
    config: { nameByPath, endpoints: ["GET /teams/{name}"] },
    routes: { inbound: checkout("app"), edge: checkout("dependency-0") },
  });

  it("templates, gRPC methods and routes name endpoints, and paths only if it is true", async () => {
    sidecar.dependency = answer(503);
    const paths = ["/users/alice/orders", "/blog/my-first-post", "/teams/alice", "/pay/alice"];
    for (const message of [...paths.map((path) => ({ path })), GRPC_CALL]) {
      await sidecar.serve(async (request) => (await sidecar.callFor(request)).status, message);
      await sidecar.send("edge", message);
    }
    const samples = await sidecar.envoy.metrics();
    for (const metric of ["verdicts_total", "edge_samples_total", "root_errors_total"]) {
      const named = samples
        .filter(({ name }) => name === `buckstop_${metric}`)
        .map(({ labels }) => labels.endpoint);
      expect(new Set(named), metric).toEqual(
        new Set(["GET /teams/{name}", "checkout", "shop.Stock/Take", ...namesOfPaths]),
      );
    }
  });
});
