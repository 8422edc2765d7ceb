import fc from "fast-check";
import type { TestEdge } from "./support.ts";

const SERVICES = 6;

const call = fc.record({
  exists: fc.boolean(),
  retries: fc.constantFrom(1, 1, 0, 2),
  optional: fc.constantFrom(false, false, false, true),
});

const pairs = Array.from({ length: SERVICES }, (_, to) =>
  Array.from({ length: to }, (_, from) => [from, to]),
).flat();

/** Graphs without cycles, with diamonds, optional calls, hops without retries, and the filter here and there. */
export const smallGraphs = fc
  .record({
    calls: fc.array(call, { minLength: pairs.length, maxLength: pairs.length }),
    hasFilter: fc.array(fc.boolean(), { minLength: SERVICES, maxLength: SERVICES }),
  })
  .map(({ calls, hasFilter }) => {
    const edges = pairs.flatMap(([from, to], at): TestEdge[] => {
      const { exists, retries, optional } = calls[at];
      return exists ? [{ from: `s${from}`, to: `s${to}`, retries, optional }] : [];
    });
    const names = [...new Set(edges.flatMap(({ from, to }) => [from, to]))];
    return { edges, covered: names.filter((name) => hasFilter[Number(name.slice(1))]) };
  })
  .filter(({ edges }) => edges.length >= 3);
