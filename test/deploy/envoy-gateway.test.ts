import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { sha256 } from "../../src/deploy/image.ts";
import { type EnvoyGatewayOptions, renderEnvoyGateway } from "../../src/deploy/render-envoy-gateway.ts";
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
  const [{ kind, metadata, spec }] = await render("envoy-gateway", ...flags.split(" "));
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
