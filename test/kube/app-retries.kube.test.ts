/** A storm made by axios-retry in cart and stock, under Istio's default policy. */
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { parseExposition, type Sample } from "../../src/metrics/exposition.ts";
import { packagePath } from "../../src/package.ts";
import { scratchFolder } from "../support/cli.ts";
import { expectFilters } from "./proxies.ts";
import { eventually, fixture, follow, json, sh } from "./shell.ts";
import { applyRoutes, everywhere, probe, resetShop, scrape, SENT } from "./shop.ts";

const REQUESTS = 200;

/** Requests while ledger fails, between two scrapes. Resolves to ledger's load for each. */
async function recordOutage() {
  await scrape("before.txt");
  const { served, load } = await probe("http", "Retry", { count: REQUESTS });
  await scrape("after.txt");
  expect(served).toBe(0);
  return load[2]! / REQUESTS;
}

/** The series of a scrape, with a label for the pod as Prometheus would add. Each pod has its own workload. */
async function seriesIn(file: string) {
  const nameOf = ({ name, labels }: Sample) => {
    const pairs = Object.entries({ ...labels, job: "pods", instance: labels.workload ?? "" });
    return `${name}{${pairs.map(([label, value]) => `${label}=${JSON.stringify(value)}`).join()}}`;
  };
  const samples = parseExposition(await sh(`grep '^buckstop_' ${file}`));
  return new Map(samples.map((sample) => [nameOf(sample), sample.value]));
}

/** Gives Prometheus's own evaluator the shipped rules, and the recorded outage once a minute for ten minutes. */
async function expectStormAlerts(owners: string[]) {
  const [before, after] = [await seriesIn("before.txt"), await seriesIn("after.txt")];
  const input_series = [...after].map(([series, value]) => ({
    series,
    values: series.includes("_total{") ? `0+${value - (before.get(series) ?? 0)}x10` : `${value}+0x10`,
  }));
  const firing = {
    expr: 'group by (owner) (ALERTS{alertname="BuckstopRetryStorm", alertstate="firing"})',
    eval_time: "10m",
    exp_samples: owners.map((owner) => ({ labels: `{owner="${owner}"}`, value: 1 })),
  };
  const file = join(scratchFolder(), "test.yaml");
  const tests = [{ interval: "1m", input_series, promql_expr_test: [firing] }];
  writeFileSync(file, JSON.stringify({ rule_files: [packagePath("envoy/monitoring/alerts.yaml")], tests }));
  execFileSync("promtool", ["test", "rules", file], { stdio: ["ignore", "inherit", "inherit"] });
}

const blame = () => json("buckstop blame --json after.txt --since before.txt");

test("after the documented install, blame and the alert name its owner, and enforcing ends it", async () => {
  await resetShop();
  onTestFinished(async () => void (await applyRoutes()));
  await sh(
    `kubectl delete virtualservice stock ledger; kubectl apply -f '${fixture("default-policy.yaml")}'`,
  );
  await eventually(async () =>
    expect((await probe("http", "Retry")).load).toEqual([SENT, 4 * SENT, 16 * SENT]),
  );

  await follow("install", "Install");
  await expectFilters(everywhere("observe"));
  // A connection from before the install serves once more as it did then.
  await probe("http", "Retry", { count: 4 * SENT });
  await eventually(async () => {
    expect(await recordOutage()).toBe(16);
    const [observed] = (await blame()).owners;
    expect(observed.owner).toBe("ledger");
    expect(observed.amplification).toBeGreaterThan(14);
  });
  await expectStormAlerts(["ledger"]);

  await follow("install", "Enforce");
  await expectFilters(everywhere("enforce"));
  // That section enforces on a tenth of the call trees first, which the proxies may still do.
  await eventually(async () => expect(await recordOutage()).toBeLessThanOrEqual(1.3));
  const [enforced] = (await blame()).owners;
  expect(enforced.owner).toBe("ledger");
  expect(enforced.amplification).toBeLessThanOrEqual(1.3);
  await expectStormAlerts([]);
  expect((await probe("http", "Work")).served).toBe(SENT);
});
