import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { checkAll, describeCheck } from "../../src/drill/checks.ts";
import { formatShare } from "../../src/drill/report/summary.ts";
import { METRICS } from "../../src/drill/scenario/expectations.ts";
import { resolveScenario } from "../../src/drill/scenario/resolve.ts";
import { parseExposition } from "../../src/metrics/exposition.ts";
import { packagePath } from "../../src/package.ts";

const metrics = parseExposition(`
  buckstop_links_total{kind="token",workload="A"} 70
  buckstop_links_total{kind="none",workload="A"} 30
  buckstop_edge_samples_total{workload="A",endpoint="GET /main",dependency="B"} 10
  buckstop_edge_failures_total{workload="A",endpoint="GET /main",dependency="B"} 9`);

function tally(served: number, verdicts: object) {
  return { sent: 100, served, services: { A: { load: 1, verdicts }, B: { load: 1.1, verdicts: {} } } };
}

const RESULTS: Record<string, any> = {
  without: { overall: tally(0.99, {}), metrics: [], recoveryMs: null },
  with: {
    overall: tally(0.98, { own: 3, passed: 1 }),
    phases: { never: { ...tally(0, {}), sent: 0 } },
    metrics,
    recoveryMs: 4000,
  },
};

function check(expectation: object) {
  const { variants, expectations } = resolveScenario({
    services: { A: { calls: ["B"] }, B: {} },
    faults: [{ service: "B", errors: 1, until: "1s" }],
    phases: { never: { from: "1000 requests" } },
    expect: [{ variant: "with", ...expectation }],
  });
  return checkAll(
    expectations,
    new Map(variants.map((variant) => [variant.name, { variant, result: RESULTS[variant.name] }])),
  )[0];
}

const edge = (kind: string) => ({ edges: [{ service: "A/main", dependency: "B", class: kind }] });

test.each([
  [{ load: { B: 1.1 } }, { load: { B: 1.101 } }],
  [{ load: { B: { max: 1.1 } } }, { load: { B: { max: 1.09 } } }],
  [{ served: { min: "98%" } }, { served: { min: "98.1%" } }],
  [{ served: { near: "without", within: "1%" } }, { served: { near: "without", within: "0.9%" } }],
  [{ unclaimed: { A: "25%" } }, { unclaimed: { A: 0 } }],
  [{ verdicts: { A: { calm: 0 } } }, { verdicts: { A: { own: 0 } } }],
  [{ metrics: { 'buckstop_links_total{kind="token"}': 70 } }, { metrics: { buckstop_links_total: 70 } }],
  [{ recovery: { max: "4s" } }, { recovery: { max: "3900ms" } }],
  [{ variant: "without", recovery: "never" }, { recovery: "never" }],
  [{ recovery: { atMost: "without", within: "0s" } }, { variant: "without", recovery: { max: "60m" } }],
  [edge("fail-close"), edge("fail-open")],
])("%j is met, and %j is missed", (met, missed) => {
  expect([check(met).met, check(missed).met]).toEqual([true, false]);
});

test.each([
  { phase: "never", load: { B: { max: 2 } } },
  { unclaimed: { B: { max: "2%" } } },
  { variant: "without", metrics: { buckstop_ledger_open: 0 } },
])("%j has nothing to measure, which is a miss", (expectation) => {
  expect(check(expectation)).toMatchObject({ met: false, actual: null, found: "nothing to measure" });
});

test("a miss says what was expected and what was found", () => {
  expect(describeCheck(check({ served: { near: "without", within: "0.1%" } }))).toBe(
    'with: served: expected within 0.1% of "without" (99%), found 98%',
  );
});

test("expectations may name exactly the documented metrics", () => {
  const rows = readFileSync(packagePath("docs/metrics.md"), "utf8").matchAll(/^\| `(buckstop_\w+)`/gm);
  expect([...METRICS].sort()).toEqual([...rows].map(([, name]) => name).sort());
});

test("a share is never rounded to all or nothing", () => {
  expect([0, 0.00001, 0.9975, 0.99999, 1].map(formatShare)).toEqual([
    "0%",
    "<0.01%",
    "99.75%",
    ">99.99%",
    "100%",
  ]);
});
