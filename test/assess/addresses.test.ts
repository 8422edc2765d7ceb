/** Whom a call went to, and through which proxy: what the retry policy is looked up by. */
import { describe, expect, test } from "vitest";
import { readInputs } from "../../src/assess/index.ts";
import { assessContent, edgeNames, saved, span } from "./support.ts";

const graphOf = async (content) => (await readInputs([saved(content)])).graph;
const callsIn = async (content) =>
  (await graphOf(content)).edges.map(({ from, to, ...edge }) => ({
    ...edge,
    pair: `${from.service.name}>${to.service.name}`,
  }));
const front = span("1", undefined, "front", "SERVER");
const call = (tags, id = "2") =>
  span(id, "1", "front", "CLIENT", { tags: { "http.method": "GET", ...tags } });

describe("a client span", () => {
  test.each([
    [{ "http.url": "http://tax.shop:8080/rates?at=a/b" }, "tax.shop", 8080],
    [{ "url.full": "http://me:secret@TAX.shop./rates" }, "tax.shop", undefined],
    [{ "url.full": "http://10.0.0.3/", "http.host": "tax:81" }, "tax", 81],
    [{ "server.address": "tax", "server.port": "82", "http.url": "http://other/" }, "tax", 82],
    [{ "peer.service": "Taxes", "http.url": "http://tax.shop/" }, "tax.shop", undefined],
    [{ component: "proxy", upstream_cluster: "outbound|83|v2|tax.shop.svc;" }, "tax.shop.svc", 83],
    [
      { component: "proxy", upstream_cluster: "PassthroughCluster", "http.url": "http://tax/" },
      "tax",
      undefined,
    ],
  ])("with the tags %j addresses %s", async (tags, host, port) => {
    expect(await callsIn([front, call(tags), span("3", "2", "tax-api", "SERVER")])).toMatchObject([
      { pair: "front>tax-api", host, port },
    ]);
  });

  test("without its callee's span goes to the service that answers its host elsewhere", async () => {
    const tags = { "http.url": "http://tax.shop/rates" };
    const spans = [front, call(tags), call(tags, "3"), span("4", "3", "tax-api", "SERVER")];
    expect((await assessContent(spans)).edges).toMatchObject([{ to: "tax-api", calls: 2 }]);
  });

  test.each([
    ["tax.shop", "tax", "tax"],
    ["tax", "tax.shop", "tax.shop"],
    ["tax.com", "tax", "tax.com"],
    ["tax.test", "tax.shop", "tax.test"],
  ])("to %s, beside the traced service %s, goes to %s", async (host, traced, callee) => {
    const spans = [front, call({ "server.address": host }), span("9", undefined, traced, "SERVER")];
    expect(edgeNames(await assessContent(spans))).toEqual([`front>${callee}`]);
  });

  test("that names nobody is counted", async () => {
    const spans = [front, call({ "http.url": "http://[::1]:80/" }), call({ "http.url": "http://tax/" }, "3")];
    const result = await assessContent(spans);
    expect(edgeNames(result)).toEqual(["front>tax"]);
    expect(result.input.skipped).toEqual([
      { reason: expect.stringContaining("no span and no name"), count: 1 },
    ]);
  });

  test.each([
    ["mid", { "peer.service": "tax" }, ["front>mid", "mid>tax"]],
    ["books", { "db.system": "mysql", "server.address": "db-7" }, ["front>books"]],
    ["redis", { "server.address": "cache-2" }, ["front>redis"]],
  ])("that is the only span of %s, with %j, gives %j", async (service, tags, edges) => {
    expect(edgeNames(await assessContent([front, span("2", "1", service, "CLIENT", { tags })]))).toEqual(
      edges,
    );
  });

  test.each([
    [{ "db.system": "clickhouse", "http.request.method": "POST" }, "http"],
    [{ "db.system.name": "opensearch" }, "http"],
    [{ "db.system": "etcd", "rpc.system": "grpc" }, "grpc"],
    [{ "db.system": "dynamodb", "http.method": "POST", "http.url": "https://books/" }, "datastore"],
    [{ "db.system": "postgresql" }, "datastore"],
  ])("of a datastore with %j is a call over %s", async (tags, protocol) => {
    const query = span("2", "1", "front", "CLIENT", { tags: { "server.address": "books", ...tags } });
    expect(await callsIn([front, query])).toMatchObject([{ pair: "front>books", protocol }]);
  });

  test("of a datastore's driver and the HTTP span under it are one call", async () => {
    const spans = [
      front,
      span("2", "1", "front", "CLIENT", { tags: { "db.system": "clickhouse" } }),
      span("3", "2", "front", "CLIENT", { tags: { "http.method": "POST", "http.url": "http://books/" } }),
    ];
    expect(await callsIn(spans)).toMatchObject([{ pair: "front>books", protocol: "http" }]);
  });
});

describe("Envoy Gateway", () => {
  const cluster = "grpcroute/shop/tax/rule/1";
  const tags = { component: "proxy", upstream_cluster: cluster, "http.url": "https://shop.example/" };
  const ingress = span("1", undefined, "outer.edge", "SERVER", { tags });
  const attempt = (id, status) =>
    span(id, "1", "outer.edge", "CLIENT", {
      name: `router ${cluster} egress`,
      timestamp: id * 10,
      duration: 5,
      tags: { ...tags, "http.status_code": status },
    });

  test("is a gateway, and its attempts are one call on its route", async () => {
    const spans = [ingress, attempt(2, "503"), attempt(3, "200"), span("4", "3", "tax-api", "SERVER")];
    expect((await graphOf(spans)).services.get("outer.edge").proxy).toBe("gateway");
    expect(await callsIn(spans)).toMatchObject([
      { pair: "outer.edge>tax-api", calls: 1, cluster, host: undefined },
    ]);
  });

  test.each([
    ["with", [ingress, attempt(2, "200")]],
    ["without", [ingress]],
  ])("names a backend that leaves no span after its route, %s the router's spans", async (_, spans) => {
    expect(await callsIn(spans)).toMatchObject([{ pair: "outer.edge>tax.shop", cluster }]);
  });

  test("does not make a gateway of the app that calls it", async () => {
    const graph = await graphOf([front, { ...attempt(2, "200"), name: "egress" }]);
    expect(graph.services.get("front").proxy).toBeUndefined();
  });
});

describe("a waypoint", () => {
  const through = (id, parentId, callee, kind = "SERVER") =>
    span(id, parentId, "waypoint.shop", kind, {
      tags: {
        component: "proxy",
        upstream_cluster: `inbound-vip|80|http/v1|${callee}.shop.svc.cluster.local;`,
        ...(kind === "SERVER" && { node_id: "waypoint~10.2.0.4~waypoint-1.shop~shop.svc.cluster.local" }),
      },
    });
  const passing = (pair, callee) => ({
    pair,
    waypoint: true,
    host: `${callee}.shop.svc.cluster.local`,
    calls: 1,
  });

  test("is no layer between two apps", async () => {
    const spans = [
      front,
      call({ "server.address": "tax" }),
      through("3", "2", "tax"),
      through("4", "3", "tax", "CLIENT"),
      span("5", "4", "tax-api", "SERVER"),
      through("6", "5", "rates"),
    ];
    expect(await callsIn(spans)).toMatchObject([
      passing("front>tax-api", "tax"),
      passing("tax-api>rates.shop", "rates"),
    ]);
  });

  test("alone gives the graph", async () => {
    const spans = [through("1", undefined, "front"), through("2", "1", "tax"), through("3", "1", "rates")];
    expect(await callsIn(spans)).toMatchObject([
      passing("front.shop>tax.shop", "tax"),
      passing("front.shop>rates.shop", "rates"),
    ]);
    expect((await graphOf(spans)).services.get("tax.shop").namespace).toBe("shop");
  });

  test("in metrics is no service, and its calls count once", async () => {
    const series = (reporter, source_workload, destination_workload) => ({
      metric: { reporter, source_workload, destination_workload, destination_service: "tax.shop.svc" },
      value: [0, "10"],
    });
    const all = [
      series("source", "door", "shop-waypoint"),
      series("waypoint", "door", "tax"),
      series("destination", "shop-waypoint", "tax"),
    ];
    expect(await callsIn(all)).toMatchObject([{ pair: "door>tax", calls: 10, waypoint: true }]);
  });
});

test.each([
  ["a sidecar's id", [front, call({ component: "proxy", node_id: "sidecar~10.1.1.1~f-1.web~web.svc.corp" })]],
  [
    "an OTLP resource",
    {
      resourceSpans: [
        {
          resource: {
            attributes: Object.entries({ "service.name": "front", "k8s.namespace.name": "web" }).map(
              ([key, stringValue]) => ({ key, value: { stringValue } }),
            ),
          },
          scopeSpans: [{ spans: [{ traceId: "1", spanId: "1", kind: 2 }] }],
        },
      ],
    },
  ],
  [
    "a Jaeger process",
    {
      traceID: "1",
      spans: [{ spanID: "1", processID: "p" }],
      processes: { p: { serviceName: "front", tags: [{ key: "k8s.namespace.name", value: "web" }] } },
    },
  ],
])("a caller's namespace is read from %s", async (_, content) => {
  expect((await graphOf(content)).services.get("front").namespace).toBe("web");
});
