import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { istioQuery } from "../../src/assess/read/istio-metrics.ts";
import { saved } from "./support.ts";

test("Prometheus sums the query over pods and statuses, through a restart, and drops idle edges", () => {
  const edge = (to: string) => `reporter="source", source_workload="web", destination_workload="${to}"`;
  const series = (labels: string, values: string) => ({ series: `istio_requests_total{${labels}}`, values });
  const cases = {
    tests: [
      {
        interval: "1m",
        input_series: [
          series(`${edge("cart")}, pod="one", response_code="200"`, "100+6x10"),
          series(`${edge("cart")}, pod="two", response_code="503"`, "100+4x7 4+4x2"),
          series(edge("retired"), "50x10"),
        ],
        promql_expr_test: [
          {
            expr: istioQuery("5m"),
            eval_time: "10m",
            exp_samples: [{ labels: `{${edge("cart")}}`, value: 50 }],
          },
        ],
      },
    ],
  };
  expect(execFileSync("promtool", ["test", "rules", saved(cases)], { encoding: "utf8" })).toContain(
    "SUCCESS",
  );
});
