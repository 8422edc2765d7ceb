import { readFileSync, writeFileSync } from "node:fs";
import { Agent } from "node:http";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { sha256 } from "../../src/deploy/image.ts";
import { waitFor } from "../../src/drill/envoy/wait.ts";
import { total } from "../../src/metrics/exposition.ts";
import { modulePath } from "../../src/package.ts";
import { serve } from "../support/http.ts";
import { trappingModule } from "../deploy/trap.ts";
import { buckstop, scratchFolder } from "../support/cli.ts";
import { type Mesh, PROXIES, render, startMesh } from "./mesh.ts";
import { BUILD_TIMEOUT_MS } from "./pilot.ts";
import { resource } from "./topology.ts";

const MODULE = readFileSync(modulePath());
const PATIENTLY = { timeout: 60_000 };
const DENY_SECRETS = resource(
  "AuthorizationPolicy",
  "no-secrets",
  {
    selector: { matchLabels: { app: "a" } },
    action: "DENY",
    rules: [{ to: [{ operation: { paths: ["/secret"] } }] }],
  },
  "security",
);

let mesh: Mesh;
let enforce: string;
beforeAll(async () => {
  [mesh, enforce] = await Promise.all([startMesh(), render("--mode", "enforce")]);
}, BUILD_TIMEOUT_MS);
afterAll(() => mesh?.stop());

const statusOf = async (pod: string, path: string) => (await mesh.get(pod, path)).status;
const stat = async (pod: string, pattern: string) =>
  Object.values(await mesh.proxy(pod).stats(pattern))[0] ?? 0;

/** Healthy traffic through the whole chain, on kept-alive connections. */
function startLoad() {
  const agent = new Agent({ keepAlive: true });
  const outcomes: (number | string)[] = [];
  let running = true;
  const client = async () => {
    while (running)
      outcomes.push(await mesh.get("gateway", "/ok", { agent }).then(({ status }) => status, String));
  };
  const clients = Promise.all([client(), client(), client(), client()]);
  const stop = async () => {
    running = false;
    await clients;
    agent.destroy();
    return outcomes;
  };
  onTestFinished(async () => void (await stop()));
  const goOn = (requests = 200, from = outcomes.length) =>
    waitFor("more load", () => outcomes.length >= from + requests);
  return { goOn, stop };
}

/** The same filter with a custom section added, which makes it another module to Envoy. */
function nextRelease() {
  const path = join(scratchFolder(), "next.wasm");
  writeFileSync(path, Buffer.concat([MODULE, Buffer.from("\0\x05\x04next", "latin1")]));
  return path;
}

test("observe, enforce, a new module, off and delete fail no request, and keep the edges until the delete", async () => {
  const module = ["--module", nextRelease()];
  const [observe, swapped, off] = await Promise.all([
    render(),
    render(...module, "--mode", "enforce"),
    render(...module, "--mode", "off"),
  ]);
  // Whether c blames its own failure on the cache shows whether it knows that it can do without the cache.
  const reason = async () =>
    /reason=(\w+)/.exec(String((await mesh.get("c", "/browse?broken")).headers["buckstop-origin"]))?.[1];
  const samples = async () => total(await mesh.proxy("c").metrics(), "buckstop_edge_samples_total");
  const vms = (name: string, which: string) => stat(name, `^wasm.*v8.${which}$`);

  await mesh.install(observe);
  expect(await reason()).toBe("passed");
  for (let sent = 0; sent < 40; sent++) expect(await statusOf("c", "/browse")).toBe(200);
  expect(await reason()).toBe("coincidence");
  const load = startLoad();
  await load.goOn();

  await mesh.apply(enforce);
  await mesh.modeIs("enforce");
  await load.goOn();
  expect(await reason()).toBe("coincidence");

  const before = await Promise.all(
    PROXIES.map(async (name) => [await vms(name, "created"), await vms(name, "active")]),
  );
  const learned = await samples();
  await mesh.apply(swapped);
  for (const [index, name] of PROXIES.entries()) {
    const [created, active] = before[index]!;
    await waitFor(
      `${name} to drop the old module`,
      async () => (await vms(name, "created")) > created! && (await vms(name, "active")) <= active!,
    );
  }
  await load.goOn();
  expect(await samples()).toBe(learned);
  expect(await reason()).toBe("coincidence");

  await mesh.apply(off);
  await mesh.modeIs("off");
  await load.goOn();
  expect(await reason()).toBeUndefined();

  await mesh.apply(swapped);
  await mesh.modeIs("enforce");
  await load.goOn();
  expect(await reason()).toBe("coincidence");
  expect(await samples()).toBe(learned + 2);

  await mesh.apply(off);
  await mesh.modeIs("off");
  await mesh.apply();
  for (const name of PROXIES)
    await waitFor(`${name} to drop the filter`, async () => (await vms(name, "active")) === 0);
  await load.goOn();

  const outcomes = await load.stop();
  console.info(`${outcomes.length} requests during the changes`);
  expect(outcomes.filter((outcome) => outcome !== 200)).toEqual([]);

  await mesh.apply(enforce);
  await expect.poll(reason, PATIENTLY).toBe("passed");
});

/** WasmPlugins that download these bytes. */
async function pluginsFor(module: Buffer, ...flags: string[]) {
  const port = await serve((_request, response) => response.end(module));
  return render("--api", "wasmplugin", "--url", `http://127.0.0.1:${port}/buckstop.wasm`, ...flags);
}

async function rulesBrokenIn(pod: string) {
  const { stdout } = await buckstop(["check", "--json", mesh.proxy(pod).admin]);
  return JSON.parse(stdout).findings.map(({ rule }: any) => rule);
}

test.each(["EnvoyFilter", "WasmPlugin"])(
  "with a bad config in its %s, traffic is served and a later policy takes effect",
  async (kind) => {
    const good = kind === "EnvoyFilter" ? enforce : await pluginsFor(MODULE, "--mode", "enforce");
    const misspelt = good.replace(/mode(?="?: ?"?enforce)/g, "mdoe");
    await mesh.install(good);
    for (const pods of ["running", "new"]) {
      await (pods === "new" ? mesh.install(misspelt) : mesh.apply(misspelt));
      await mesh.modeIs("inert");
      expect(await statusOf("gateway", "/secret")).toBe(200);

      await mesh.apply(misspelt, DENY_SECRETS);
      await expect.poll(() => statusOf("gateway", "/secret"), PATIENTLY).toBe(403);
      expect(await statusOf("gateway", "/ok")).toBe(200);
    }
    expect(mesh.proxy("a").log()).toContain('mdoe: unknown key; did you mean "mode"?');
  },
);

describe("with a corrupt module", () => {
  const corrupt = () => enforce.replace(/(inline_bytes: .{4000}).*/g, "$1");
  const CUT_SHORT = MODULE.subarray(0, 3000);

  test("running proxies keep the last good one", async () => {
    await mesh.install(enforce);
    await mesh.apply(corrupt());
    for (const name of PROXIES)
      await waitFor(`${name} to refuse it`, () => mesh.proxy(name).log().includes("Unable to create Wasm"));
    expect(await statusOf("gateway", "/ok")).toBe(200);
    expect((await mesh.measure(() => mesh.get("gateway", "/fail"))).load).toEqual([1, 1, 1, 3]);
  });

  test("new proxies serve, but take no later policy until the filter is deleted; check says so", async () => {
    await mesh.install(corrupt());
    expect(await statusOf("gateway", "/ok")).toBe(200);

    await mesh.apply(corrupt(), DENY_SECRETS);
    await waitFor("the listener to be rejected", async () => (await stat("a", "lds.update_rejected")) > 0);
    expect(await statusOf("gateway", "/secret")).toBe(200);
    expect(await rulesBrokenIn("a")).toEqual(expect.arrayContaining(["corrupt-module", "listener-rejected"]));

    await mesh.apply(DENY_SECRETS);
    await expect.poll(() => statusOf("gateway", "/secret"), PATIENTLY).toBe(403);
  });

  test("new proxies answer 500 if the default config is taken out", async () => {
    await mesh.install(corrupt().replace(/ +default_config:\n.*\n/g, ""));
    expect(await statusOf("gateway", "/ok")).toBe(500);
  });

  test("a WasmPlugin's proxies serve without it, because it is not the pinned one", async () => {
    await mesh.install(await pluginsFor(CUT_SHORT));
    expect(await statusOf("gateway", "/ok")).toBe(200);
    expect(await rulesBrokenIn("a")).toContain("filter-not-loaded");
  });

  test("a WasmPlugin's new proxies answer 500 if it is the pinned one", async () => {
    await mesh.install(await pluginsFor(CUT_SHORT, "--sha256", sha256(CUT_SHORT)));
    expect(await statusOf("gateway", "/ok")).toBe(500);
  });
});

test("with a module that traps, every request is served", async () => {
  await mesh.install(await render("--module", trappingModule("request_headers")));
  const { results } = await mesh.measure(() => statusOf("gateway", "/ok"), [], 20);
  expect(new Set(results)).toEqual(new Set([200]));
  for (const name of PROXIES)
    await waitFor(`${name} to trap`, () => mesh.proxy(name).log().includes("unreachable"));
});
