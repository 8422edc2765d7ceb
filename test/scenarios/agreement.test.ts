import { expect, test } from "vitest";
import { type Agreement, disagreements } from "./agreement.ts";

function result(load: number, served: number): any {
  const tally = { served, services: { D: { load } } };
  return { name: "with", overall: tally, phases: { late: tally } };
}

test.each<[Agreement, load: number, served: number, agrees: boolean]>([
  ["exact", 2, 0.96, true],
  ["exact", 2.001, 0.96, false],
  ["exact", 2, 0.961, false],
  ["close", 2.1, 0.95, true],
  ["close", 2.11, 0.96, false],
  ["close", 2, 0.949, false],
  ["served", 3, 0.95, true],
  ["served", 2, 0.949, false],
  ["recovery", 8, 1, true],
  ["recovery", 2, 0.94, false],
])(
  "%s: a model with load %d that serves %d agrees with Envoy's 2 and 0.96: %s",
  (agreement, load, served, agrees) => {
    expect(disagreements(result(load, served), result(2, 0.96), agreement).length === 0).toBe(agrees);
  },
);
