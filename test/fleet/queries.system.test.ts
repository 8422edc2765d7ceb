import { describe, expect, test } from "vitest";
import { findBlame } from "../../src/fleet/blame.ts";
import { METRICS, sum } from "../../src/fleet/metrics.ts";
import { queryFor } from "../../src/fleet/queries.ts";
import { findStatus } from "../../src/fleet/status.ts";
import { chain, play } from "./model.ts";
import { ALERTS } from "./prometheus-server.ts";
import { expectInPromtool, growing, queriesOf } from "./promtool.ts";
import { storm } from "./storms.ts";

const gives = (expr: string, ...samples: [string, number][]) => ({
  expr,
  eval_time: "8m",
  exp_samples: samples.map(([labels, value]) => ({ labels, value })),
});

describe("the alert and the dashboard agree with blame", () => {
  test.each([
    ["errors", "nobody", "observe"],
    ["errors", "Envoy", "observe"],
    ["errors", "Envoy", "enforce"],
    ["errors", "apps that forward nothing and call one URL", "observe"],
    ["errors", "apps", "enforce"],
    ["bad keys", "everyone", "observe"],
    ["a hang", "Envoy", "observe"],
    ["a hang", "apps", "observe"],
    ["a hang", "end clients", "observe"],
    ["an overload", "apps that forward nothing", "observe"],
    ["an overload", "everyone", "enforce"],
  ])("on %s with retries by %s, in %s", async (fault, retrier, mode) => {
    const { metrics, fleet } = await play(storm(fault, retrier, { filter: { preset: "adaptive", mode } }));
    const { owner, multiplying, amplification } = findBlame(fleet).conclusion!;
    const repeats = sum(findStatus(fleet), (row) => row.repeats);
    expect(owner).toBe("stock");
    const [load, repeated] = ["Load over first attempts", "Repeats"].map((panel) => queriesOf(panel)[0]);
    const ofStock = load!.replace(".*", "stock");
    const checks = [
      gives(`abs(${ofStock} / ${amplification!.factor} - 1) > 0.1 or absent(${ofStock})`),
      gives(`abs(60 * (sum(${repeated}) or vector(0)) - ${repeats}) > ${0.1 * repeats + 1}`),
      gives(
        'count by (owner) (ALERTS{alertname="BuckstopRetryStorm", alertstate="firing"})',
        ...(multiplying ? [['{owner="stock"}', 1] as [string, number]] : []),
      ),
    ];
    expectInPromtool({ input_series: growing(metrics), promql_expr_test: checks }, [ALERTS]);
  });
});

test.each([
  ["ownership", true],
  ["adaptive", false],
])("with a flaky service under %s, enforcing costs requests: %s", async (preset, costs) => {
  const flaky = { filter: { preset }, faults: [{ service: "stock", errors: 0.5 }], load: { requests: 300 } };
  const { metrics } = await play(chain({ retries: 1 }, flaky));
  const check = gives('group(ALERTS{alertname="BuckstopEnforcingCostsRequests"}) or vector(0)', [
    "{}",
    Number(costs),
  ]);
  expectInPromtool({ input_series: growing(metrics), promql_expr_test: [check] }, [ALERTS]);
});

describe("with 60 errors a minute at each pod, the commands and the dashboard count", () => {
  const POD = { job: "pods", instance: "10.0.0.7:15020", namespace: "shop", pod: "cart-0" };
  const BY_OPERATOR = {
    job: "monitor",
    endpoint: "http-envoy-prom",
    exported_endpoint: "GET /",
    container: "proxy",
  };

  test.each([
    ["a pod that two jobs scrape once", [POD, { ...POD, ...BY_OPERATOR, instance: "10.0.0.7:15090" }], 1],
    ["a pod that one job scrapes at two ports once", [POD, { ...POD, instance: "10.0.0.7:15090" }], 1],
    ["a pod that a job calls by its name once", [POD, { ...POD, job: "agent", instance: "cart-0" }], 1],
    [
      "a pod that two replicas scrape once",
      [
        { ...POD, replica: "a" },
        { ...POD, replica: "b" },
      ],
      1,
    ],
    [
      "a target that two replicas scrape once",
      [
        { instance: "a:9901", ha: "0" },
        { instance: "a:9901", ha: "1" },
      ],
      1,
    ],
    ["two pods twice", [POD, { ...POD, pod: "cart-1", instance: "10.0.0.8:15020" }], 2],
    [
      "namesakes in two clusters twice",
      [
        { ...POD, cluster: "eu" },
        { ...POD, cluster: "us" },
      ],
      2,
    ],
    ["two Envoys on one host twice", [{ instance: "a:9901" }, { instance: "a:9902" }], 2],
  ])("%s", (_, targets, pods) => {
    const samples = targets.flatMap((target) => [
      { name: METRICS.info.name, labels: { workload: "cart", ...target }, value: 1 },
      {
        name: METRICS.verdicts.name,
        labels: { workload: "cart", endpoint: "GET /", reason: "own", ...target },
        value: 60,
      },
    ]);
    const checks = [
      gives(`sum(${queryFor(METRICS.info, [], 60)})`, ["{}", pods]),
      gives(`sum(${queryFor(METRICS.verdicts, [], 60)})`, ["{}", 60 * pods]),
      gives(`round(sum(${queriesOf("Errors claimed")[0]}))`, ["{}", pods]),
      gives("round(sum(buckstop:failed:rate5m))", ["{}", pods]),
    ];
    expectInPromtool({ input_series: growing(samples), promql_expr_test: checks }, [ALERTS]);
  });
});
