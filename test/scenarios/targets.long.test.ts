import { test } from "vitest";
import { envoyRunner } from "../../src/drill/envoy/runner.ts";
import { resolveScenario } from "../../src/drill/scenario/resolve.ts";
import { holds } from "./holds.ts";
import { TARGETS_ON_ENVOY } from "./targets.ts";

test.each(TARGETS_ON_ENVOY)("%s, on Envoy", async (name, file) => {
  await holds(resolveScenario(file, name), await envoyRunner());
});
