import { renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { startEnvoy } from "../../src/drill/envoy/process.ts";
import { waitFor } from "../../src/drill/envoy/wait.ts";
import { httpFilter } from "../../src/filter/envoy-filter.ts";
import { httpListener, TYPES } from "../../src/filter/listener.ts";
import { modulePath } from "../../src/package.ts";
import { findBlame } from "../../src/fleet/blame.ts";
import { findEdges } from "../../src/fleet/edges.ts";
import { readPods } from "../../src/fleet/read-pods.ts";
import { findStatus } from "../../src/fleet/status.ts";
import { buckstop, scratchFolder } from "../support/cli.ts";
import { expectWithin } from "./forecast.ts";
import { adminsOf, meshFor, report } from "./mesh.ts";
import { chain, variantOf } from "./model.ts";

const total = (rows: any[], valueOf: (row: any) => number) =>
  rows.reduce((sum, row) => sum + valueOf(row), 0);

test("a dependency that one endpoint needs and another does not gives two edges, and pins spare the learning", async () => {
  const shop = (replicas: number) => ({
    defaults: { retries: 1, backoff: "1ms" },
    services: {
      shop: {
        replicas,
        endpoints: { checkout: { calls: ["stock"] }, browse: { calls: [{ to: "stock", optional: true }] } },
      },
      stock: {},
    },
    faults: [{ service: "stock", errors: 1 }],
    load: { to: ["shop/checkout", "shop/browse", "shop/browse"], requests: 90, clients: 2 },
  });
  const mesh = await meshFor({ ...shop(2), filter: { mode: "enforce" } });
  await mesh.run();

  const { edges } = await report("edges", ...adminsOf(mesh));
  expect(edges).toMatchObject([
    { workload: "shop", endpoint: "GET /browse", dependency: "stock", samples: 60, p: 0, class: "fail-open" },
    {
      workload: "shop",
      endpoint: "GET /checkout",
      dependency: "stock",
      samples: 30,
      p: 1,
      class: "fail-close",
    },
  ]);

  const folder = scratchFolder();
  for (const path of ["/stats", "/stats?format=json", "/stats/prometheus"]) {
    const files = mesh.envoys.map((_, index) => join(folder, `${index}`));
    for (const [index, envoy] of mesh.envoys.entries()) writeFileSync(files[index]!, await envoy.get(path));
    expect(findEdges((await readPods(files)).fleet, 20), path).toEqual(edges);
  }

  // New pods, whose `browse` fails by itself while the optional dependency is down.
  const { pins } = await report("edges", ...adminsOf(mesh), "--pins");
  const verdictsWith = async (filter: object) => {
    const scenario = shop(1);
    const faults = [...scenario.faults, { service: "shop/browse", errors: 1, afterCalls: true }];
    const load = { to: "shop/browse", requests: 10 };
    const fresh = await meshFor({ ...scenario, faults, load, filter: { mode: "enforce", ...filter } });
    return (await fresh.run()).overall.services.shop!.verdicts;
  };
  expect(await Promise.all([verdictsWith({}), verdictsWith({ pins })])).toEqual([
    { passed: 10 },
    { coincidence: 10 },
  ]);
});

test("what status and blame foretell in observe is what enforce then does", async () => {
  const threeHops = {
    defaults: { retries: 1, backoff: "1ms" },
    gateway: { retries: 1, backoff: "1ms" },
    services: { web: { calls: ["cart"] }, cart: { calls: ["db"] }, db: {} },
    load: { clients: 4 },
  };
  const [observing, enforcing] = await Promise.all([
    meshFor({ ...threeHops, filter: { mode: "observe" } }),
    meshFor({ ...threeHops, filter: { mode: "enforce" } }),
  ]);
  const play = (requests: number, ...faults: object[]) => {
    const changes = variantOf({ ...threeHops, faults, load: { ...threeHops.load, requests } });
    return Promise.all([observing.run(changes), enforcing.run(changes)]);
  };
  const read = async (mesh: typeof observing) => (await readPods(adminsOf(mesh))).fleet;

  // An outage.
  const [storm, calmed] = await play(25, { service: "db", errors: 1 });
  const spared = storm.overall.services.db!.received - calmed.overall.services.db!.received;
  expect(spared).toBe(25 * (8 - 2));
  const blame = await report("blame", ...adminsOf(enforcing), "--since-start");
  expect(blame).toMatchObject({
    prevented: 0,
    perhapsPrevented: spared,
    owners: [
      { owner: "db", claimed: 50, rootErrors: 25, roots: [{ gateway: "gateway", hops: 3, layers: 1 }] },
    ],
  });
  expect(findBlame(await read(observing))).toMatchObject({ prevented: 0, preventable: spared });

  const { workloads } = await report("status", ...adminsOf(observing));
  const outlook = (retriesRemoved: number) => ({ retriesRemoved, lostAtMost: 0, lostInAppsAtMost: 0 });
  expect(workloads).toMatchObject([
    { workload: "cart", pods: 1, modes: ["observe"], linked: 1, retries: 100, ifEnforced: outlook(0) },
    { workload: "db", requests: 200, linked: null },
    { workload: "gateway", roles: ["edge"], retries: 25, ifEnforced: outlook(25) },
    { workload: "web", linked: 1, retries: 50, ifEnforced: outlook(50) },
  ]);

  // Random failures, which stacked retries hide and a single retry does not.
  const [stacked, single] = await play(300, { service: "db", errors: 0.5 });
  const lost = stacked.overall.succeeded - single.overall.succeeded;
  const fleet = await read(observing);
  const [lastHop, ...others] = findStatus(fleet);
  expect(lost).toBeGreaterThan(30);
  expect(lastHop).toMatchObject({ workload: "cart", ifEnforced: { lostAtMost: 0 } });
  const bound = total(others, (status) => status.ifEnforced.lostAtMost);
  expect(bound).toBeGreaterThanOrEqual(lost);
  const saved = fleet.calls.where({ workload: ["gateway", "web"], outcome: "recovered" }).total;
  expect(bound).toBeLessThanOrEqual(saved);
});

test.each(["observe", "enforce"])(
  "in %s, blame measures a hang that apps and end clients retry",
  async (mode) => {
    const twice = { attempts: 2, backoff: "10ms" };
    const mesh = await meshFor(
      chain(
        {},
        {
          filter: { preset: "adaptive", mode },
          gateway: true,
          defaults: { appTimeout: "1s", appRetries: twice, forwards: "none" },
          faults: [{ service: "stock", hangs: 1 }],
          load: { requests: 40, clients: 40, clientRetries: twice },
        },
      ),
    );
    const { load } = (await mesh.run()).overall.services.stock!;
    const { conclusion } = findBlame((await readPods(adminsOf(mesh))).fleet);
    expect(conclusion).toMatchObject({ owner: "stock", symptom: "timeouts" });
    expectWithin(0.15, conclusion!.amplification!.factor, load);
    expect(load > 6).toBe(mode === "observe");
  },
);

test("once the filter is taken off a listener, status no longer says enforce, though Envoy still reports it", async () => {
  const file = join(scratchFolder(), "listeners.json");
  const listenWith = (...filters: object[]) => {
    const routes = [{ match: { prefix: "/" }, direct_response: { status: 200 } }];
    const listener = {
      "@type": `${TYPES}.config.listener.v3.Listener`,
      ...httpListener({ name: "in", filters, routes }),
    };
    writeFileSync(`${file}.new`, JSON.stringify({ resources: [listener] }));
    renameSync(`${file}.new`, file);
  };
  const filterIn = (mode: string) => httpFilter({ role: "inbound", mode }, modulePath());
  listenWith(filterIn("observe"));
  const envoy = await startEnvoy({
    node: { id: "cart", cluster: "cart" },
    dynamic_resources: { lds_config: { path_config_source: { path: file } } },
  });
  onTestFinished(() => envoy.stop());
  const modesWith = async (draining: number, ...filters: object[]) => {
    listenWith(...filters);
    const stat = "listener_manager.total_filter_chains_draining";
    await waitFor("the old filter chain to drain", async () => (await envoy.stats(stat))[stat] === draining);
    return findStatus((await readPods([envoy.admin])).fleet)[0]!.modes;
  };

  expect(await modesWith(1, filterIn("enforce"))).toEqual(["enforce"]);
  expect(await modesWith(2)).toEqual(["bypassed"]);
  const { stdout } = await buckstop(["status", "-"], { input: await envoy.get("/stats") });
  expect(stdout).toMatch(/draining listeners .* MODE is out of date/);
});
