import { describe, expect, test } from "vitest";
import { type EnvoyGatewayOptions, renderEnvoyGateway } from "../../src/deploy/render-envoy-gateway.ts";
import { statTagsChange } from "../../src/deploy/stat-tags.ts";
import { toYaml } from "../../src/deploy/yaml-output.ts";
import { VERSION } from "../../src/package.ts";
import { checked, object, problemsIn } from "./samples.ts";

const policy = (delivery: EnvoyGatewayOptions["delivery"], options = {}) =>
  toYaml(
    renderEnvoyGateway({
      name: "buckstop",
      version: VERSION,
      gateway: { namespace: "shop", name: "door" },
      role: "edge",
      config: { mode: "enforce", preset: "adaptive" },
      delivery,
      ...options,
    }),
  );
const patching = (...listeners: string[]) => policy({ module: Buffer.from("\0asm\x01\0\0\0"), listeners });
const PATCH = patching("shop/door/web", "shop/door/secure");
const EXTENSION = policy({ remote: { url: `oci://example.com/buckstop:${VERSION}` } });

const GATEWAY = object("Gateway", "door", {
  spec: {
    gatewayClassName: "public",
    infrastructure: { parametersRef: { group: "gateway.envoyproxy.io", kind: "EnvoyProxy", name: "door" } },
    listeners: [
      { name: "web", protocol: "HTTP", port: 80 },
      { name: "api", protocol: "HTTP", port: 80 },
      { name: "secure", protocol: "HTTPS", port: 443 },
      { name: "sql", protocol: "TCP", port: 5432 },
    ],
  },
});
const proxy = (spec: object) => object("EnvoyProxy", "door", { spec });
const tagged = (spec: object) => {
  const { bootstrap } = (statTagsChange(proxy(spec), "input") as any).spec;
  return proxy({ bootstrap });
};

test.each<[string, string[], string[]]>([
  ["a patch policy", [PATCH], []],
  ["an extension policy", [EXTENSION], []],
  ["a patch of each port, with merged tags", [PATCH, GATEWAY, tagged({})], []],
  [
    "listeners named by port, with patched tags",
    [patching("tcp-80", "tcp-443"), GATEWAY, tagged({ bootstrap: { type: "JSONPatch" } })],
    [],
  ],
  ["no tags", [EXTENSION, GATEWAY, proxy({})], ["labels-not-extracted"]],
  ["a listener left out", [patching("shop/door/web"), GATEWAY], ["listener-not-covered"]],
  [
    "the second listener of a port",
    [patching("shop/door/api", "shop/door/secure"), GATEWAY],
    ["listener-not-covered"],
  ],
  ["both policies", [PATCH, EXTENSION], ["duplicate-role"]],
  ["no failOpen", [EXTENSION.replace(/ +failOpen.*\n/, "")], ["fail-closed"]],
  ["a sidecar's role", [EXTENSION.replace("role: edge", "role: outbound")], ["no-edge-filter", "wrong-role"]],
  ["a misspelt key", [EXTENSION.replace("preset:", "prest:")], ["bad-config"]],
  [
    "a second Gateway without it",
    [PATCH, GATEWAY, GATEWAY.replace("name: door", "name: side")],
    ["no-edge-filter"],
  ],
  [
    "a patch that Envoy Gateway refused",
    [PATCH + toYaml({ status: { ancestors: [{ conditions: [{ type: "Programmed", status: "False" }] }] } })],
    ["filter-not-loaded"],
  ],
])("%s", (_, documents, expected) => expect(problemsIn(...documents)).toEqual(expected));

test("the report has the filter and the route's retries, and nothing of Istio", () => {
  const route = object("HTTPRoute", "cart", {
    spec: { parentRefs: [{ name: "door" }], rules: [{ backendRefs: [{ name: "cart" }] }] },
  });
  const retries = object("BackendTrafficPolicy", "all", {
    spec: {
      targetRefs: [{ kind: "Gateway", name: "door" }],
      retry: { numRetries: 3, retryOn: { triggers: ["gateway-error"] } },
    },
  });
  expect(checked(EXTENSION, GATEWAY, route, retries)).toMatchObject({
    findings: [],
    filters: [{ role: "edge", preset: "adaptive", module: VERSION, runsOn: "Gateway door in shop" }],
    routes: [{ retries: 3, from: "BackendTrafficPolicy", multipliesOn: ["http"], gateways: ["shop/door"] }],
    notSeen: [expect.stringContaining("EnvoyProxy"), expect.stringContaining("Envoy Gateway's version")],
  });
});

describe("an Envoy that may crash on its first Wasm filter", () => {
  const running = (name: string, image: string, labels = {}) =>
    object(
      "Deployment",
      name,
      { spec: { template: { spec: { containers: [{ name, image }] } } } },
      { labels },
    );
  const controller = (tag: string) => running("envoy-gateway", `example.com/envoyproxy/gateway:${tag}`);
  const pinned = (tag: string) =>
    proxy({
      provider: { kubernetes: { envoyDeployment: { container: { image: `example.com:1/envoy:${tag}` } } } },
    });
  const owned = { "gateway.envoyproxy.io/owning-gateway-name": "door" };
  const chart = object("HelmRelease", "eg", {
    spec: { chart: { spec: { chart: "gateway-helm", version: "v1.6.2" } } },
  });
  const applied = toYaml({ status: { ancestors: [{ conditions: [{ type: "Accepted", status: "True" }] }] } });

  test.each<[string, string | undefined, string[]]>([
    ["Envoy Gateway 1.7", "error", [EXTENSION, controller("v1.7.1")]],
    ["1.8, which was not tried", "error", [PATCH, controller("v1.8.0")]],
    ["1.9", undefined, [EXTENSION, controller("v1.9.1")]],
    ["a chart of 1.6", "error", [EXTENSION, chart]],
    [
      "1.9 with an old image",
      "error",
      [EXTENSION, GATEWAY, controller("v1.9.1"), pinned("distroless-v1.36.4")],
    ],
    ["1.7 with a new image", undefined, [EXTENSION, GATEWAY, controller("v1.7.1"), pinned("v1.40.2")]],
    ["a running proxy", "error", [EXTENSION, running("envoy", "envoy:distroless-v1.37.0", owned)]],
    ["1.7 with no filter yet", "warning", [GATEWAY, controller("v1.7.1")]],
    ["1.7 that already runs it", "info", [EXTENSION + applied, controller("v1.7.1")]],
  ])("%s: %s", (_, severity, documents) => {
    const found = checked(...documents).findings.filter(({ rule }) => rule === "live-install-crash");
    expect(found.map((one) => one.severity)).toEqual(severity ? [severity] : []);
  });
});
