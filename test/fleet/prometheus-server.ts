import { mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parse } from "yaml";
import { freePort } from "../../bench/cost/port.ts";
import type { Envoy } from "../../src/drill/envoy/process.ts";
import { spawnTethered } from "../../src/drill/envoy/tether.ts";
import { waitFor } from "../../src/drill/envoy/wait.ts";
import { Prometheus } from "../../src/metrics/prometheus.ts";
import { packagePath } from "../../src/package.ts";

export const ALERTS = packagePath("envoy/monitoring/alerts.yaml");
export const RULES = parse(readFileSync(ALERTS, "utf8")).groups[0].rules;

/** Older versions of Prometheus do not say which port they took for port 0. */
async function freeAddress() {
  return `127.0.0.1:${await freePort()}`;
}

export async function startPrometheus(jobs: Record<string, Envoy[]>) {
  const folder = mkdtempSync(join(tmpdir(), "buckstop-prometheus-"));
  // Prometheus Operator gives each target an `endpoint`, and pods often bring a `version`.
  const labels = { endpoint: "http-envoy-prom", version: "v7" };
  const config = {
    global: { scrape_interval: "1s", evaluation_interval: "1s" },
    rule_files: [ALERTS],
    scrape_configs: Object.entries(jobs).map(([job, envoys]) => ({
      job_name: job,
      metrics_path: "/stats/prometheus",
      static_configs: [{ targets: envoys.map((envoy) => envoy.admin), labels }],
    })),
  };
  writeFileSync(join(folder, "config.yaml"), JSON.stringify(config));
  const flags = [`--config.file=${folder}/config.yaml`, `--storage.tsdb.path=${folder}/data`];
  const address = await freeAddress();
  const server = spawnTethered(["prometheus", ...flags, `--web.listen-address=${address}`], folder, "KILL");
  await waitFor("Prometheus", () => {
    if (!server.running) throw new Error(`Prometheus ended: ${server.log()}`);
    return server.log().includes("ready to receive");
  });
  const prometheus = new Prometheus(address);
  const targets = Object.values(jobs).flat().length;

  /** Waits until every target has been scraped again, and returns the time. */
  async function scraped() {
    const query = `count(timestamp(up) > ${Date.now() / 1000} and up == 1)`;
    await waitFor("a scrape", async () => (await prometheus.query(query))[0]?.value === targets);
    return new Date();
  }
  return { address, prometheus, scraped, stop: server.stop };
}
