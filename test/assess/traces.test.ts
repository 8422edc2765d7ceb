import { describe, expect, test } from "vitest";
import { assessContent, edgeNames, serviceIn, span } from "./support.ts";

const tags = (values) => ({ tags: values });
const proxy = (cluster: string) => tags({ component: "proxy", upstream_cluster: cluster });
const root = span("1", undefined, "a", "SERVER");

describe("the shape of a trace", () => {
  test("a client and a server span that share an id are one call", async () => {
    const result = await assessContent([
      span("3", "2", "c", "SERVER", { shared: true }),
      span("3", "2", "b", "CLIENT"),
      span("2", "1", "b", "SERVER", { shared: true }),
      span("2", "1", "a", "CLIENT"),
      root,
    ]);
    expect(edgeNames(result)).toEqual(["a>b", "b>c"]);
    expect(result.input.skipped).toEqual([]);
  });

  test("spans without kinds make a call wherever the service changes", async () => {
    const spans = ["a", "a", "b", "b", "c"].map((service, at) =>
      span(at + 1, at || undefined, service, undefined),
    );
    expect(edgeNames(await assessContent(spans))).toEqual(["a>b", "b>c"]);
  });

  test("a trace that is read twice counts once", async () => {
    const spans = [root, span("2", "1", "b", "SERVER")];
    const { edges, input } = await assessContent([...spans, ...spans]);
    expect(edges).toMatchObject([{ calls: 1 }]);
    expect(input.skipped).toMatchObject([{ count: 2 }]);
  });

  test("a span whose parent is missing is a root only if nothing is known to call its endpoint", async () => {
    const orphans = [span("3", "99", "b", "SERVER"), span("4", "3", "c", "SERVER")];
    expect((await assessContent(orphans)).roots).toMatchObject([{ service: "b" }]);
    const { roots, input } = await assessContent([root, span("2", "1", "b", "SERVER"), ...orphans]);
    expect(roots).toMatchObject([{ service: "a", today: { radius: 2 } }]);
    expect(input.orphans).toBe(1);
  });

  test("spans that are each other's parents are counted and left out", async () => {
    const loop = [span("7", "8", "x", "SERVER"), span("8", "7", "y", "SERVER")];
    const result = await assessContent([root, span("2", "1", "b", "SERVER"), ...loop]);
    expect(edgeNames(result)).toEqual(["a>b"]);
    expect(result.input.skipped).toEqual([{ reason: "span in or under a loop of parents", count: 2 }]);
  });

  test("a trace 20,000 spans deep is read", async () => {
    const inner = Array.from({ length: 20_000 }, (_, at) => span(at + 2, at + 1, "a", undefined));
    expect(edgeNames(await assessContent([root, ...inner, span("b0b", 20_001, "b", "SERVER")]))).toEqual([
      "a>b",
    ]);
  });

  test("many requests under one trace id keep their own calls", async () => {
    const { roots } = await assessContent([
      span("1", undefined, "a", "SERVER", { name: "deep" }),
      span("2", "1", "b", "SERVER"),
      span("3", "2", "c", "SERVER"),
      span("4", undefined, "a", "SERVER", { name: "shallow" }),
      span("5", "4", "c", "SERVER"),
    ]);
    expect(roots.map(({ endpoint, today }) => [endpoint, today.radius])).toEqual([
      ["deep", 2],
      ["shallow", 1],
    ]);
  });

  test("a call back into a service at another endpoint is no cycle", async () => {
    const back = span("3", "2", "a", "SERVER", { name: "callback" });
    const result = await assessContent([
      root,
      span("2", "1", "b", "SERVER"),
      back,
      span("4", "3", "c", "SERVER"),
    ]);
    expect(result.roots[0].worstPath).toEqual(["a", "b", "a", "c"]);
  });

  test("a queue ends a storm, and its consumer is a root", async () => {
    const result = await assessContent([
      root,
      span("2", "1", "a", "PRODUCER"),
      span("3", "2", "b", "CONSUMER"),
      span("4", "3", "c", "SERVER"),
    ]);
    expect(result.edges).toMatchObject([{ kind: "queue" }, { kind: "call" }]);
    expect(result.roots).toMatchObject([{ service: "b", today: { radius: 1 } }]);
  });

  test("ids in span names are folded, and endless names are pooled", async () => {
    const calls = (name) =>
      Array.from({ length: 500 }, (_, at) => span(at + 2, "1", "b", "SERVER", { name: name(at) }));
    expect(
      (await assessContent([root, ...calls((at) => `GET /users/${at}?page=${at}`)])).graph.endpoints,
    ).toBe(2);
    expect((await assessContent([root, ...calls((at) => `hello user${at}`)])).graph.endpoints).toBe(202);
  });

  test("a callee without spans is named by its caller, and matched to a known service", async () => {
    const call = (id, address) => span(id, "1", "a", "CLIENT", tags({ "server.address": address }));
    const result = await assessContent([
      root,
      call("2", "b.shop.svc.cluster.local"),
      call("3", "api.example.com"),
      call("4", "10.0.0.7"),
      span("5", "1", "b", "SERVER"),
    ]);
    expect(edgeNames(result)).toEqual(["a>api.example.com", "a>b"]);
    expect([serviceIn(result, "b").inferred, serviceIn(result, "api.example.com").inferred]).toEqual([
      false,
      true,
    ]);
  });
});

describe("sidecar spans", () => {
  const meshed = (sidecarOf) => [
    span("1", undefined, sidecarOf("a"), "SERVER", proxy("inbound|80||")),
    span("2", "1", "a", "SERVER", { name: "GET /home" }),
    span("3", "2", "a", "CLIENT"),
    span("4", "3", sidecarOf("a"), "CLIENT", proxy("outbound|80||b.shop.svc.cluster.local")),
    // Envoy retried: two attempts of one call.
    ...["5", "6"].flatMap((id) => [
      span(id, "4", sidecarOf("b"), "SERVER", proxy("inbound|80||")),
      span(`${id}0`, id, sidecarOf("b"), "CLIENT", proxy("inbound|80||")),
      span(`${id}1`, `${id}0`, "b", "SERVER"),
    ]),
  ];

  test.each([
    ["under names of their own", (app) => `${app}.shop`],
    ["under their app's name", (app) => app],
    ["under one name for all", () => "envoy"],
  ])("%s add no layer", async (_, sidecarOf) => {
    const { graph, edges, roots } = await assessContent(meshed(sidecarOf));
    expect(graph.services).toBe(2);
    expect(edges).toMatchObject([{ from: "a", to: "b", calls: 1 }]);
    expect(roots).toMatchObject([{ service: "a", endpoint: "GET /home", today: { radius: 1 } }]);
  });

  test("alone they give the graph", async () => {
    const result = await assessContent([
      span("1", undefined, "ingress", "CLIENT", proxy("outbound|80||a.shop.svc.cluster.local")),
      span("2", "1", "a.shop", "SERVER", proxy("inbound|80||")),
      span("3", "2", "a.shop", "CLIENT", proxy("outbound|80||b.shop.svc.cluster.local")),
    ]);
    expect(edgeNames(result)).toEqual(["a.shop>b.shop", "ingress>a.shop"]);
  });

  test("a gateway stays a layer", async () => {
    const gateway = [
      span("2", "1", "front", "SERVER", proxy("b")),
      span("3", "2", "front", "CLIENT", proxy("b")),
    ];
    expect(edgeNames(await assessContent([root, ...gateway, span("4", "3", "b", "SERVER")]))).toEqual([
      "a>front",
      "front>b",
    ]);
  });
});

describe("errors in traces", () => {
  /** Ten traces of a > b > c, in which b's calls end with `statuses` and b fails in `failures` of them. */
  function traces(statuses: number[], failures: number, count = 10) {
    const status = (code: number) =>
      tags({ "http.status_code": String(code), ...(code >= 400 && { error: "" }) });
    return Array.from({ length: count }, (_, at) =>
      [
        span("1", undefined, "a", "SERVER"),
        span("2", "1", "b", "SERVER", status(at < failures ? 500 : 200)),
        ...statuses.flatMap((code, nth) => [
          span(`3${nth}`, "2", "b", "CLIENT", { timestamp: nth + 1, ...status(code) }),
          span(`4${nth}`, `3${nth}`, "c", "SERVER"),
        ]),
      ].map((one) => ({ ...one, traceId: `t${at}` })),
    );
  }

  test.each([
    ["a caller that fails with its call is fail-close", traces([503], 10), "fail-close", 2, 1],
    ["a caller that survives is fail-open, and the storm stops there", traces([503], 1), "fail-open", 1, 1],
    ["a caller that mostly survives is not helped", traces([503], 3), "unknown", 2, 2],
    ["a call that succeeds when repeated has not failed", traces([503, 200], 0), null, 3, 2],
    ["a 404 is no failure", traces([404], 0), null, 2, 1],
    ["four failures are too few", traces([503], 0, 4), null, 2, 1],
  ])("%s", async (_, input, edgeClass, today, withBuckstop) => {
    const result = await assessContent(input);
    expect(result.edges[1]).toMatchObject({ to: "c", class: edgeClass });
    expect(serviceIn(result, "c")).toMatchObject({
      today: { radius: today },
      buckstop: { radius: withBuckstop },
    });
  });
});
