import { expect, test } from "vitest";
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
  ["an old image", [EXTENSION.replace(`buckstop:${VERSION}`, "buckstop:0.1.0")], ["module-too-old"]],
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
    notSeen: [expect.stringContaining("EnvoyProxy")],
  });
});
