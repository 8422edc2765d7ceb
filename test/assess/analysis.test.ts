import { readFileSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { assess } from "../../src/assess/index.ts";
import { smallGraphs } from "./random-graphs.ts";
import { assessContent, assessFiles, dependencyList, fixture, saved, serviceIn, studyOf } from "./support.ts";

const assessEdges = (edges: string, options?) => assessContent(dependencyList(edges), options);
const chain = (length: number) => Array.from({ length }, (_, at) => `s${at}>s${at + 1}`).join(" ");

describe("radius and load factor", () => {
  test("a chain of 25 hops goes from 2^25 to 2", async () => {
    const { roots, assumptions } = await assessEdges(chain(25));
    expect(roots).toMatchObject([
      { today: { radius: 25, loadFactor: 2 ** 25 }, buckstop: { radius: 1, loadFactor: 2 } },
    ]);
    expect(assumptions.join("\n")).toMatch(/1 retry assumed on 25 edges[^]*Fail-close assumed on 25 edges/);
  });

  test("paths count by their traffic", async () => {
    const result = await assessEdges("a>c:90 a>b:10 b>c:10", { retries: 2 });
    expect(serviceIn(result, "c").today).toEqual({ radius: 2, loadFactor: 3.6 });
  });

  test("the summary gives the maximum and the mean over roots", async () => {
    const { summary } = await assessEdges("a>b b>c c>d x>d");
    expect(summary.today).toMatchObject({ radius: { max: 3, mean: 2 }, loadFactor: { max: 8, mean: 4 } });
  });

  test("2^50 paths are no trouble", async () => {
    const diamond = (at) => `s${at}>l${at} s${at}>r${at} l${at}>s${at + 1} r${at}>s${at + 1}`;
    const { summary } = await assessEdges(Array.from({ length: 50 }, (_, at) => diamond(at)).join(" "));
    expect(summary.today.radius.max).toBe(100);
    expect(Math.log2(summary.today.loadFactor.max)).toBeCloseTo(100);
  });

  test("an absurd chain still gives numbers", async () => {
    const { summary } = await assessEdges(chain(80), { retries: 100 });
    expect(summary.today.loadFactor.max).toBe(1e150);
  });

  test("--root leaves out the traffic of other roots", async () => {
    const result = await assessEdges("a>b b>c x>c", { roots: ["x"] });
    expect(result.roots).toHaveLength(1);
    expect(serviceIn(result, "c").today).toEqual({ radius: 1, loadFactor: 2 });
  });
});

describe("cycles", () => {
  const cut = ({ edges }) =>
    edges.filter(({ kind }) => kind === "cut").map(({ from, to }) => `${from}>${to}`);

  test.each([
    ["the quietest edge is cut", "r>a r>b a>b:50 b>a:5", ["b>a"]],
    ["the only way in is kept, however quiet", "r>a:1 a>b:5 b>a:10", ["b>a"]],
    ["a call to itself is cut", "r>a a>a", ["a>a"]],
    ["a ring that nothing calls starts at its busiest edge", "a>b:5 b>c:9 c>a:7", ["a>b"]],
  ])("%s", async (_, edges, expected) => {
    const result = await assessEdges(edges);
    expect(cut(result)).toEqual(expected);
    expect(result.services.every(({ depth }) => depth !== null)).toBe(true);
    expect(result.assumptions.join()).toContain("Cycles are cut: 1 edge");
  });

  test("on any graph, no more is cut than needed, and the order of the input does not matter", async () => {
    const name = fc.constantFrom(..."abcdef");
    const edge = fc.record({ parent: name, child: name, callCount: fc.integer({ min: 1, max: 3 }) });
    await fc.assert(
      fc.asyncProperty(fc.array(edge, { minLength: 1, maxLength: 14 }), async (list) => {
        const { edges } = await assessContent(list);
        const kept = edges.filter(({ kind }) => kind === "call");
        const reaches = (from, to) =>
          from === to || kept.some((next) => next.from === from && reaches(next.to, to));
        for (const { from, to, kind } of edges) expect(reaches(to, from)).toBe(kind === "cut");
        expect((await assessContent(list.toReversed())).edges).toEqual(edges);
      }),
      { seed: 7, numRuns: 60 },
    );
  });
});

describe("retry policies", () => {
  const retries = ({ edges }) => Object.fromEntries(edges.map((edge) => [edge.to, edge.retries]));
  const [metrics, routes] = [fixture("shop.prom"), fixture("shop.routes.yaml")];

  test("a route sets its own, and Istio's default retries gRPC", async () => {
    const result = await assessFiles([metrics, routes]);
    expect(retries(result)).toEqual({ "orders.shop": 3, "stock.shop": 2 });
    expect(result.roots[0]).toMatchObject({ today: { loadFactor: 12 }, buckstop: { loadFactor: 4 } });
  });

  test("Istio's default does not retry an HTTP error, and nothing retries a datastore", async () => {
    const other = saved(readFileSync(routes, "utf8").replaceAll("orders", "other"));
    expect(retries(await assessFiles([fixture("shop.otlp.jsonl"), other]))).toEqual({
      orders: 0,
      stock: 2,
      "stock-db": 0,
    });
  });

  test("--retries holds where no manifest sets a policy", async () => {
    expect(retries(await assessFiles([metrics, routes], { retries: 5 }))).toEqual({
      "orders.shop": 3,
      "stock.shop": 5,
    });
  });

  test("a policy that retries the veto is not helped, and is named", async () => {
    const deaf = saved(readFileSync(routes, "utf8").replace("5xx", '"5xx,envoy-ratelimited"'));
    const { roots, notHelped } = await assessFiles([metrics, deaf]);
    expect(roots[0].buckstop).toEqual({ radius: 2, loadFactor: 12 });
    expect(notHelped.join()).toContain("envoy-ratelimited on 1 edge (web.shop -> orders.shop)");
  });
});

describe("the default preset", () => {
  test("holds even the rarest and longest path to one retry in ten", async () => {
    const { summary } = await assessEdges(`${chain(40)} s40>z:1`, { retries: 3 });
    expect(summary.adaptive).toMatchObject({ radius: { max: 1 }, loadFactor: { max: 1.1 } });
  });

  test("on any graph, gives today's figures without the filter, and never adds load with it", () => {
    fc.assert(
      fc.property(smallGraphs, ({ edges, covered }) => {
        for (const { today, adaptiveCovered } of assess(studyOf(edges, [])).services)
          expect(adaptiveCovered).toEqual(today);
        for (const { today, adaptiveCovered, adaptive } of assess(studyOf(edges, covered)).services) {
          expect(adaptiveCovered.loadFactor).toBeLessThanOrEqual(today.loadFactor);
          expect(adaptive.loadFactor).toBeLessThanOrEqual(Math.min(1.1, adaptiveCovered.loadFactor));
        }
      }),
      { seed: 5, numRuns: 100 },
    );
  });

  test("has an install order that starts where most storms pass, and takes in roots and leaves", async () => {
    const { adaptiveInstallOrder } = await assessEdges("r>hub hub>x hub>y hub>z other>w");
    expect(adaptiveInstallOrder.map(({ services }) => services)).toEqual([["hub"], ["other"]]);
  });
});

describe("a partial roll-out", () => {
  test("each covered service on the way removes one layer", async () => {
    const { roots, notHelped } = await assessEdges(chain(5), { covered: ["s2", "s4"] });
    expect(roots[0].covered).toEqual({ radius: 3, loadFactor: 8 });
    expect(notHelped.join()).toContain("4 of 6 services");
  });

  test("a covered service does nothing about a failure that is rare among its calls", async () => {
    const load = async (calls) =>
      serviceIn(await assessEdges(`a>b b>c c>d:${calls}`, { covered: ["b"] }), "d").covered;
    expect(await load(50)).toEqual({ radius: 2, loadFactor: 4 });
    expect(await load(5)).toEqual({ radius: 3, loadFactor: 8 });
  });

  test("patterns select services, and a misspelt name is refused", async () => {
    expect((await assessEdges(chain(3), { covered: ["s*"] })).summary.covered.radius.max).toBe(1);
    await expect(assessEdges("web>checkout", { covered: ["chekout"] })).rejects.toThrow(
      'Did you mean "checkout"?',
    );
  });
});

describe("the install order", () => {
  test("starts where most storms pass, and leaves out roots and leaves", async () => {
    const { installOrder } = await assessEdges("r>hub hub>x hub>y hub>z r>side side>w");
    expect(installOrder.map(({ services, gain }) => [services, Number(gain.toFixed(6))])).toEqual([
      [["hub"], 0.75],
      [["side"], 1],
    ]);
  });

  test("goes on from what is covered", async () => {
    const { installOrder } = await assessEdges(chain(3), { covered: ["s1"] });
    expect(installOrder).toMatchObject([{ services: ["s2"], covered: 2 }]);
  });

  test.each([
    ["installOrder", "covered", "buckstop"],
    ["adaptiveInstallOrder", "adaptiveCovered", "adaptive"],
  ])(
    "on any graph, each step of %s has the figures of --covered, and the last gains all",
    (order, some, all) => {
      fc.assert(
        fc.property(smallGraphs, ({ edges }) => {
          const { [order]: installOrder, summary } = assess(studyOf(edges));
          const covered = [];
          for (const step of installOrder) {
            covered.push(...step.services);
            expect(step).toMatchObject(assess(studyOf(edges, covered)).summary[some]);
          }
          expect(installOrder.at(-1) ?? summary.today).toMatchObject(summary[all]);
        }),
        { seed: 3, numRuns: 100 },
      );
    },
  );

  test("in a tree, the first choice is the best of all single services", async () => {
    const edges = "r>a a>b b>c b>d a>e e>f f>g f>h f>i";
    const alone = async (name) =>
      (await assessEdges(edges, { covered: [name] })).summary.covered.typicalLoadFactor;
    const best = Math.min(...(await Promise.all([..."rabcdefghi"].map(alone))));
    expect((await assessEdges(edges)).installOrder[0].typicalLoadFactor).toBe(best);
  });
});
