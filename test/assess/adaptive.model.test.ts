/** The figures "with buckstop" and "as covered", against the built filter in the model. */
import fc from "fast-check";
import { expect, test } from "vitest";
import { ADAPTIVE } from "../../src/assess/drill/scenario.ts";
import { assess } from "../../src/assess/index.ts";
import { loadInModel } from "./in-model.ts";
import { smallGraphs } from "./random-graphs.ts";
import { serviceIn, studyOf, studyOfList } from "./support.ts";

const TOLERANCE = 0.03;
const CHAIN = "a>b b>c c>z";
const IN_APPS = { retries: 0, appRetries: 2 };

test.each([
  ["retries in app code", CHAIN, IN_APPS, 300],
  ["retries in Envoy and in app code", CHAIN, { retries: 1, appRetries: 1 }, 300],
  ["a failure that one request in ten meets", `${CHAIN}:10`, { retries: 2 }, 1800],
  ["that failure and retries in app code", `${CHAIN}:10`, IN_APPS, 1800],
  ["the filter on the root alone", CHAIN, { covered: ["a"] }, 300],
  ["the filter in the middle alone", CHAIN, { ...IN_APPS, covered: ["b"] }, 300],
  ["the filter next to the fault alone", CHAIN, { covered: ["c"] }, 300],
])("with %s, the load is the model's", async (_, edges, options, requests) => {
  const study = await studyOfList(edges, options);
  const { adaptive, adaptiveCovered: { loadFactor } = adaptive } = serviceIn(assess(study), "z");
  const measured = await loadInModel(study, ADAPTIVE, requests);
  expect(Math.abs(measured / loadFactor - 1), `${measured} for ${loadFactor}`).toBeLessThan(TOLERANCE);
});

// A hop that is never retried leaves its bucket unspent, which the estimate does not count on.
test("on random graphs, the most exposed service gets no more than the estimate", async () => {
  const property = fc.asyncProperty(smallGraphs, async ({ edges }) => {
    const study = studyOf(edges);
    const [{ name, roots, adaptive }] = assess(study).services;
    fc.pre(roots > 0);
    expect(await loadInModel(study, ADAPTIVE, 450, name)).toBeLessThan(adaptive.loadFactor * (1 + TOLERANCE));
  });
  await fc.assert(property, {
    seed: 2027,
    numRuns: Number(process.env.BUCKSTOP_PROPERTY_RUNS ?? 8),
    endOnFailure: true,
  });
});
