/** Has Prometheus's own engine evaluate queries and rules, in virtual time. */
import { spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import type { Sample } from "../../src/metrics/exposition.ts";
import { packagePath } from "../../src/package.ts";
import { scratchFolder } from "../support/cli.ts";

const { panels } = JSON.parse(readFileSync(packagePath("envoy/monitoring/dashboard.json"), "utf8"));

/** The dashboard's, each with its panel's title and its legend. */
export const QUERIES: [string, string, string | undefined][] = panels.flatMap(
  ({ title, targets = [] }: any) =>
    targets.map(({ expr, legendFormat }: any) => [
      title,
      expr.replaceAll("$__rate_interval", "5m").replaceAll("$workload", ".*"),
      legendFormat,
    ]),
);

export const queriesOf = (panel: string) =>
  QUERIES.filter(([title]) => title === panel).map(([, expr]) => expr);

/** Counters that grow each minute by what the samples have counted. Each sample comes from a target of its own. */
export function growing(samples: Sample[]) {
  return samples.map(({ name, labels, value }, instance) => ({
    series: `${name}{${Object.entries({ instance: `${instance}`, ...labels }).map(([key, text]) => `${key}=${JSON.stringify(text)}`)}}`,
    values: name.endsWith("_total") ? `0+${value}x9` : `${value}x9`,
  }));
}

export function expectInPromtool(test: object, ruleFiles: string[] = []) {
  const file = join(scratchFolder(), "test.json");
  const tests = [{ interval: "1m", ...test }];
  writeFileSync(file, JSON.stringify({ rule_files: ruleFiles, evaluation_interval: "30s", tests }));
  const { status, stdout, stderr } = spawnSync("promtool", ["test", "rules", file], { encoding: "utf8" });
  expect(status, (stdout + stderr).replace(/(expr: .{80}).*/g, "$1")).toBe(0);
}
