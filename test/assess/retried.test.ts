/** Only what a mesh would retry counts, and under the policy that the mesh would give it. */
import { describe, expect, test } from "vitest";
import { toYaml } from "../../src/deploy/yaml-output.ts";
import { assessContent, assessFiles, dependencyList, edgeNames, saved, span } from "./support.ts";

const retriesOf = ({ edges }) =>
  Object.fromEntries(edges.map(({ from, to, retries }) => [`${from}>${to}`, retries]));
const front = span("1", undefined, "front", "SERVER");
const HTTP = { "http.method": "GET" };

describe("a redirect", () => {
  const during = (timestamp, duration, status = 200, tags = {}) => ({
    name: `at ${timestamp}`,
    timestamp,
    duration,
    tags: { "http.status_code": String(status), ...tags },
  });
  const rest = [
    span("8", "7", "news", "CLIENT", during(510, 50)),
    span("9", "8", "feed", "SERVER", during(520, 20)),
  ];

  test.each([
    ["another service", "auth"],
    ["the same service", "news"],
  ])("that a browser follows from %s starts a new request", async (_, first) => {
    const result = await assessContent([
      span("1", undefined, first, "SERVER", during(100, 50, 303)),
      span("7", "1", "news", "SERVER", during(500, 90)),
      ...rest,
    ]);
    expect(edgeNames(result)).toEqual(["news>feed"]);
    expect(result.roots).toMatchObject([{ service: "news", endpoint: "at 500", today: { radius: 1 } }]);
    expect(result.input.orphans).toBe(0);
  });

  test("that a service follows is that service's second call", async () => {
    const result = await assessContent([
      front,
      span("2", "1", "front", "CLIENT", during(90, 600)),
      span("3", "2", "auth", "SERVER", during(100, 50, 307)),
      span("7", "3", "news", "SERVER", during(500, 90)),
      ...rest,
    ]);
    expect(edgeNames(result)).toEqual(["front>auth", "front>news", "news>feed"]);
  });

  test("is not followed by the gateway that passed it on", async () => {
    const result = await assessContent([
      span("1", undefined, "door", "CLIENT", during(90, 70, 302, { component: "proxy", node_id: "router~" })),
      span("2", "1", "auth", "SERVER", during(100, 50, 302)),
      span("7", "2", "news", "SERVER", during(500, 90)),
      ...rest,
    ]);
    expect(edgeNames(result)).toEqual(["door>auth", "news>feed"]);
  });

  test("is seen at the end of a visit whose pages share a trace", async () => {
    const result = await assessContent([
      span("a", undefined, "auth", "SERVER", { timestamp: 9 }),
      span("1", "a", "auth", "SERVER", during(10, 20)),
      span("2", "1", "auth", "SERVER", during(100, 50, 302)),
      span("7", "2", "news", "SERVER", during(500, 90)),
      ...rest,
    ]);
    expect(edgeNames(result)).toEqual(["news>feed"]);
  });

  test("is not read into a call whose callee's clock is ahead", async () => {
    const result = await assessContent([
      span("1", undefined, "auth", "SERVER", during(100, 50)),
      span("2", "1", "accounts", "SERVER", during(900, 20)),
    ]);
    expect(edgeNames(result)).toEqual(["auth>accounts"]);
  });

  test.each([
    ["no duration", { timestamp: 140 }, ["news>feed"]],
    ["a redirect's status", during(130, 10, 302), ["news>feed"]],
    ["a duration", during(130, 10), ["auth>news", "news>feed"]],
  ])("is told by a client span with %s, whose callee begins after the request", async (_, client, edges) => {
    const result = await assessContent([
      span("1", undefined, "auth", "SERVER", during(100, 50)),
      span("2", "1", "auth", "CLIENT", { ...client, remoteEndpoint: { serviceName: "news" } }),
      span("7", "2", "news", "SERVER", during(500, 90)),
      ...rest,
    ]);
    expect(edgeNames(result)).toEqual(edges);
  });

  test("leaves the calls that were made before it", async () => {
    const result = await assessContent([
      span("1", undefined, "auth", "SERVER", during(100, 50, 302)),
      span("2", "1", "accounts", "SERVER", during(110, 20)),
    ]);
    expect(edgeNames(result)).toEqual(["auth>accounts"]);
  });
});

describe("datastores and brokers", () => {
  test.each([
    ["books", { "sql.query": "select 2" }, 0],
    ["books", { "db.statement": "GET k" }, 0],
    ["memcached", {}, 0],
    ["redis-basket", {}, 0],
    ["redis-api", {}, 1],
    ["redistribution", {}, 1],
    ["books.postgres", {}, 1],
    ["mongo", HTTP, 1],
  ])("a call to %s with the tags %j has %i retries", async (serviceName, tags, retries) => {
    const call = span("2", "1", "front", "CLIENT", { tags, remoteEndpoint: { serviceName } });
    expect((await assessContent([front, call])).edges).toMatchObject([{ to: serviceName, retries }]);
  });

  test("a message is told by its tags, whatever the kind of its spans", async () => {
    const sent = span("2", "1", "front", "CLIENT", { tags: { "rabbit.exchange": "mail" } });
    expect((await assessContent([front, sent, span("3", "2", "mailer", "SERVER")])).edges).toMatchObject([
      { kind: "queue" },
    ]);
  });

  test("in a list of dependencies they are told by name, and the output says so", async () => {
    const { summary, roots, assumptions } = await assessContent(
      dependencyList("a>b b>kafka kafka>c c>d d>mysql"),
    );
    expect(summary.today.radius.max).toBe(1);
    expect(roots.map(({ service }) => service)).toEqual(["a", "c"]);
    expect(assumptions.join()).toContain("by name alone, so not retried: kafka, mysql");
  });
});

describe("a tracer without a name", () => {
  test.each(["unknown", "unknown_service:node"])(
    "%s, as a client, is part of the service above it",
    async (name) => {
      const result = await assessContent([
        front,
        span("2", "1", name, "CLIENT"),
        span("3", "2", "back", "SERVER"),
      ]);
      expect(edgeNames(result)).toEqual(["front>back"]);
    },
  );

  test("as the first client is no service", async () => {
    const result = await assessContent([
      span("1", undefined, "unknown", "CLIENT"),
      span("2", "1", "front", "SERVER"),
      span("3", "2", "back", "SERVER"),
    ]);
    expect(edgeNames(result)).toEqual(["front>back"]);
  });

  test.each([
    [{ "server.address": "mid.shop.svc" }, ["front>mid.shop", "mid.shop>back"]],
    [{}, ["front>unknown", "unknown>back"]],
  ])("as a server is still a hop, named by its caller's tags %j", async (tags, edges) => {
    const result = await assessContent([
      front,
      span("2", "1", "front", "CLIENT", { tags }),
      span("3", "2", "unknown", "SERVER"),
      span("4", "3", "unknown", "CLIENT"),
      span("5", "4", "back", "SERVER"),
    ]);
    expect(edgeNames(result)).toEqual(edges);
  });

  test("behind sidecars does not merge their services", async () => {
    const inbound = { tags: { component: "proxy", upstream_cluster: "inbound|80||" } };
    const result = await assessContent([
      span("1", undefined, "a.shop", "SERVER", inbound),
      span("2", "1", "unknown_service", "SERVER"),
      span("3", "2", "b.shop", "SERVER", inbound),
      span("4", "3", "unknown_service", "SERVER"),
    ]);
    expect(edgeNames(result)).toEqual(["a.shop>b.shop"]);
  });

  test("in a list of dependencies is skipped and counted", async () => {
    const result = await assessContent(dependencyList("a>b b>unknown unknown>c"));
    expect(edgeNames(result)).toEqual(["a>b"]);
    expect(result.input.skipped).toMatchObject([{ count: 2 }]);
  });
});

test.each(["rpc.status_code", "rpc.response.status_code"])(
  "%s tells a failure from NOT_FOUND",
  async (key) => {
    const classWith = async (status) => {
      const call = span("2", "1", "front", "CLIENT", {
        tags: { "rpc.system.name": "grpc", [key]: status, error: "" },
      });
      const trace = [front, call, span("3", "2", "back", "SERVER")];
      const { edges } = await assessContent(
        [..."abcdef"].flatMap((traceId) => trace.map((one) => ({ ...one, traceId }))),
      );
      return edges[0].class;
    };
    expect([await classWith("NOT_FOUND"), await classWith("UNAVAILABLE")]).toEqual([null, "fail-open"]);
  },
);

describe("manifests", () => {
  const manifest = (apiVersion, kind, name, spec) =>
    saved(toYaml({ apiVersion, kind, metadata: { name, namespace: "shop" }, spec }));
  const route = (host, attempts, more = {}) =>
    manifest("networking.istio.io/v1", "VirtualService", "route", {
      hosts: [host],
      http: [{ route: [{ destination: { host } }], retries: { attempts, retryOn: "5xx" } }],
      ...more,
    });
  const callFrom = (caller, callee, tags = {}) =>
    saved([
      span("1", undefined, caller, "CLIENT", { tags: { ...HTTP, ...tags } }),
      span("2", "1", callee, "SERVER"),
    ]);

  test.each([
    ["front-door", "router~10.1.0.1~a.b~b.svc.cluster.local", 4],
    ["payment-gateway", "sidecar~10.1.0.1~a.b~b.svc.cluster.local", 1],
    ["istio-ingressgateway", undefined, 4],
    ["front-door", undefined, 1],
  ])("%s with the node_id %s gets %i retries", async (name, node_id, retries) => {
    const routes = [route("tax", 4, { gateways: ["outer"] }), route("tax", 1)];
    const { edges } = await assessFiles([callFrom(name, "tax", { component: "proxy", node_id }), ...routes]);
    expect(edges).toMatchObject([{ retries }]);
  });

  test("a route whose kind is misspelt is named", async () => {
    const misspelt = manifest("networking.istio.io/v1", "Virtualservice", "tax", {});
    const { assumptions } = await assessFiles([callFrom("front", "tax"), misspelt]);
    expect(assumptions.join()).toContain("Virtualservice shop/tax: its kind is misspelt");
  });

  test("a gateway does not get the routes of sidecars", async () => {
    const { edges } = await assessFiles([
      callFrom("door", "tax", { component: "proxy", node_id: "router~" }),
      route("tax", 3),
    ]);
    expect(edges).toMatchObject([{ retries: 0 }]);
  });

  test.each([
    ["tax.vendor.example", "tax", 0],
    ["tax.com", "tax", 0],
    ["tax", "tax.shop", 5],
    ["tax", "tax.staging", 0],
    ["tax.shop.svc.cluster.local", "tax", 5],
  ])("a route for %s gives a call to %s %i retries", async (host, callee, retries) => {
    const trace = callFrom("front", callee, callee.includes(".") ? { "server.address": "tax" } : {});
    expect(retriesOf(await assessFiles([trace, route(host, 5)]))).toEqual({ [`front>${callee}`]: retries });
  });

  test.each([
    ["1.23.4", 2],
    ["1.24.0", 0],
  ])("the default of Istio %s retries an HTTP error %i times", async (version, retries) => {
    const containers = [{ name: "discovery", image: `mirror.example/istio/pilot:${version}` }];
    const istiod = manifest("apps/v1", "Deployment", "istiod", { template: { spec: { containers } } });
    const { edges, assumptions } = await assessFiles([callFrom("front", "tax"), istiod]);
    expect(edges).toMatchObject([{ retries }]);
    expect(assumptions[0]).toContain(`The default of Istio ${version.slice(0, 4)} holds`);
  });
});
