import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { parse } from "yaml";
import { freePort } from "../../bench/cost/port.ts";
import { httpFilter, ROUTER_TYPE, statsTags } from "../../src/filter/envoy-filter.ts";
import { type Mesh, startMesh } from "../../src/drill/envoy/mesh.ts";
import { type Envoy, socketAddress, startEnvoy } from "../../src/drill/envoy/process.ts";
import { spawnTethered } from "../../src/drill/envoy/tether.ts";
import { waitFor } from "../../src/drill/envoy/wait.ts";
import { Prometheus } from "../../src/metrics/prometheus.ts";
import { modulePath, packagePath } from "../../src/package.ts";
import { buckstop } from "../support/cli.ts";
import { adminsOf, report } from "./mesh.ts";
import { variantOf } from "./model.ts";

const ALERTS = packagePath("envoy/monitoring/alerts.yaml");
const rules = parse(readFileSync(ALERTS, "utf8")).groups[0].rules;
const dashboard = JSON.parse(readFileSync(packagePath("envoy/monitoring/dashboard.json"), "utf8"));

/** `db` is failing, and `ads` is optional and down. */
const INCIDENT = {
  filter: { mode: "enforce", enforcePercent: 50 },
  defaults: { retries: 1, backoff: "1ms" },
  gateway: { retries: 1, backoff: "1ms" },
  services: {
    web: { replicas: 2, calls: [{ to: "ads", optional: true }, "cart"] },
    cart: { calls: ["db"] },
    ads: {},
    db: {},
  },
  faults: [
    { service: "db", errors: 0.6 },
    { service: "ads", errors: 1 },
  ],
  load: { requests: 150, clients: 4 },
};

/** An Envoy that answers by itself, with the filter on the listener `filtered` and not on `bare`. */
function loneEnvoy(service: string, config: object, tags = statsTags()) {
  const routes = [{ match: { prefix: "/" }, direct_response: { status: 200 } }];
  const listener = (name: string, filters: object[]) => {
    const manager = {
      "@type":
        "type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager",
      stat_prefix: name,
      route_config: { virtual_hosts: [{ name, domains: ["*"], routes }] },
      http_filters: [...filters, { name: "router", typed_config: { "@type": ROUTER_TYPE } }],
    };
    return {
      name,
      address: socketAddress(0),
      filter_chains: [{ filters: [{ name: "http", typed_config: manager }] }],
    };
  };
  const filter = httpFilter({ role: "inbound", ...config }, modulePath());
  return startEnvoy({
    node: { id: service, cluster: service },
    stats_config: { stats_tags: tags },
    static_resources: { listeners: [listener("filtered", [filter]), listener("bare", [])] },
  });
}

/** Older versions of Prometheus do not say which port they took for port 0. */
async function freeAddress() {
  return `127.0.0.1:${await freePort()}`;
}

async function startPrometheus(jobs: Record<string, Envoy[]>) {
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
  return { address, stop: server.stop };
}

test("promtool accepts the rules, and each alerts when it should", () => {
  const promtool = (...args: string[]) => execFileSync("promtool", args, { encoding: "utf8" });
  expect(promtool("check", "rules", ALERTS)).toContain(`${rules.length} rules found`);
  const cases = packagePath("test/fleet/alerts.promtool.yaml");
  expect(promtool("test", "rules", cases)).toContain("SUCCESS");
  for (const { alert } of rules) expect(readFileSync(cases, "utf8")).toContain(alert);
});

describe("a Prometheus that scrapes an incident", () => {
  const cleanUps: (() => unknown)[] = [];
  let mesh: Mesh, lonely: Mesh, bypassed: Envoy, address: string, prometheus: Prometheus, targets: number;

  /** Waits until every target has been scraped again, and returns the time. */
  async function scraped() {
    const query = `count(timestamp(up) > ${Date.now() / 1000} and up == 1)`;
    await waitFor("a scrape", async () => (await prometheus.query(query))[0]?.value === targets);
    return new Date();
  }
  const ofMesh = () => ["--prometheus", address, "--label", "job=mesh"];

  beforeAll(async () => {
    const started = async <T extends Envoy | Mesh>(starting: Promise<T>) => {
      const thing = await starting;
      cleanUps.push(() => ("close" in thing ? thing.close() : thing.stop()));
      return thing;
    };
    mesh = await started(startMesh(variantOf(INCIDENT)));
    lonely = await started(
      startMesh(
        variantOf({
          filter: { mode: "enforce", handUpUnreached: false },
          services: { search: { replicas: 2, retries: 1, backoff: "1ms", calls: ["index"] }, index: {} },
          faults: [{ service: "search", replica: 2, cannotReach: "index" }],
          load: { requests: 100 },
        }),
      ),
    );
    bypassed = await started(loneEnvoy("bypassed", {}));
    const inert = await started(loneEnvoy("misconfigured", { mdoe: "enforce" }));
    const untagged = await started(loneEnvoy("untagged", {}, []));

    const jobs = { mesh: mesh.envoys, troubled: [...lonely.envoys, bypassed, inert], untagged: [untagged] };
    const server = await startPrometheus(jobs);
    cleanUps.push(server.stop);
    address = server.address;
    prometheus = new Prometheus(address);
    targets = Object.values(jobs).flat().length;

    // Twice, since a rate needs two scrapes of a counter, and the first load only creates them.
    for (let round = 0; round < 2; round++) {
      await scraped();
      await mesh.run();
      await lonely.run();
      for (let i = 0; i < 60; i++) await fetch(`http://127.0.0.1:${bypassed.port("bare")}/`);
    }
    await scraped();
  });
  afterAll(() => Promise.all(cleanUps.map((cleanUp) => cleanUp())));

  const queries = dashboard.panels.flatMap(({ title, targets = [] }: any) =>
    targets.map(({ expr }: any) => [title, expr]),
  );
  test.each<[string, string]>(queries)(
    "the panel %s has data under the filter's own labels",
    async (_, expr) => {
      const samples = await prometheus.query(
        expr.replaceAll("$__rate_interval", "5m").replaceAll("$workload", ".*"),
      );
      // The load has ended, so the ledger is empty.
      const least = expr.includes("ledger_open") ? 0 : Number.MIN_VALUE;
      expect(Math.max(...samples.map(({ value }) => value))).toBeGreaterThanOrEqual(least);
      const grouping = /by \((.*?)\)/.exec(expr)![1]!.split(", ");
      for (const { labels, value } of samples) {
        expect(Object.keys(labels).sort()).toEqual(grouping.sort());
        expect(JSON.stringify(labels)).not.toMatch(/http-envoy-prom|"v7"/);
        expect(value).not.toBeNaN();
      }
    },
  );

  test("the alerts name the pods in trouble, and no others", async () => {
    const found: Record<string, string[]> = {};
    for (const { alert, expr } of rules) {
      found[alert] = (await prometheus.query(expr)).map(({ labels }) => labels.instance ?? labels.workload!);
    }
    expect(found).toEqual({
      BuckstopFilterInert: ["misconfigured"],
      BuckstopFilterDead: [bypassed.admin],
      BuckstopFilterMissing: [],
      BuckstopLedgerFull: [],
      BuckstopLinkCoverageDropped: [],
      BuckstopPodUnclaimingAlone: [lonely.envoy("search", 1).admin],
    });
    // The quiet ones have something to look at.
    for (const selector of ["envoy_server_live", 'buckstop_links_total{kind=~"token|trace"}']) {
      expect(await prometheus.query(selector), selector).not.toEqual([]);
    }
  });

  test.each([
    ["status", "workloads", []],
    ["edges", "edges", []],
    ["blame", "owners", ["--since-start"]],
  ])("%s gives the same %s as from the admin addresses", async (command, key, flags) => {
    const fromPods = (await report(command, ...adminsOf(mesh), ...flags))[key];
    expect(fromPods.length).toBeGreaterThan(1);
    expect((await report(command, ...ofMesh()))[key]).toEqual(fromPods);
  });

  test("Envoys without stats tags are explained, and their admin address still works", async () => {
    const alone = await buckstop(["status", "--prometheus", address, "--label", "job=untagged"]);
    expect([alone.code, alone.stderr]).toEqual([2, expect.stringContaining("did not extract the labels")]);
    const among = await buckstop(["edges", "--prometheus", address]);
    expect([among.code, among.stderr]).toEqual([
      1,
      expect.stringContaining("1 of its targets did not extract"),
    ]);
    const [untagged] = await prometheus.query('up{job="untagged"}');
    expect((await report("status", untagged!.labels.instance!)).workloads).toMatchObject([
      { workload: "untagged" },
    ]);
  });

  test("a label's value stays text in the query", async () => {
    const { code, stderr } = await buckstop([
      "status",
      "--prometheus",
      address,
      "--label",
      'job=x"} or {job="mesh',
    ]);
    expect([code, stderr]).toEqual([2, expect.stringContaining("no buckstop metrics with")]);
  });

  /** Who owns the errors of what `act` does, by a window that holds nothing earlier. */
  async function ownersDuring(act: () => Promise<unknown>) {
    const start = await scraped();
    await scraped();
    await scraped();
    await act();
    const end = await scraped();
    const window = `${Math.floor((end.getTime() - start.getTime()) / 1000)}s`;
    return (await report("blame", ...ofMesh(), "--window", window, "--at", end.toISOString())).owners;
  }
  const outage = (service: string, requests: number) =>
    mesh.run(variantOf({ ...INCIDENT, faults: [{ service, errors: 1 }], load: { requests } }));

  test("blame counts only its window, and all of a burst that created its counters", async () => {
    const owners = await ownersDuring(async () => {
      await outage("web", 20);
      await outage("db", 7);
    });
    expect(owners).toMatchObject([
      { owner: "web", rootErrors: 20, claimed: 40 },
      { owner: "db", rootErrors: 7 },
    ]);
  });

  test("errors after a counter's reset are counted, though it ends where it began", async () => {
    const [{ owner, rootErrors }] = await ownersDuring(async () => {
      await fetch(`http://${mesh.envoy("gateway").admin}/reset_counters`, { method: "POST" });
      await scraped();
      await outage("web", 20);
    });
    // Across a reset, Prometheus extrapolates.
    expect(owner).toBe("web");
    expect(rootErrors).toBeGreaterThanOrEqual(20);
    expect(rootErrors).toBeLessThan(40);
  });
});
