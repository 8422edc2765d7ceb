import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { toYaml } from "../../src/deploy/yaml-output.ts";
import { total } from "../../src/metrics/exposition.ts";
import { modulePath } from "../../src/package.ts";
import { buckstop, scratchFolder } from "../support/cli.ts";
import { serve } from "../support/http.ts";
import { type Mesh, PROXIES, render, startMesh } from "./mesh.ts";
import { BUILD_TIMEOUT_MS } from "./pilot.ts";
import { hostOf, meshResources } from "./topology.ts";

const FAILED = 25;
const BROWSED = 30;

let mesh: Mesh;
beforeAll(async () => void (mesh = await startMesh()), BUILD_TIMEOUT_MS);
afterAll(() => mesh?.stop());

/** Runs a command on what Prometheus would scrape from each proxy. */
async function ask(...command: string[]) {
  const folder = scratchFolder();
  for (const name of PROXIES)
    writeFileSync(join(folder, name), await mesh.proxy(name).get("/stats/prometheus"));
  const { code, stdout, stderr } = await buckstop([
    ...command,
    "--json",
    ...PROXIES.map((name) => join(folder, name)),
  ]);
  expect(code, stderr).toBe(0);
  return JSON.parse(stdout);
}

async function check(...sources: string[]) {
  const { findings, routes } = JSON.parse(
    (await buckstop(["check", "--json", "--ignore", "live-install-crash", ...sources])).stdout,
  );
  return {
    routes,
    problems: findings.filter(({ severity }: any) => severity !== "info").map(({ rule }: any) => rule),
  };
}

describe("after an outage of d in enforce", () => {
  beforeAll(async () => {
    await mesh.install(await render("--mode", "enforce"));
    await mesh.measure(() => mesh.get("gateway", "/fail"), [], FAILED);
    await mesh.measure(() => mesh.get("gateway", "/browse"), [], BROWSED);
  });

  test("metrics carry their labels under Istio's bootstrap", async () => {
    const metrics = await mesh.proxy("c").metrics();
    const verdict = { workload: "c", endpoint: "GET /fail", reason: "passed", mode: "enforce" };
    expect(total(metrics, "buckstop_verdicts_total", verdict)).toBe(FAILED);
    // Istio has a pattern of its own for "cache.", which must not spoil ours.
    const call = { dependency: hostOf("cache"), outcome: "failure" };
    expect(total(metrics, "buckstop_attempts_total", call)).toBe(3 * BROWSED);
    expect(metrics.filter(({ name }) => name.includes("__"))).toEqual([]);
  });

  test("edges tells the dependency that c needs from the one that it does not", async () => {
    const { edges } = await ask("edges");
    const described = edges.map((edge: any) => [
      edge.workload,
      edge.endpoint,
      edge.dependency,
      edge.samples,
      edge.class,
    ]);
    expect(described.sort()).toEqual([
      ["a", "GET /fail", hostOf("b"), FAILED, "fail-close"],
      ["b", "GET /fail", hostOf("c"), FAILED, "fail-close"],
      ["c", "GET /browse", hostOf("cache"), BROWSED, "fail-open"],
      ["c", "GET /fail", hostOf("d"), FAILED, "fail-close"],
    ]);
  });

  test("check reads from the manifests the retry policies that Istio generates from them", async () => {
    const file = join(scratchFolder(), "mesh.yaml");
    writeFileSync(file, meshResources({}).map(toYaml).join("---\n"));
    const policiesOfD = ({ routes }: any) =>
      new Set(
        routes
          .filter(({ destinations }: any) => destinations.some((name: string) => name.endsWith(hostOf("d"))))
          .map(({ retries, retryOn }: any) => `${retries} on ${retryOn}`),
      );
    const written = policiesOfD(await check(file));
    expect(written.size).toBe(2);
    expect(policiesOfD(await check(mesh.proxy("c").admin))).toEqual(written);
  });
});

test("check finds nothing wrong with a WasmPlugin's proxies, and misses the edge role when it is left out", async () => {
  const port = await serve((_request, response) => response.end(readFileSync(modulePath())));
  await mesh.install(
    await render("--api", "wasmplugin", "--url", `http://127.0.0.1:${port}/buckstop.wasm`, "--no-gateway"),
  );
  expect((await check(mesh.proxy("a").admin)).problems).toEqual([]);
  expect((await check(mesh.proxy("gateway").admin)).problems).toEqual(["no-edge-filter"]);
});
