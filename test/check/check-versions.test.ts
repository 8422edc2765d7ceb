import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { formatReport } from "../../src/check/format.ts";
import { buildImage, sha256 } from "../../src/deploy/image.ts";
import { parseSelector } from "../../src/mesh/labels.ts";
import { modulePath, VERSION } from "../../src/package.ts";
import { MODULE_0_2_0 } from "../support/released.ts";
import { checked, FILTERS, filters, object, patch, problemsIn, rendered } from "./samples.ts";

const [OLD, CURRENT] = [readFileSync(MODULE_0_2_0), readFileSync(modulePath())];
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
  expect(checked('{"role": "edge"}').filters).toMatchObject([{ mode: "observe", preset: "adaptive" }]);
});

describe("a module's version", () => {
  const URL = "https://example.com/filter.wasm";

  test.each<[string | undefined, object, string?]>([
    ["0.2.0", { url: URL, sha256: sha256(OLD) }],
    ["0.2.0", { url: `oci://example.com/filter@${buildImage(OLD).digest}` }],
    ["0.2.0", { url: "oci://example.com/mesh/filter:v0.2.0" }],
    ["0.2.0", { url: "https://example.com/buckstop-0.2.0.wasm" }],
    [VERSION, { url: "https://example.com/buckstop-0.2.0.wasm", sha256: sha256(CURRENT) }],
    [VERSION, { url: "oci://example.com/filter:stable", sha256: "ab".repeat(32) }, VERSION],
    [undefined, { url: "oci://example.com/filter:0.2.0", sha256: "ab".repeat(32) }, VERSION],
    [undefined, { url: URL, sha256: "ab".repeat(32) }, "0.2.0"],
    [undefined, { url: "http://10.0.1.0/filter.wasm" }],
  ])("is %s for %j", (version, spec, label) => {
    const { filters, notSeen } = checked(plugin(spec, {}, label));
    expect(filters.map(({ module }) => module)).toEqual([version]);
    expect(notSeen.some((gap) => gap.includes("version of a module"))).toBe(version === undefined);
  });
});

test("the module of 0.2.0 is named, and judged by its own defaults", () => {
  const { findings, filters } = checked(plugin({ url: "oci://example.com/filter:0.2.0" }));
  expect(findings).toContainEqual(expect.objectContaining({ rule: "module-too-old", severity: "info" }));
  expect(filters).toMatchObject([{ preset: "ownership" }]);
});

test.each([
  [VERSION, undefined, ["info", "info"]],
  [VERSION, "ownership", ["error", "warning"]],
  ["0.2.0", "adaptive", ["error", "warning"]],
])("under %s with the preset %s, envoy-ratelimited and hedging are %j", (version, preset, expected) => {
  const route = {
    retry_policy: { retry_on: "envoy-ratelimited" },
    hedge_policy: { hedge_on_per_try_timeout: true },
  };
  const { findings } = checked(
    plugin({ url: `oci://example.com/filter:${version}` }, { preset }),
    patch("HTTP_ROUTE", { route }),
  );
  const severityOf = (rule: string) => findings.find((one) => one.rule === rule)?.severity;
  expect([severityOf("retry-on-ratelimited"), severityOf("hedging")]).toEqual(expected);
});

test.each([
  ["1.26.4", []],
  ["1.27.1", ["live-install-crash"]],
  ["1.29.0", ["live-install-crash"]],
  ["1.32.0", []],
])("Istio %s: %j", (tag, expected) => {
  expect(problemsIn(object("IstioOperator", "mesh", { spec: { tag } }))).toEqual(expected);
});

test("an Istio that is newer than this release is named", () => {
  const gapsOf = (tag: string) => checked(object("IstioOperator", "mesh", { spec: { tag } })).notSeen.join();
  expect([gapsOf("1.32.0"), gapsOf("1.33.0")].map((gaps) => gaps.includes("changed since 1.32"))).toEqual([
    false,
    true,
  ]);
});

describe("two installations", () => {
  const beside = (config: any) =>
    checked(
      FILTERS,
      filters({ name: "next", selector: parseSelector("buckstop=next"), gatewaySelector: undefined, config }),
    ).findings;

  test("may differ in preset, at a cost that is named", () => {
    expect(beside({ mode: "observe", preset: "ownership" })).toMatchObject([
      { rule: "mixed-configs", severity: "info" },
    ]);
  });

  test("must agree on the claim's header, unless one is off", () => {
    expect(beside({ mode: "observe", claimHeader: "x-claim" })).toMatchObject([
      { rule: "mixed-configs", severity: "warning" },
    ]);
    expect(beside({ mode: "off", claimHeader: "x-claim" })).toEqual([]);
  });
});
