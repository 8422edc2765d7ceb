import { spawnSync } from "node:child_process";
import { cpSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { chartFiles } from "../../scripts/generated-files.ts";
import { sha256 } from "../../src/deploy/image.ts";
import { packagePath } from "../../src/package.ts";
import { scratchFolder } from "../support/cli.ts";
import { configIn, fileWith, objectsIn, render } from "./support.ts";

const DIGEST = "ab".repeat(32);
const IMAGE = "registry.example.com/mesh/buckstop:1";
const URL = "https://example.com/buckstop.wasm";

/** A copy of the chart with the module that was just built. Another test holds the shipped copy to that. */
function chart() {
  const folder = join(scratchFolder(), "buckstop");
  cpSync(packagePath("envoy/helm/buckstop"), folder, { recursive: true });
  for (const [path, content] of Object.entries(chartFiles())) writeFileSync(join(folder, path), content);
  return folder;
}

function helm(...args: string[]) {
  const { error, ...result } = spawnSync("helm", args, { encoding: "utf8", maxBuffer: Infinity });
  if (error) throw error;
  return result;
}

function template(values: object | string, source = chart()) {
  const file = fileWith(typeof values === "string" ? values : JSON.stringify(values), "values.yaml");
  return helm("template", "buckstop", source, "--namespace", "istio-system", "--values", file);
}

function installed(values: object | string, source?: string) {
  const { status, stdout, stderr } = template(values, source);
  expect(status, stderr).toBe(0);
  return objectsIn(stdout);
}

/** Helm orders objects by kind and a config's keys by name. The module becomes its digest, to keep a diff short. */
function comparable(objects: any[]) {
  const text = JSON.stringify(
    Object.fromEntries(objects.map((one) => [`${one.kind}/${one.metadata.name}`, one])),
  );
  const byName = JSON.parse(text, (key, value) => {
    if (key === "inline_bytes") return sha256(Buffer.from(value, "base64"));
    return key === "configuration" ? { ...value, value: JSON.parse(value.value) } : value;
  });
  return { count: objects.length, byName };
}

function flagsFor(values: object): string[] {
  return Object.entries(values).flatMap(([key, value]) => {
    const flag = `--${key.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;
    if (key === "waypoints") return value.flatMap((waypoint: string) => ["--waypoint", waypoint]);
    if (key === "gatewaySelector" && value === "") return ["--no-gateway"];
    if (value === true) return [flag];
    return [flag, typeof value === "object" ? fileWith(JSON.stringify(value)) : String(value)];
  });
}

const CONFIG = {
  role: "inbound",
  retryBudget: { percent: 12.5 },
  failures: { http: ["5xx", 429] },
  timeoutGuard: false,
  endpoints: ["GET /users/{name}"],
  exempt: [{ path: `/a "b" \\ <c> & 'd' #e: {{ .Release.Name }}  ${"word ".repeat(30)}` }],
  pins: [{ dependency: "on", class: "fail-open" }],
};
const OVERRIDES = {
  cart: {
    mode: "enforce",
    pins: [{ dependency: "ads.*", class: "fail-close" }],
    retryBudget: { percent: 0 },
  },
  "010": { mode: "off", exempt: [], failures: { grpc: [14] }, linkByTime: false },
  stock: { enforcePercent: 0, preset: "uber" },
  yes: {},
};
const EVERYTHING = {
  mode: "enforce",
  config: CONFIG,
  overrides: OVERRIDES,
  relaySelector: "buckstop=relay",
  libraryClaims: true,
};

test.each<[string, object]>([
  ["the defaults", {}],
  ["a share", { mode: "enforce", enforcePercent: 0, preset: "ownership", libraryClaims: true }],
  [
    "names",
    { name: "123", namespace: "no", revision: "1-31", selector: "on=yes, a.io/v=010", gatewaySelector: "" },
  ],
  ["everything inline", EVERYTHING],
  ["off", { ...EVERYTHING, mode: "off", selector: "filter=on" }],
  [
    "other header names",
    { mode: "enforce", libraryClaims: true, config: { claimHeader: "x-c", headerPrefix: "x-p" } },
  ],
  ["no ownership", { mode: "enforce", libraryClaims: true, config: { ownership: false } }],
  [
    "wasmplugin",
    { ...EVERYTHING, api: "wasmplugin", image: IMAGE, pullSecret: "login", waypoints: ["shop/a", "pay/b.c"] },
  ],
  [
    "trafficextension",
    { ...EVERYTHING, api: "trafficextension", url: URL, waypoints: ["shop/a"], revision: "canary" },
  ],
  ["a digest in the image", { api: "wasmplugin", image: `oci://${IMAGE}@sha256:${DIGEST}` }],
  ["a digest of its own", { api: "trafficextension", url: URL, sha256: `sha256:${DIGEST.toUpperCase()}` }],
])("the chart makes what render prints: %s", async (_, values) => {
  expect(comparable(installed(values))).toEqual(comparable(await render("istio", ...flagsFor(values))));
});

test("the chart passes helm lint, and makes the same once it is packaged", () => {
  const [source, folder] = [chart(), scratchFolder()];
  expect(helm("lint", "--strict", source).status).toBe(0);
  const archive = /\S+\.tgz/.exec(helm("package", source, "--destination", folder).stdout)![0];
  expect(comparable(installed({}, archive))).toEqual(comparable(installed({})));
});

test("as a dependency under another name, its objects keep the kill switch's label", () => {
  const parent = scratchFolder();
  cpSync(chart(), join(parent, "charts/buckstop"), { recursive: true });
  const dependencies = [{ name: "buckstop", alias: "retries", version: "*" }];
  writeFileSync(
    join(parent, "Chart.yaml"),
    JSON.stringify({ apiVersion: "v2", name: "mesh", version: "1.0.0", dependencies }),
  );
  expect(comparable(installed({ global: { a: 1 } }, parent))).toEqual(comparable(installed({})));
});

describe("values", () => {
  test("a bare off is the mode off, also in an override", () => {
    const modes = (values: string) => installed(values).map((object) => configIn(object).mode);
    expect(modes("mode: off")).toEqual(["off", "off", "off"]);
    expect(modes("overrides: {cart: {mode: off}}")).toEqual(["observe", "observe", "observe", "off", "off"]);
  });

  test("enabled: false makes nothing, and an empty preset leaves the key out", () => {
    expect(installed({ enabled: false })).toEqual([]);
    expect(configIn(installed({ preset: "" })[0])).toEqual({ role: "inbound", mode: "observe" });
  });

  const rules = (count: number, length = 1) =>
    Array.from({ length: count }, () => ({ dependency: "x".repeat(length) }));

  test.each<[string, object]>([
    ["mdoe", { mdoe: "enforce" }],
    ["/mode", { mode: "on" }],
    ["exmept", { config: { exmept: [] } }],
    ["/config", { config: { mode: "enforce" } }],
    ["/overrides/cart/pins/0", { overrides: { cart: { pins: [{ dependency: "a", class: "open" }] } } }],
    ["/selector", { selector: "" }],
    ["/url", { api: "wasmplugin", url: "file:///m.wasm" }],
    ["twice", { selector: "a=b,a=c" }],
    ["Set image or url", { api: "wasmplugin" }],
    ["holds the module itself", { image: IMAGE }],
    ["cannot be used with", { api: "wasmplugin", image: IMAGE, url: URL }],
    ["differs", { api: "wasmplugin", image: `${IMAGE}@sha256:${DIGEST}`, sha256: "cd".repeat(32) }],
    ["no EnvoyFilter on a waypoint", { waypoints: ["shop/a"] }],
    ["the outbound role", { api: "wasmplugin", url: URL, gatewaySelector: "buckstop=enabled,a=b" }],
    ["two roles", { relaySelector: "buckstop=edge,a=b" }],
    ["another name", { overrides: { enabled: {} } }],
    ["another name", { overrides: { edge: {} } }],
    ["has several", { selector: "a=b,c=d", overrides: { cart: {} } }],
    ["more than 256 exempt", { config: { exempt: rules(200) }, overrides: { cart: { exempt: rules(200) } } }],
    ["256 KiB", { config: { pins: rules(800, 250).map((rule) => ({ ...rule, class: "fail-open" })) } }],
  ])("are refused with %j", (message, values) => {
    expect(template(values)).toMatchObject({ status: 1, stderr: expect.stringContaining(message) });
  });
});

test("a copy of the chart whose module is damaged makes nothing", () => {
  const source = chart();
  writeFileSync(join(source, "files/buckstop.wasm"), "version https://git-lfs.github.com/spec/v1");
  expect(template({}, source)).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("missing or damaged"),
  });
});
