import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { formatReport } from "../../src/check/format.ts";
import { buildImage, sha256 } from "../../src/deploy/image.ts";
import { tryConfig } from "../../src/filter/module-file.ts";
import { parseSelector } from "../../src/mesh/labels.ts";
import { modulePath, packagePath, VERSION } from "../../src/package.ts";
import { MODULE_0_1_0 } from "../support/released.ts";
import { checked, FILTERS, filters, object, problemsIn, rendered } from "./samples.ts";

const [OLD, CURRENT] = [readFileSync(MODULE_0_1_0), readFileSync(modulePath())];
const ADAPTIVE = { mode: "observe", preset: "adaptive" } as const;
const plugin = (spec: object, config = {}, version?: string) =>
  object(
    "WasmPlugin",
    "buckstop",
    {
      spec: {
        failStrategy: "FAIL_OPEN",
        match: [{ mode: "CLIENT" }],
        pluginConfig: { role: "edge", ...config },
        ...spec,
      },
    },
    { labels: { "app.kubernetes.io/version": version } },
  );

test("each filter is shown with its preset, and the default where it has none", () => {
  const report = checked(rendered({ config: { mode: "enforce", enforcePercent: 25, preset: "uber" } }));
  expect(formatReport(report)).toMatch(
    new RegExp(`buckstop-inbound +inbound +enforce 25% +uber +${VERSION} +pods with buckstop=enabled\n`),
  );
  expect(checked('{"role": "edge"}').filters).toMatchObject([{ mode: "observe", preset: "ownership" }]);
});

describe("a module's version", () => {
  const URL = "https://example.com/filter.wasm";

  test.each<[string | undefined, object, string?]>([
    ["0.1.0", { url: URL, sha256: sha256(OLD) }],
    ["0.1.0", { url: `oci://example.com/filter@${buildImage(OLD).digest}` }],
    ["0.1.0", { url: "oci://example.com/mesh/filter:v0.1.0" }],
    ["0.1.0", { url: "https://example.com/buckstop-0.1.0.wasm" }],
    [VERSION, { url: "https://example.com/buckstop-0.1.0.wasm", sha256: sha256(CURRENT) }],
    [VERSION, { url: "oci://example.com/filter:stable", sha256: "ab".repeat(32) }, VERSION],
    [undefined, { url: "oci://example.com/filter:0.1.0", sha256: "ab".repeat(32) }, VERSION],
    [undefined, { url: URL, sha256: "ab".repeat(32) }, "0.1.0"],
    [undefined, { url: "http://10.0.1.0/filter.wasm" }],
  ])("is %s for %j", (version, spec, label) => {
    const { filters, notSeen } = checked(plugin(spec, {}, label));
    expect(filters.map(({ module }) => module)).toEqual([version]);
    expect(notSeen.some((gap) => gap.includes("version of a module"))).toBe(version === undefined);
  });
});

describe("the module of 0.1.0", () => {
  test("is named once with the key that makes it inert", () => {
    const { findings } = checked(
      rendered({ delivery: { api: "envoyfilter", module: OLD }, config: ADAPTIVE }),
    );
    expect(findings).toMatchObject([
      { rule: "module-too-old", count: 3, message: expect.stringMatching(/0\.1\.0.* preset/) },
    ]);
  });

  test("is found too old for just what it refuses when it is run", () => {
    const { properties } = JSON.parse(readFileSync(packagePath("schema/config.schema.json"), "utf8"));
    const valueOf = (key: string) =>
      [true, 1, [], {}, "a", ...(properties[key].enum ?? [])].find(
        (value) => tryConfig(CURRENT, { role: "edge", [key]: value })?.problem === undefined,
      );
    const keys = Object.keys(properties).filter((key) => key !== "role" && valueOf(key) !== undefined);
    const configs = [
      { role: "relay" },
      { sendToken: false },
      ...keys.map((key) => ({ [key]: valueOf(key) })),
    ];
    const flagged = configs.filter((config) =>
      problemsIn(plugin({ url: "oci://a/b:0.1.0" }, config)).includes("module-too-old"),
    );
    expect(flagged).toEqual(configs.filter((config) => tryConfig(OLD, { role: "edge", ...config })?.problem));
    expect(flagged.length).toBeGreaterThan(1);
    expect(configs.length - flagged.length).toBeGreaterThan(15);
  });
});

describe("two installations", () => {
  const beside = (config: any) =>
    checked(
      FILTERS,
      filters({ name: "next", selector: parseSelector("buckstop=next"), gatewaySelector: undefined, config }),
    ).findings;

  test("may differ in preset, at a cost that is named", () => {
    expect(beside(ADAPTIVE)).toMatchObject([{ rule: "mixed-configs", severity: "info" }]);
  });

  test("must agree on the claim's header, unless one is off", () => {
    expect(beside({ mode: "observe", claimHeader: "x-claim" })).toMatchObject([
      { rule: "mixed-configs", severity: "warning" },
    ]);
    expect(beside({ mode: "off", claimHeader: "x-claim" })).toEqual([]);
  });
});
