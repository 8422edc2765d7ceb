import { describe, expect, test } from "vitest";
import { formatReport } from "../../src/check/format.ts";
import { LABELS, statsTags } from "../../src/filter/envoy-filter.ts";
import { parseSelector } from "../../src/mesh/labels.ts";
import { meshValues } from "../../src/deploy/stat-tags.ts";
import { toYaml } from "../../src/deploy/yaml-output.ts";
import {
  checked,
  deployment,
  FILTERS,
  filters,
  GATEWAY,
  meshConfig,
  object,
  patch,
  problemsIn,
  rendered,
  TAGS,
  WASM_PLUGIN,
} from "./samples.ts";

const PLUGINS = rendered(WASM_PLUGIN);
const [INBOUND, OUTBOUND, EDGE] = FILTERS.split("---\n") as [string, string, string];
const LIBRARY = { libraryClaims: true, config: { mode: "enforce" } } as const;

const retrying = (retries: object) =>
  object("VirtualService", "cart", {
    spec: { hosts: ["cart"], http: [{ route: [{ destination: { host: "cart" } }], retries }] },
  });
const MESH_TAGS = meshConfig({ defaultConfig: { extraStatTags: LABELS } });
const OVERRIDE = { "sidecar.istio.io/bootstrapOverride": "boot" };
const bootstrap = (config: object) =>
  object("ConfigMap", "boot", { data: { "custom_bootstrap.json": JSON.stringify(config) } });
const NO_COUNT = { proxyHeaders: { attemptCount: { disabled: true } } };

describe("nothing that matters is found in", () => {
  test.each<[string, string[]]>([
    ["the default output of render", [rendered()]],
    ["its WasmPlugins", [PLUGINS]],
    [
      "its TrafficExtensions",
      [rendered({ delivery: { ...WASM_PLUGIN.delivery, api: "trafficextension" }, ...LIBRARY })],
    ],
    [
      "pods that were patched as it says",
      [FILTERS, deployment("enabled", TAGS), deployment("edge", GATEWAY, "ingress")],
    ],
    [
      "a mesh that sets the tags for all pods",
      [FILTERS, deployment("enabled"), meshConfig({ defaultConfig: { extraStatTags: LABELS } })],
    ],
    ["pods that are not selected", [FILTERS, deployment("no"), deployment("no", GATEWAY, "egress")]],
    [
      "two installations for different pods",
      [
        FILTERS,
        filters({ name: "canary", selector: parseSelector("buckstop=canary"), gatewaySelector: undefined }),
      ],
    ],
    [
      "one name in two namespaces",
      [filters({ namespace: "a" }), filters({ namespace: "a" }).replaceAll("namespace: a", "namespace: b")],
    ],
    [
      "one selector for sidecars and gateways",
      [filters({ gatewaySelector: parseSelector("buckstop=enabled") })],
    ],
    [
      "fields in camel case",
      [FILTERS.replace(/(?<=^[ -]*\w+)_([a-z])(?=\w*:)/gm, (_, letter) => letter.toUpperCase())],
    ],
    [
      "a header prefix that the bootstrap has too",
      [
        filters({ config: { mode: "observe", headerPrefix: "x-acme" } }),
        patch("BOOTSTRAP", { header_prefix: "x-acme" }),
      ],
    ],
    [
      "another vendor's plugin",
      [FILTERS, object("WasmPlugin", "waf", { spec: { url: "file:///waf.wasm" } })],
    ],
    [
      "a per-try timeout that is not retried",
      [
        filters({ config: { mode: "enforce", timeoutGuard: false } }),
        retrying({ attempts: 2, perTryTimeout: "1s" }),
      ],
    ],
    [
      "inbound retries of requests that were not sent",
      [meshConfig({ defaultInboundHttpRetryPolicy: { attempts: 4 } })],
    ],
    [
      "a patch of outbound retries",
      [FILTERS, patch("HTTP_ROUTE", { route: { retry_policy: { retry_on: "5xx" } } }, "SIDECAR_OUTBOUND")],
    ],
    [
      "a pod's own annotation beside the mesh's tags",
      [FILTERS, MESH_TAGS, deployment("enabled", { "sidecar.istio.io/extraStatTags": "team" })],
    ],
    [
      "a pod of the revision that has the tags",
      [
        FILTERS,
        meshConfig({}),
        meshConfig({ defaultConfig: { extraStatTags: LABELS } }, "istio-canary"),
        deployment("enabled", { "istio.io/rev": "canary" }),
      ],
    ],
    [
      "tags in a bootstrap override",
      [FILTERS, deployment("enabled", OVERRIDE), bootstrap({ stats_config: { stats_tags: statsTags() } })],
    ],
    ["tags in the values of istiod's chart", [FILTERS, deployment("enabled"), toYaml(meshValues())]],
    ["Istio 1.31", [FILTERS, object("IstioOperator", "mesh", { spec: { tag: "1.31.0" } })]],
  ])("%s", (_, documents) => expect(problemsIn(...documents)).toEqual([]));
});

describe("check finds", () => {
  test.each<[string, string, string[]]>([
    ["bad-config", "a misspelt key", [FILTERS.replace('"mode"', '"mdoe"')]],
    ["bad-config", "a config without a role", [FILTERS.replace('"role":"inbound",', "")]],
    [
      "bad-config",
      "a bare off, which Kubernetes reads as false",
      [PLUGINS.replace("mode: observe", "mode: off")],
    ],
    ["missing-role", "no outbound", [INBOUND, EDGE]],
    ["missing-role", "no inbound", [OUTBOUND, EDGE]],
    [
      "missing-role",
      "roles in different namespaces",
      [INBOUND, OUTBOUND.replace("namespace: istio-system", "namespace: shop")],
    ],
    ["wrong-role", "a role on the other listener", [FILTERS.replace("SIDECAR_INBOUND", "ANY")]],
    ["duplicate-role", "two installations for the same pods", [FILTERS, filters({ namespace: "shop" })]],
    ["vm-id-mismatch", "two ids", [FILTERS.replace("vm_id: buckstop", "vm_id: other")]],
    ["vm-id-mismatch", "two APIs", [INBOUND, PLUGINS.split("---\n")[1]!]],
    ["fail-closed", "a misspelt fail_open", [FILTERS.replace("fail_open", "fail_opn")]],
    [
      "fail-closed",
      "FAIL_OPEN as a policy",
      [FILTERS.replace("fail_open: true", "failure_policy: FAIL_OPEN")],
    ],
    [
      "fail-closed",
      "both settings",
      [FILTERS.replace(/( +)fail_open: true\n/, "$&$1failure_policy: FAIL_OPEN\n")],
    ],
    ["fail-closed", "a WasmPlugin's default", [PLUGINS.replace(/.*failStrategy.*\n/, "")]],
    ["no-default-config", "none", [FILTERS.replace(/ +default_config:\n.*\n/, "")]],
    [
      "filter-not-loaded",
      "halves with different names",
      [FILTERS.replace("name: istio-system.buckstop-edge", "name: buckstop")],
    ],
    ["corrupt-module", "a module cut short", [FILTERS.replace(/(inline_bytes: ....).*/, "$1")]],
    ["local-module", "a file URL", [PLUGINS.replace("oci://example.com", "file://")]],
    [
      "object-too-large",
      "too much in one object",
      [FILTERS.replace("spec:\n", `spec:\n  padding: ${"x".repeat(270_000)}\n`)],
    ],
    [
      "duplicate-upstream-filters",
      "a second merge",
      [filters(LIBRARY), patch("HTTP_FILTER", { typed_config: { upstream_http_filters: [] } })],
    ],
    ["retry-on-ratelimited", "in a route", [retrying({ attempts: 2, retryOn: "5xx, envoy-ratelimited" })]],
    [
      "retry-on-ratelimited",
      "in the mesh default",
      [meshConfig({ defaultHttpRetryPolicy: { attempts: 1, retryOn: "envoy-ratelimited" } })],
    ],
    [
      "retry-on-ratelimited",
      "in a patch",
      [patch("HTTP_ROUTE", { route: { retry_policy: { retry_on: "envoy-ratelimited" } } })],
    ],
    ["hedging", "in a patch", [patch("VIRTUAL_HOST", { hedge_policy: { hedge_on_per_try_timeout: true } })]],
    [
      "timeout-guard-off",
      "beside a per-try timeout",
      [
        filters({ config: { mode: "enforce", timeoutGuard: false, retryBucket: false } }),
        retrying({ attempts: 2, retryOn: "reset", perTryTimeout: "1s" }),
      ],
    ],
    [
      "timeout-guard-off",
      "by the preset",
      [
        filters({ config: { mode: "enforce", preset: "uber" } }),
        retrying({ attempts: 2, retryOn: "5xx", perTryTimeout: "1s" }),
      ],
    ],
    [
      "retry-on-ratelimited",
      "in the second revision",
      [
        meshConfig({}, "istio-stable"),
        meshConfig({ defaultHttpRetryPolicy: { attempts: 1, retryOn: "envoy-ratelimited" } }, "istio-canary"),
      ],
    ],
    [
      "inbound-retries",
      "in the mesh config",
      [meshConfig({ defaultInboundHttpRetryPolicy: { attempts: 2, retryOn: "500" } })],
    ],
    [
      "inbound-retries",
      "in a patch",
      [patch("HTTP_ROUTE", { route: { retry_policy: { retry_on: "unavailable" } } }, "SIDECAR_INBOUND")],
    ],
    [
      "baggage-route",
      "in a patch",
      [
        filters({ config: { mode: "observe", sendToken: true } }),
        patch(
          "HTTP_ROUTE",
          { match: { headers: [{ name: "baggage", present_match: true }] } },
          "SIDECAR_INBOUND",
        ),
      ],
    ],
    [
      "labels-not-extracted",
      "a pod's own list, which replaces the mesh's",
      [FILTERS, MESH_TAGS, deployment("enabled", { "proxy.istio.io/config": "extraStatTags: [team]" })],
    ],
    [
      "labels-not-extracted",
      "a revision without the tags",
      [
        FILTERS,
        MESH_TAGS,
        meshConfig({}, "istio-canary"),
        deployment("enabled", { "istio.io/rev": "canary" }),
      ],
    ],
    [
      "labels-not-extracted",
      "a bootstrap override without them",
      [FILTERS, deployment("enabled", OVERRIDE), bootstrap({})],
    ],
    ["header-prefix", "only in the bootstrap", [FILTERS, patch("BOOTSTRAP", { header_prefix: "x-acme" })]],
    [
      "header-prefix",
      "in a bootstrap override",
      [
        FILTERS,
        object("ConfigMap", "boot", { data: { "custom_bootstrap.json": '{"headerPrefix": "x-acme"}' } }),
      ],
    ],
    [
      "header-prefix",
      "only in the filter",
      [filters({ config: { mode: "observe", headerPrefix: "x-acme" } })],
    ],
    ["no-attempt-count", "in the mesh", [FILTERS, meshConfig({ defaultConfig: NO_COUNT })]],
    [
      "no-attempt-count",
      "in a pod",
      [FILTERS, deployment("enabled", { ...TAGS, "proxy.istio.io/config": toYaml(NO_COUNT) })],
    ],
    ["no-edge-filter", "a gateway without the label", [FILTERS, deployment("no", GATEWAY)]],
    [
      "no-edge-filter",
      "a Gateway of Istio's",
      [INBOUND, OUTBOUND, object("Gateway", "ingress", { spec: { servers: [] } })],
    ],
    [
      "no-edge-filter",
      "a Gateway of Kubernetes",
      [FILTERS, object("Gateway", "ingress", { spec: { gatewayClassName: "istio" } })],
    ],
    ["labels-not-extracted", "no annotation", [FILTERS, deployment("enabled")]],
    [
      "labels-not-extracted",
      "spaces in the annotation",
      [FILTERS, deployment("enabled", { "sidecar.istio.io/extraStatTags": LABELS.join(", ") })],
    ],
    [
      "live-install-crash",
      "an operator's tag",
      [object("IstioOperator", "mesh", { spec: { tag: "1.28.3" } })],
    ],
    [
      "live-install-crash",
      "a pod's proxy",
      [
        object("Pod", "cart", {
          spec: { initContainers: [{ image: "example.com/istio/proxyv2:1.29.0-distroless" }] },
        }),
      ],
    ],
    [
      "ambient",
      "a namespace",
      [object("Namespace", "shop", {}, { labels: { "istio.io/dataplane-mode": "ambient" } })],
    ],
    [
      "ambient",
      "a waypoint",
      [object("Gateway", "waypoint", { spec: { gatewayClassName: "istio-waypoint" } })],
    ],
  ])("%s: %s", (rule, _, documents) => expect(problemsIn(...documents)).toEqual([rule]));

  test("an ECDS name that a namespace repeats from the root namespace, under whatever name that has", () => {
    const copy = FILTERS.replaceAll("namespace: istio-system", "namespace: shop");
    expect(problemsIn(FILTERS, copy)).toContain("duplicate-ecds-name");
    expect(problemsIn(FILTERS, copy, meshConfig({ rootNamespace: "istio-config" }))).toEqual([]);
  });

  test("a WasmPlugin's outbound role on a gateway that has the label of services", () => {
    expect(problemsIn(PLUGINS, deployment("enabled", GATEWAY))).toEqual(["no-edge-filter", "wrong-role"]);
  });

  test("a filter that runs late, and says so without failing", () => {
    expect(checked(FILTERS.replace("INSERT_FIRST", "INSERT_BEFORE")).findings).toMatchObject([
      { rule: "not-first", severity: "info" },
    ]);
  });

  test("a mistake once, at its line, however many workloads it reaches", () => {
    const text = FILTERS.replace(/(vm_id: [^]*?vm_id: )buckstop/, "$1other");
    const { findings } = checked(text, deployment("enabled", TAGS), deployment("enabled", TAGS, "search"));
    const line = text.split("\n").findIndex((one) => one.includes("vm_id: other")) + 1;
    const path = "spec.configPatches[1].patch.value.typed_config.config.vm_config.vm_id";
    expect(findings).toMatchObject([
      {
        severity: "error",
        place: { source: "input", line, path },
        fix: expect.stringContaining("one vm_id"),
        count: 1,
      },
    ]);
  });
});

test("a mesh config that no istiod is known to read is passed over", () => {
  expect(checked(meshConfig({}), meshConfig({}, "common")).passedOver).toMatchObject([
    { what: "ConfigMap shop/common" },
  ]);
});

test("one cause in many workloads is one finding, with every place", () => {
  const workloads = ["cart", "search", "stock", "ledger", "tax", "ads"].map((name) =>
    deployment("enabled", {}, name),
  );
  const report = checked(FILTERS, ...workloads);
  expect(report.findings).toMatchObject([
    { rule: "labels-not-extracted", count: 6, otherPlaces: { length: 5 } },
  ]);
  expect(formatReport(report)).toMatch(/In 6 places\. Also: input:\d+ .* and 2 more\n/);
});

describe("the table of routes", () => {
  const rowOf = (name: string, ...documents: string[]) =>
    formatReport(checked(...documents))
      .split("\n")
      .filter((line) => line.startsWith(name));
  const service = (spec: object) =>
    object("VirtualService", "tax", {
      spec: { hosts: ["tax"], http: [{ route: [{ destination: { host: "tax" } }] }], ...spec },
    });

  test.each([
    [{}, "sidecars", { sidecars: true, gateways: [] }],
    [{ gateways: ["front/door"] }, "front/door", { sidecars: false, gateways: ["front/door"] }],
    [{ gateways: ["mesh", "door"] }, "sidecars, door", { sidecars: true, gateways: ["door"] }],
    [{ exportTo: ["."] }, "sidecars in shop", { exportedTo: ["shop"] }],
  ])("says where a route with %j holds", (spec, cell, fields) => {
    expect(rowOf("VirtualService", service(spec))[0]?.split(/ {2,}/).at(-1)).toBe(cell);
    expect(checked(service(spec)).routes[0]).toMatchObject(fields);
  });

  test("tells a storm of timeouts from one of errors", () => {
    const route = retrying({ attempts: 2, retryOn: "connect-failure,reset", perTryTimeout: "1s" });
    expect(checked(route).routes[0]).toMatchObject({ multipliesOn: [], retriesTimeouts: true });
    expect(rowOf("VirtualService", route)).toEqual([expect.stringContaining("timeouts")]);
  });

  test("has each revision's default, and the inbound one", () => {
    const old = object("IstioOperator", "old", { spec: { revision: "old", tag: "1.22.4" } });
    const recent = meshConfig({ defaultInboundHttpRetryPolicy: { attempts: 3 } }, "istio-new");
    expect(rowOf("every", old, recent)).toEqual([
      expect.stringMatching(/^every other .* HTTP, gRPC +- +revision old$/),
      expect.stringMatching(/^every other .* {2}gRPC +Istio's version +revision new$/),
      expect.stringMatching(/^every inbound .* 3 +reset-before-request .* - +revision new$/),
    ]);
  });
});

test.each([
  ["DestinationRule", { trafficPolicy: { retryBudget: { budgetInterval: "10s" } } }, true],
  ["DestinationRule", { trafficPolicy: { retryBudget: { budgetInterval: "0s" } } }, false],
  ["DestinationRule", { trafficPolicy: { retryBudget: { percent: 10 } } }, false],
  ["XBackendTrafficPolicy", { retryConstraint: { budget: { percent: 10 } } }, true],
  ["XBackendTrafficPolicy", { retryConstraint: { budget: { interval: "0s" } } }, false],
])("a %s of %j has a budget with an interval: %s", (kind, spec, expected) => {
  const { findings } = checked(object(kind, "cart", { spec }));
  expect(findings.some(({ rule }) => rule === "budget-interval")).toBe(expected);
});
