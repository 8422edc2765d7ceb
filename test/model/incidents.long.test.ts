import { expect, test } from "vitest";
import { runDrill } from "../../src/drill/drill.ts";
import { envoyRunner } from "../../src/drill/envoy/runner.ts";
import { modelRunner } from "../../src/drill/model/runner.ts";
import type { Runner } from "../../src/drill/runner.ts";
import { resolveScenario } from "../../src/drill/scenario/resolve.ts";
import { INCIDENTS } from "./incidents.ts";

async function play(file: object, runner: Runner) {
  const { passed, variants } = await runDrill(resolveScenario(file), runner);
  return { passed, tallies: variants.map(({ overall }) => overall) };
}

test.each(Object.entries(INCIDENTS))("Envoy and the model count the same for %s", async (_name, file) => {
  const envoy = await play(file, await envoyRunner());
  expect(envoy).toEqual(await play(file, modelRunner()));
  expect(envoy.passed).toBe(true);
});
