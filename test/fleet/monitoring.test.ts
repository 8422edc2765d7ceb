import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { dashboard } from "../../scripts/dashboard/grafana.ts";
import { packagePath } from "../../src/package.ts";

const read = (path: string) => readFileSync(packagePath(path), "utf8");

test("the shipped dashboard is what npm run generate:dashboard writes", () => {
  expect(JSON.parse(read("envoy/monitoring/dashboard.json"))).toEqual(dashboard());
});

test("each alert links to a runbook of its own, and each runbook has an alert", () => {
  const { rules } = parse(read("envoy/monitoring/alerts.yaml")).groups[0];
  const headings = [...read("docs/runbooks.md").matchAll(/^## (.*)/gm)].map(([, title]) => title);
  expect(headings).toEqual(rules.map(({ alert }: any) => alert));
  for (const { alert, annotations } of rules) {
    expect(annotations.runbook_url).toContain(`runbooks.md#${alert.toLowerCase()}`);
  }
});
