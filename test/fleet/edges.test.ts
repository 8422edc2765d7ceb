import { describe, expect, test } from "vitest";
import { findEdges } from "../../src/fleet/edges.ts";
import { drawEdges } from "../../src/fleet/graph.ts";
import { writePins } from "../../src/fleet/pins.ts";
import { judgeConfig } from "../../src/host/judge-config.ts";
import { edge, fleetOf } from "./stats.ts";

const edgesOf = (...lines: string[]) => findEdges(fleetOf(...lines), 20);

describe("classes", () => {
  test.each([
    [100, 80, "fail-close"],
    [100, 79, "unknown"],
    [100, 21, "unknown"],
    [100, 20, "fail-open"],
    [20, 0, "fail-open"],
    [19, 19, "unknown"],
  ])("%i samples with %i failures are %s", (samples, failures, expected) => {
    expect(edgesOf(edge("cart", "GET /", "db", samples, failures))).toMatchObject([{ class: expected }]);
  });

  test("P is taken over all samples, not averaged over pods", () => {
    const pods = [edge("cart", "GET /", "db", 90, 90), edge("cart", "GET /", "db", 10, 0)];
    expect(edgesOf(...pods)).toMatchObject([{ samples: 100, p: 0.9, class: "fail-close" }]);
  });

  test("the filter's endpoint wins over the one that Prometheus Operator adds", () => {
    const line = 'buckstop_edge_samples_total{endpoint="http-envoy-prom",exported_endpoint="GET /a"} 30';
    expect(edgesOf(line)).toMatchObject([{ endpoint: "GET /a" }]);
  });
});

describe("pins", () => {
  function pinsOf(...lines: string[]) {
    const { text, notes } = writePins(edgesOf(...lines));
    expect(judgeConfig(text)).toEqual([]);
    return { pins: JSON.parse(text).pins, notes };
  }

  test("known edges are pinned once, the fail-open ones first", () => {
    const { pins } = pinsOf(
      edge("cart", "GET /a", "db", 90, 90),
      edge("web", "GET /a", "db", 90, 90),
      edge("cart", "GET /files/**", "ads", 30, 0),
      edge("cart", "GET /a", "cache", 30, 15),
    );
    expect(pins).toEqual([
      { endpoint: "GET /files/**", dependency: "ads", class: "fail-open" },
      { endpoint: "GET /a", dependency: "db", class: "fail-close" },
    ]);
  });

  test.each([
    ["the overflow endpoint", edge("cart", "other", "db", 50, 0), "many names"],
    ["the overflow dependency", edge("cart", "GET /", "other", 50, 0), "many names"],
    ["a template with *", edge("cart", "GET /a/*", "db", 50, 0), "matches other names"],
    ["a name that is too long", edge("cart", `GET /${"a".repeat(256)}`, "db", 50, 0), "cannot hold"],
    [
      "workloads that disagree",
      edge("a", "GET /", "db", 50, 0) + edge("b", "GET /", "db", 50, 50),
      "b's GET /",
    ],
    ["a prefix of another edge", edge("a", "/f/**", "db", 50, 0) + edge("a", "/f/x", "db", 5, 5), "a's /f/x"],
  ])("no pin for %s", (_, lines, cause) => {
    const { pins, notes } = pinsOf(lines);
    expect(pins).toEqual([]);
    expect(notes[0]).toContain(cause);
  });

  test.each([10, 240])("too many edges, named in %i characters, are cut to the best sampled", (length) => {
    const name = (index: number) => `GET /${index}`.padEnd(length, "x");
    const { pins, notes } = pinsOf(
      ...Array.from({ length: 1100 }, (_, i) => edge("a", name(i), "db", 20 + i, 0)),
    );
    expect(pins.length).toBeGreaterThan(800);
    expect(pins[0].endpoint).toBe(name(1099));
    expect(notes).toEqual([expect.stringContaining(`room for ${pins.length} of 1100`)]);
  });
});

describe("graphs", () => {
  const edges = edgesOf(
    edge("cart", 'GET /"]<b>\\', "db", 50, 0),
    edge("web", "GET /", "cart.shop.svc.cluster.local", 50, 50),
  );

  test("Mermaid joins workloads, and keeps names as text", () => {
    expect(drawEdges(edges, "mermaid").split("\n")).toEqual([
      "flowchart LR",
      '  subgraph n0["cart"]',
      '    n1["GET /#34;#93;#60;b#62;#92;"]',
      "  end",
      '  subgraph n2["web"]',
      '    n3["GET /"]',
      "  end",
      '  n4(["db"])',
      '  n1 -.->|"fail-open 0.00"| n4',
      '  n3 ==>|"fail-close 1.00"| n0',
    ]);
  });

  test("DOT joins workloads, and keeps names as text", () => {
    const dot = drawEdges(edges, "dot");
    expect(dot).toContain(String.raw`n1 [label="GET /\"]<b>\\"];`);
    expect(dot).toContain('n3 -> n1 [label="fail-close 1.00", style=bold, lhead=cluster_n0];');
  });
});
