import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { type Mesh, startMesh } from "../../src/drill/envoy/mesh.ts";
import { type Envoy, startEnvoy } from "../../src/drill/envoy/process.ts";
import { httpFilter, statsTags } from "../../src/filter/envoy-filter.ts";
import { httpListener } from "../../src/filter/listener.ts";
import { readPrometheus } from "../../src/fleet/read-prometheus.ts";
import { findStatus } from "../../src/fleet/status.ts";
import type { Prometheus } from "../../src/metrics/prometheus.ts";
import { modulePath, packagePath } from "../../src/package.ts";
import { buckstop } from "../support/cli.ts";
import { adminsOf, report } from "./mesh.ts";
import { variantOf } from "./model.ts";
import { ALERTS, RULES, startPrometheus } from "./prometheus-server.ts";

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
  const listener = (name: string, filters: object[]) => httpListener({ name, filters, routes });
  const filter = httpFilter({ role: "inbound", ...config }, modulePath());
  return startEnvoy({
    node: { id: service, cluster: service },
    stats_config: { stats_tags: tags },
    static_resources: { listeners: [listener("filtered", [filter]), listener("bare", [])] },
  });
}

test("promtool accepts the rules, and each alerts when it should", () => {
  const promtool = (...args: string[]) => execFileSync("promtool", args, { encoding: "utf8" });
  expect(promtool("check", "rules", ALERTS)).toContain("SUCCESS");
  const cases = packagePath("test/fleet/alerts.promtool.yaml");
  expect(promtool("test", "rules", cases)).toContain("SUCCESS");
  for (const { alert } of RULES) expect(readFileSync(cases, "utf8")).toContain(alert);
});

describe("a Prometheus that scrapes an incident", () => {
  const cleanUps: (() => unknown)[] = [];
  let mesh: Mesh,
    lonely: Mesh,
    bypassed: Envoy,
    address: string,
    prometheus: Prometheus,
    scraped: () => Promise<Date>;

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
    ({ address, prometheus, scraped } = server);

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

  test("the alerts name the pods in trouble, and no others", async () => {
    const found: Record<string, string[]> = {};
    for (const { alert, expr } of RULES.filter(({ labels }: any) => labels.severity === "warning")) {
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

  test("status says that a filter is bypassed while its Envoy serves requests past it", async () => {
    const modes = async () => {
      for (let i = 0; i < 30; i++) await fetch(`http://127.0.0.1:${bypassed.port("bare")}/`);
      const { fleet } = await readPrometheus(prometheus, ["info"], {
        windowSeconds: 60,
        at: await scraped(),
      });
      return findStatus(fleet).flatMap(({ workload, modes }) =>
        modes.includes("bypassed") ? [workload, modes] : [],
      );
    };
    await expect.poll(modes, { timeout: 60_000 }).toEqual(["bypassed", ["bypassed"]]);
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

  test("blame tells since when, to the step", async () => {
    for (let quiet = 0; quiet < 8; quiet++) await scraped();
    const began = Date.now();
    await outage("cart", 20);
    const end = await scraped();
    const seconds = Math.ceil((end.getTime() - began) / 1000);
    const { conclusion, since } = await report(
      "blame",
      ...ofMesh(),
      "--window",
      `${seconds}s`,
      "--at",
      end.toISOString(),
    );
    expect([conclusion.owner, since.orEarlier]).toEqual(["cart", false]);
    expect(Date.parse(since.time)).toBeGreaterThan(began - 1000 * Math.ceil(seconds / 10) - 1000);
    expect(Date.parse(since.time)).toBeLessThan(end.getTime());
  });

  test("a pod without the filter is found among the real stats of others, in either form", async () => {
    const bare = await startEnvoy({ node: { id: "bare", cluster: "bare" } });
    cleanUps.push(() => bare.stop());
    for (const path of ["/stats", "/stats/prometheus"]) {
      const texts = await Promise.all(
        [mesh.envoy("cart"), bare, mesh.envoy("db")].map((envoy) => envoy.get(path)),
      );
      const { code, stdout } = await buckstop(["status", "-", "--json"], { input: texts.join("") });
      expect([code, JSON.parse(stdout).podsWithoutFilter]).toEqual([1, ["pod 2 of 3 in standard input"]]);
    }
    const { stdout } = await buckstop(["status", bare.admin, mesh.envoy("db").admin, "--json"]);
    expect(JSON.parse(stdout).podsWithoutFilter).toEqual([`http://${bare.admin}`]);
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
