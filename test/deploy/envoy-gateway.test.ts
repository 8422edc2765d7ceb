import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { sha256 } from "../../src/deploy/image.ts";
import { type EnvoyGatewayOptions, renderEnvoyGateway } from "../../src/deploy/render-envoy-gateway.ts";
import { refuseCrashingProxies } from "../../src/deploy/first-wasm-crash.ts";
import { modulePath } from "../../src/package.ts";
import { buckstop } from "../support/cli.ts";
import { render } from "./support.ts";

const MODULE = readFileSync(modulePath());
const FRONT = { group: "gateway.networking.k8s.io", kind: "Gateway", name: "front" };
const policy = (delivery: EnvoyGatewayOptions["delivery"]) =>
  renderEnvoyGateway({
    name: "buckstop",
    version: "1.0.0",
    gateway: { namespace: "shop", name: "front" },
    role: "relay",
    config: { mode: "observe" },
    delivery,
  });

test("a patch policy puts the module on each listener once", async () => {
  const flags = "--gateway shop/front --listener http --listener http --xds-listener tcp-443 --mode enforce";
  const [{ kind, metadata, spec }] = await render(
    "envoy-gateway",
    ...flags.split(" "),
    "--envoy-version",
    "1.39.3",
  );
  expect([kind, metadata.name, metadata.namespace, spec.targetRef]).toEqual([
    "EnvoyPatchPolicy",
    "buckstop-front",
    "shop",
    FRONT,
  ]);
  expect(metadata.labels["app.kubernetes.io/name"]).toBe("buckstop");
  expect(spec.jsonPatches.map(({ name }: any) => name)).toEqual(["shop/front/http", "tcp-443"]);
  const plugin = spec.jsonPatches[0].operation.value.typed_config.config;
  expect(JSON.parse(plugin.configuration.value)).toEqual({
    role: "edge",
    mode: "enforce",
    preset: "adaptive",
  });
  expect(sha256(Buffer.from(plugin.vm_config.code.local.inline_bytes, "base64"))).toBe(sha256(MODULE));
});

test.each([
  [
    { url: "https://example.com/m", sha256: "ab" },
    { type: "HTTP", http: { url: "https://example.com/m", sha256: "ab" } },
  ],
  [
    { url: "oci://example.com/m", sha256: "ab", imagePullSecret: "login" },
    { type: "Image", image: { url: "oci://example.com/m", sha256: "ab", pullSecretRef: { name: "login" } } },
  ],
])("an extension policy pins %j and fails open", (remote, code) => {
  expect(policy({ remote }).spec).toEqual({
    targetRefs: [FRONT],
    wasm: [{ name: "buckstop-relay", code, config: { role: "relay", mode: "observe" }, failOpen: true }],
  });
});

test("a policy that kubectl would refuse is refused", () => {
  expect(() => policy({ module: MODULE, listeners: [..."abcdef"] })).toThrow("stops at 256 KiB");
});

test("a Gateway needs its listeners or a download", async () => {
  expect(await buckstop(["render", "envoy-gateway", "--gateway", "shop/front"])).toMatchObject({
    code: 2,
    stdout: "",
    stderr: expect.stringContaining("--listener http"),
  });
});

test.each([
  "1.39",
  "v1.40.2",
  "2.0.0",
  "docker.io/envoyproxy/envoy:distroless-v1.39.1@sha256:0123",
  "10.0.0.7:5000/envoy:v1.39.3 10.0.0.7:5000/envoy:v1.40.0\n",
])("proxies of %j may take their first Wasm filter", (versions) => {
  expect(() => refuseCrashingProxies(versions)).not.toThrow();
});

test.each([
  ["1.36.4", "can crash"],
  ["envoyproxy/envoy:distroless-v1.37.0", "can crash"],
  ["1.38", "can crash"],
  ["1.4", "can crash"],
  ["1.40.2 1.37.0", "is 1.37.0"],
  ["10.99.0.7/envoy:latest", "names no version"],
  ["", "names no version"],
])("proxies of %j may not", (versions, reason) => {
  expect(() => refuseCrashingProxies(versions)).toThrow(reason);
});

test("nothing is printed for proxies that may crash, unless they have loaded Wasm", async () => {
  const flags = ["envoy-gateway", "--gateway", "shop/front", "--url", "https://example.com/m"];
  expect(await buckstop(["render", ...flags])).toMatchObject({
    code: 2,
    stdout: "",
    stderr: expect.stringContaining("--envoy-version"),
  });
  expect(await render(...flags, "--wasm-loaded")).toMatchObject([{ kind: "EnvoyExtensionPolicy" }]);
});
