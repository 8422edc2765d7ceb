import { execFileSync } from "node:child_process";
import { cpSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { chartFiles } from "../../scripts/generated-files.ts";
import { packagePath, VERSION } from "../../src/package.ts";
import { buckstop, scratchFolder } from "../support/cli.ts";
import { MODULE_0_2_0 } from "../support/released.ts";
import { checked, problemsIn } from "./samples.ts";

const IMAGE = `registry.example.com/buckstop:${VERSION}`;
const OVERRIDES = { cart: { mode: "enforce" }, stock: { mode: "off" }, ads: { preset: "ownership" } };

function expectClean(text: string, version = VERSION) {
  expect(problemsIn(text)).toEqual([]);
  expect(new Set(checked(text).filters.map(({ module }) => module))).toEqual(new Set([version]));
}

test.each([
  "istio",
  "istio --mode enforce --library-claims --relay-selector buckstop=relay --revision canary --overrides FILE",
  "istio --preset uber --namespace shop --no-gateway",
  `istio --api wasmplugin --image ${IMAGE} --relay-selector buckstop=relay --waypoint shop/a --waypoint bank/a --overrides FILE`,
  "istio --api trafficextension --url https://example.com/filter.wasm --mode enforce --library-claims --waypoint shop/a --json",
  "istio --module OLD",
  "istio --module OLD --api wasmplugin --image registry.example.com/buckstop:previous",
  "envoy-gateway --gateway shop/front --envoy-version 1.39.3 --listener http --listener https",
  `envoy-gateway --gateway shop/middle --wasm-loaded --role relay --image ${IMAGE}`,
])("render %s passes check", async (command) => {
  const file = join(scratchFolder(), "overrides.json");
  writeFileSync(file, JSON.stringify(OVERRIDES));
  const args = command.split(" ").map((word) => ({ FILE: file, OLD: MODULE_0_2_0 })[word] ?? word);
  const { code, stdout, stderr } = await buckstop(["render", ...args]);
  expect(code, stderr).toBe(0);
  expectClean(stdout, command.includes("OLD") ? "0.2.0" : VERSION);
});

test.each([
  {},
  {
    mode: "enforce",
    libraryClaims: true,
    relaySelector: "buckstop=relay",
    revision: "canary",
    overrides: OVERRIDES,
  },
  { api: "wasmplugin", image: IMAGE, waypoints: ["shop/a"], overrides: OVERRIDES },
])("the chart with %j passes check", (values) => {
  const chart = join(scratchFolder(), "buckstop");
  cpSync(packagePath("envoy/helm/buckstop"), chart, { recursive: true });
  for (const [path, content] of Object.entries(chartFiles())) writeFileSync(join(chart, path), content);
  const args = ["template", "buckstop", chart, "--namespace", "istio-system", "--values", "-"];
  expectClean(
    execFileSync("helm", args, { input: JSON.stringify(values), encoding: "utf8", maxBuffer: Infinity }),
  );
});
