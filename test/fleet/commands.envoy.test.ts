import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { findBlame } from "../../src/fleet/blame.ts";
import { findEdges } from "../../src/fleet/edges.ts";
import { readPods } from "../../src/fleet/read-pods.ts";
import { findStatus } from "../../src/fleet/status.ts";
import { scratchFolder } from "../support/cli.ts";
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
    prevented: spared,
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
  const bound = total(findStatus(fleet), (status) => status.ifEnforced.lostAtMost);
  expect(lost).toBeGreaterThan(30);
  expect(bound).toBeGreaterThanOrEqual(lost);
  expect(bound).toBeLessThan(fleet.calls.where({ outcome: "recovered" }).total / 2);
});

test("the bound on lost requests covers what a retry budget takes from the last hop", async () => {
  const play = async (mode: string) => {
    const mesh = await meshFor({
      filter: { mode, retryBudget: { percent: 10 } },
      services: { web: { calls: ["db"], retries: 1, backoff: "1ms" }, db: {} },
      faults: [{ service: "db", errors: 0.3 }],
      load: { requests: 400, clients: 4 },
    });
    const { succeeded } = (await mesh.run()).overall;
    return { succeeded, workloads: findStatus((await readPods(adminsOf(mesh))).fleet) };
  };
  const [observed, enforced] = await Promise.all([play("observe"), play("enforce")]);
  const lost = observed.succeeded - enforced.succeeded;
  expect(lost).toBeGreaterThan(20);
  expect(total(observed.workloads, (status) => status.ifEnforced.lostAtMost)).toBeGreaterThanOrEqual(lost);
});

test("a hang is blamed on the service that hangs", async () => {
  const policy = { retries: 1, backoff: "1ms", perTryTimeout: "400ms" };
  const load = { requests: 8, clients: 8 };
  const mesh = await meshFor(chain(policy, { faults: [{ service: "stock", hangs: 1 }], load }));
  await mesh.run();
  const { conclusion, owners } = findBlame((await readPods(adminsOf(mesh))).fleet);
  expect(conclusion).toMatchObject({ owner: "stock", symptom: "timeouts", rootErrors: 8 });
  expect(owners).toMatchObject([{ owner: "stock", roots: [{ hops: 3 }] }]);
});
