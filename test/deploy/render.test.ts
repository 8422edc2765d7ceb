import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { loadSharedConfig } from "../../src/filter/filter-config.ts";
import { buildImage, sha256 } from "../../src/deploy/image.ts";
import { parseSelector } from "../../src/mesh/labels.ts";
import { remoteModule } from "../../src/deploy/remote-module.ts";
import { renderEnvoy } from "../../src/deploy/render-envoy.ts";
import { APPLY_LIMIT_BYTES } from "../../src/mesh/istio.ts";
import { modulePath, packagePath } from "../../src/package.ts";
import { buckstop } from "../support/cli.ts";
import { rendered, WASM_PLUGIN } from "../check/samples.ts";
import { fileWith, objectsIn, pluginOf } from "./support.ts";

const MODULE = readFileSync(modulePath());

describe("render istio", () => {
  test("gives each role an object that holds the module, observes, and fits client-side apply", () => {
    const objects = objectsIn(rendered());
    expect(objects.map((object) => JSON.parse(pluginOf(object).configuration.value))).toEqual(
      ["inbound", "outbound", "edge"].map((role) => ({ role, mode: "observe" })),
    );
    for (const object of objects) {
      expect(Buffer.from(pluginOf(object).vm_config.code.local.inline_bytes, "base64").equals(MODULE)).toBe(
        true,
      );
      expect(JSON.stringify(object).length).toBeLessThan(APPLY_LIMIT_BYTES);
    }
  });

  test("applies its flags, and a flag wins over the config file", async () => {
    const config = fileWith(
      '{"role": "edge", "$schema": "x", "mode": "off", "retryBudget": {"percent": 10}}',
    );
    const flags =
      "--name canary -n shop -l app=cart,tier=web --no-gateway --mode enforce --enforce-percent 5 --json";
    const { items } = JSON.parse(
      (await buckstop(["render", "istio", "--config", config, ...flags.split(" ")])).stdout,
    );
    expect(items).toMatchObject(
      ["inbound", "outbound"].map((role) => ({
        metadata: { name: `canary-${role}`, namespace: "shop" },
        spec: { workloadSelector: { labels: { app: "cart", tier: "web" } } },
      })),
    );
    expect(JSON.parse(pluginOf(items[0]).configuration.value)).toEqual({
      role: "inbound",
      mode: "enforce",
      preset: "adaptive",
      enforcePercent: 5,
      retryBudget: { percent: 10 },
    });
  });

  test("keeps as text the words that YAML 1.1 would read as something else", () => {
    const [inbound] = objectsIn(
      rendered({ ...WASM_PLUGIN, config: { mode: "off" }, selector: parseSelector("on=yes,v=010") }),
    );
    expect(inbound.spec).toMatchObject({
      pluginConfig: { mode: "off" },
      selector: { matchLabels: { on: "yes", v: "010" } },
    });
  });

  test("adds the library-claims filter only while every request is enforced", () => {
    const has = (config: any) => rendered({ config, libraryClaims: true }).includes("claim-to-veto");
    expect(has({ mode: "enforce" })).toBe(true);
    const milder = [
      { mode: "observe" },
      { mode: "off" },
      { mode: "enforce", enforcePercent: 50 },
      { mode: "enforce", ownership: false },
    ];
    expect(milder.filter(has)).toEqual([]);
  });

  test("prints the same objects in every mode, so that applying one leaves nothing of another", () => {
    const names = (mode: any) =>
      objectsIn(rendered({ ...WASM_PLUGIN, config: { mode }, libraryClaims: true })).map(
        ({ kind, metadata }) => kind + metadata.name,
      );
    expect(names("off")).toEqual(names("enforce"));
  });

  test("refuses an object that kubectl would, and a gateway that would run two roles", () => {
    const pins = Array.from({ length: 900 }, () => ({ dependency: "x".repeat(250), class: "fail-open" }));
    expect(() => rendered({ config: { mode: "observe", pins } })).toThrow("stops at 256 KiB");
    const gatewaySelector = parseSelector("buckstop=enabled,app=gateway");
    expect(() => rendered({ ...WASM_PLUGIN, gatewaySelector })).toThrow("Select gateways by another label");
  });

  test("prints nothing for kubectl when the module refuses the config", async () => {
    const config = fileWith('{"mdoe": "enforce"}');
    expect(await buckstop(["render", "istio", "--config", config])).toEqual({
      code: 2,
      stdout: "",
      stderr: `buckstop: ${config}: mdoe: unknown key; did you mean "mode"?\n`,
    });
  });
});

describe("a config file", () => {
  test("reads the same as JSON, as YAML, and as PowerShell saves it", async () => {
    const json = '{\r\n  "exempt": [{"path": "/healthz"}]\r\n}\r\n';
    for (const content of [json, Buffer.from(`\ufeff${json}`, "utf16le"), "exempt:\n  - path: /healthz\n"]) {
      expect(await loadSharedConfig(fileWith(content), {})).toEqual({
        mode: "observe",
        exempt: [{ path: "/healthz" }],
      });
    }
  });

  test("takes a bare off for the mode, though YAML 1.1 reads it as false", async () => {
    expect(await loadSharedConfig(fileWith("mode: off"), {})).toEqual({ mode: "off" });
  });

  test.each(["", "[]", "a: 1\n---\nb: 2"])("is one object, not %j", async (content) => {
    await expect(loadSharedConfig(fileWith(content), {})).rejects.toThrow("a filter config is one object");
  });
});

describe("a remote module", () => {
  const digest = "ab".repeat(32);

  test("is pinned to this package's module or image, unless a digest is given", () => {
    expect(remoteModule({ url: "https://example.com/m.wasm" }, MODULE).sha256).toBe(sha256(MODULE));
    expect(remoteModule({ image: "oci://example.com/m:1", pullSecret: "login" }, MODULE)).toEqual({
      url: "oci://example.com/m:1",
      sha256: buildImage(MODULE).digest.slice("sha256:".length),
      imagePullSecret: "login",
    });
    expect(remoteModule({ image: `example.com/m@sha256:${digest}` }, MODULE).sha256).toBe(digest);
    expect(remoteModule({ image: "example.com/m", sha256: `sha256:${digest}` }, MODULE).sha256).toBe(digest);
  });

  test.each([
    [{}, "Give --image"],
    [{ url: "file:///m.wasm" }, "answers 500"],
    [{ image: "example.com/m; true" }, "is not an image"],
    [{ image: "example.com/m", sha256: "abc" }, "not a SHA-256 digest"],
    [{ image: `example.com/m@sha256:${digest}`, sha256: "cd".repeat(32) }, "differs"],
  ])("is refused for %j", (flags, message) => expect(() => remoteModule(flags, MODULE)).toThrow(message));
});

test.each(["", "app", "app=", "app!=cart", "app=it's", "app=a,app=b"])(
  "the selector %j is refused",
  (text) => {
    expect(() => parseSelector(text)).toThrow(/not a Kubernetes label|twice/);
  },
);

describe("render envoy", () => {
  test("prints the filters and stats tags of envoy/envoy.yaml", async () => {
    const pieces = parse((await buckstop(["render", "envoy", "--module", "dist/buckstop.wasm"])).stdout);
    const shipped = parse(readFileSync(packagePath("envoy/envoy.yaml"), "utf8"));
    expect(shipped.stats_config).toEqual(pieces.stats_config);
    expect(
      shipped.static_resources.listeners.map(
        (listener: any) => listener.filter_chains[0].filters[0].typed_config.http_filters[0],
      ),
    ).toEqual([...pieces.inbound.http_filters, ...pieces.outbound.http_filters]);
  });

  test("gives the library-claims filter the config's header names", () => {
    const config = { mode: "enforce", claimHeader: "X-Claim", headerPrefix: "x-acme" } as const;
    const router = JSON.stringify(renderEnvoy({ config, modulePath: "m", libraryClaims: true }).router);
    expect(router).toMatch(/"x-acme-ratelimited".*x-claim/);
  });
});
