import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { type Mesh, startMesh } from "../../src/drill/envoy/mesh.ts";
import { findBlame } from "../../src/fleet/blame.ts";
import { toFleet } from "../../src/fleet/metrics.ts";
import { readPods } from "../../src/fleet/read-pods.ts";
import type { Sample } from "../../src/metrics/exposition.ts";
import { HANGS, IMPATIENT } from "./hangs.ts";
import { adminsOf, report } from "./mesh.ts";
import { chain, play, variantOf } from "./model.ts";
import { expectInPromtool, growing, QUERIES, queriesOf } from "./promtool.ts";
import { RULES, startPrometheus } from "./prometheus-server.ts";

const [NAMED, TRACED] = queriesOf("Errors at the gateways, by owner");

describe("the panel of owners agrees with blame", () => {
  /** Has promtool evaluate the panel. */
  function expectAgreement(samples: Sample[]) {
    const owners = findBlame(toFleet(samples)).owners.filter(({ rootErrors }) => rootErrors > 0);
    expect(owners).not.toEqual([]);
    const check = {
      expr: `round(60 * sum by (owner) (label_replace(${NAMED}, "query", "A", "", "") or ${TRACED}))`,
      eval_time: "8m",
      exp_samples: owners.map(({ owner, rootErrors }) => ({
        labels: `{owner="${owner}"}`,
        value: rootErrors,
      })),
    };
    expectInPromtool({ input_series: growing(samples), promql_expr_test: [check] });
  }

  test.each(HANGS.filter(([name]) => !name.includes("deadlines in the apps")))("%s", async (_, scenario) => {
    expectAgreement((await play(scenario)).metrics);
  });

  test("an outage", async () => {
    expectAgreement((await play(chain(IMPATIENT, { faults: [{ service: "stock", errors: 1 }] }))).metrics);
  });

  test("a hang behind Services whose workloads have other names", async () => {
    const { metrics } = await play(HANGS[0]![1]);
    const renamed = (name = "") => (name === "stock" ? name : `eu-${name}`);
    const host = (name = "") => `${renamed(name)}.shop.svc.cluster.local`;
    const samples = metrics.map(({ labels, ...sample }) => ({
      ...sample,
      labels: {
        ...labels,
        ...(labels.dependency && { dependency: host(labels.dependency) }),
        ...(labels.owner && { owner: renamed(labels.owner) }),
      },
    }));
    const joins = ["web", "orders"].map((owner) => ({
      name: "buckstop_served_by",
      labels: { workload: owner, dependency: host(owner), owner },
      value: 1,
    }));
    expectAgreement([...samples, ...joins]);
  });
});

describe("a Prometheus that scrapes a hang in observe, and a flaky service under each preset", () => {
  const policy = { retries: 1, backoff: "1ms" };
  const flaky = (name: string, filter: object) => ({
    filter,
    defaults: policy,
    gateway: name === "strict" && policy,
    services: {
      [`${name}-a`]: { calls: [`${name}-b`] },
      [`${name}-b`]: { calls: [`${name}-c`] },
      [`${name}-c`]: {},
    },
    faults: [{ service: `${name}-c`, errors: 0.5 }],
    load: { requests: 300, clients: 4 },
  });
  const BUDGETED = { retryBudget: { percent: 10 } };
  const ADAPTIVE = flaky("adaptive", { preset: "adaptive" });
  const HUNG = chain(
    { ...policy, perTryTimeout: "1s" },
    {
      filter: { mode: "observe" },
      faults: [{ service: "stock", hangs: 1 }],
      load: { requests: 50, clients: 25 },
    },
  );
  const meshes: Mesh[] = [];
  let server: Awaited<ReturnType<typeof startPrometheus>>, hung: Mesh, adaptive: Mesh;

  const firing = async (name: string) => {
    const { expr } = RULES.find(({ alert }: any) => alert === name);
    return (await server.prometheus.query(expr)).map(({ labels }) => labels);
  };
  let deadAtRest: object[];

  beforeAll(async () => {
    for (const scenario of [HUNG, ADAPTIVE, flaky("strict", BUDGETED)])
      meshes.push(await startMesh(variantOf(scenario)));
    [hung, adaptive] = meshes as [Mesh, Mesh];
    server = await startPrometheus({
      hung: hung.envoys,
      flaky: meshes.slice(1).flatMap((mesh) => mesh.envoys),
    });

    const healthy = variantOf({ ...ADAPTIVE, faults: [], load: { duration: "4s", clients: 4 } });
    const allRest = async () =>
      (await readPods(adminsOf(adaptive))).fleet.requestsAtRest.values("workload").length === 3;
    for (let round = 0; round < 30 && !(await allRest()); round++) await adaptive.run(healthy);
    await adaptive.run(healthy);
    await server.scraped();
    deadAtRest = await firing("BuckstopFilterDead");
    // Twice, since a rate needs two scrapes of a counter, and the first load only creates them.
    for (let round = 0; round < 2; round++) {
      for (const mesh of meshes) await mesh.run();
      await server.scraped();
    }
  }, 300_000);
  afterAll(() => Promise.all([server?.stop(), ...meshes.map((mesh) => mesh.close())]));

  test.each(QUERIES.filter(([title, expr]) => !expr.includes("buckstop:") && title !== "Refused on arrival"))(
    "the panel %s has data under the filter's own labels",
    async (title, expr, legend = "") => {
      const samples = await server.prometheus.query(expr);
      // The load has ended, so no request is open. The counter of wakes was created by the only one.
      const least = ["Open requests", "Wakes"].includes(title) ? 0 : Number.MIN_VALUE;
      expect(Math.max(...samples.map(({ value }) => value))).toBeGreaterThanOrEqual(least);
      const named = [...legend.matchAll(/\{\{(\w+)\}\}/g)].map(([, label]) => label).sort();
      for (const { labels, value } of samples) {
        if (legend) expect(Object.keys(labels).sort()).toEqual(named);
        expect(JSON.stringify(labels)).not.toMatch(/http-envoy-prom|"v7"/);
        expect(value).not.toBeNaN();
      }
    },
  );

  test("the dashboard and blame both name the service that hangs", async () => {
    const owners = async (expr = "") =>
      (await server.prometheus.query(expr)).map(({ labels }) => labels.owner);
    expect(await owners(NAMED)).toEqual(["strict-c"]);
    expect(await owners(TRACED)).toEqual(["stock"]);
    expect(await owners(queriesOf("Where timeouts end")[0])).toEqual(["stock"]);
    const { conclusion } = await report("blame", "--prometheus", server.address, "--label", "job=hung");
    expect(conclusion).toMatchObject({
      owner: "stock",
      symptom: "timeouts",
      rootErrors: 100,
      multiplying: true,
    });
  });

  test("a filter at rest is not taken for dead", () => {
    expect(deadAtRest).toEqual([]);
  });
});
