import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { configOf } from "../../src/cli/commands/render/flags.ts";
import { DIGESTS_WITHOUT_PRESETS } from "../../src/deploy/remote-module.ts";
import { tryConfig } from "../../src/filter/module-file.ts";
import { modulePath } from "../../src/package.ts";
import { buckstop } from "../support/cli.ts";
import { MODULE_0_1_0 } from "../support/released.ts";
import { configIn, fileWith, render } from "./support.ts";

const [MODULE, OLD] = [readFileSync(modulePath()), readFileSync(MODULE_0_1_0)];

test("the preset is the flag's, else the config's, else adaptive", async () => {
  const config = fileWith('{"preset": "uber"}');
  const flags = [{}, { config }, { config, preset: "ownership" as const }];
  const configs = await Promise.all(flags.map((each) => configOf(each, MODULE)));
  expect(configs.map(({ preset }) => preset)).toEqual(["adaptive", "uber", "ownership"]);
});

describe("with the module of 0.1.0", () => {
  test("render istio prints configs that it runs, and its version", async () => {
    const objects = await render("istio", "--mode", "enforce", "--module", MODULE_0_1_0);
    expect(objects.map(configIn)).toEqual(
      ["inbound", "outbound", "edge"].map((role) => ({ role, mode: "enforce" })),
    );
    for (const object of objects) {
      expect(tryConfig(OLD, configIn(object))).toEqual({ version: "0.1.0" });
      expect(object.metadata.labels["app.kubernetes.io/version"]).toBe("0.1.0");
    }
  });

  test("render envoy leaves out the preset and the relay", async () => {
    const [pieces] = await render("envoy", "--module", MODULE_0_1_0);
    expect(Object.keys(pieces)).toEqual(["stats_config", "inbound", "outbound", "edge", "virtual_host"]);
    expect(JSON.stringify(pieces)).not.toContain("preset");
  });

  test("what would make it inert is refused", async () => {
    await expect(configOf({ preset: "adaptive" }, OLD)).rejects.toThrow(
      /^preset: unknown key.*version 0\.1\.0/,
    );
    await expect(configOf({ config: fileWith('{"lifts": true}') }, OLD)).rejects.toThrow(
      "lifts: unknown key",
    );
    expect(
      await buckstop(["render", "istio", "--module", MODULE_0_1_0, "--relay-selector", "a=b"]),
    ).toMatchObject({
      code: 2,
      stdout: "",
      stderr: expect.stringMatching(/role: got "relay".*version 0\.1\.0/),
    });
  });

  test.each(DIGESTS_WITHOUT_PRESETS)(
    "pinned only by the digest %s, it gets no preset either",
    async (sha256) => {
      const remote = { url: "https://example.com/m", sha256 };
      expect(await configOf({}, MODULE, remote)).toEqual({ mode: "observe" });
      await expect(configOf({ preset: "uber" }, MODULE, remote)).rejects.toThrow("goes inert");
    },
  );
});

test("a module that is no build of the filter gets no preset, and the config is still judged", async () => {
  const empty = Buffer.from("0061736d01000000", "hex");
  expect(await configOf({}, empty)).toEqual({ mode: "observe" });
  await expect(configOf({ config: fileWith('{"mdoe": 1}') }, empty)).rejects.toThrow("unknown key");
});
