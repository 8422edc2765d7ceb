import { expect, test } from "vitest";
import { adaptiveLoads } from "./adaptive.ts";

// Successes earn retries of unclaimed errors, which is much beside so few failures.
test.each([
  ["a>b b>c c>z:3", 1, 4500],
  ["a>b b>c c>d d>e e>z:1", 2, 15_000],
])(
  "under adaptive, the load of a rare failure in %s is within a tenth of the model's",
  async (edges, retries, requests) => {
    const { error, ...loads } = await adaptiveLoads(edges, retries, requests);
    expect(error, JSON.stringify(loads)).toBeLessThan(0.1);
  },
);
