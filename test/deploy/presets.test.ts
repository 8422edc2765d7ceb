import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { configOf } from "../../src/cli/commands/render/flags.ts";
import { tryConfig } from "../../src/filter/module-file.ts";
import { modulePath } from "../../src/package.ts";
import { MODULE_0_2_0 } from "../support/released.ts";
import { configIn, fileWith, render } from "./support.ts";

const [MODULE, OLD] = [readFileSync(modulePath()), readFileSync(MODULE_0_2_0)];

test("the preset is the flag's, else the config's, else adaptive", async () => {
  const config = fileWith('{"preset": "uber"}');
  const flags = [{}, { config }, { config, preset: "ownership" as const }];
  const configs = await Promise.all(flags.map((each) => configOf(each, MODULE)));
  expect(configs.map(({ preset }) => preset)).toEqual(["adaptive", "uber", "ownership"]);
});

test("for a roll-back, render istio prints configs that the earlier module runs, and its version", async () => {
  const objects = await render("istio", "--mode", "enforce", "--module", MODULE_0_2_0);
  expect(objects.map(configIn)).toEqual(
    ["inbound", "outbound", "edge"].map((role) => ({ role, mode: "enforce", preset: "adaptive" })),
  );
  for (const object of objects) {
    expect(tryConfig(OLD, configIn(object))).toEqual({ version: "0.2.0" });
    expect(object.metadata.labels["app.kubernetes.io/version"]).toBe("0.2.0");
  }
});

test("with a module that is no build of the filter, the config is still judged", async () => {
  const empty = Buffer.from("0061736d01000000", "hex");
  await expect(configOf({ config: fileWith('{"mdoe": 1}') }, empty)).rejects.toThrow("unknown key");
});
