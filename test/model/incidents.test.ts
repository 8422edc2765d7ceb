import { expect, test } from "vitest";
import { describeCheck } from "../../src/drill/checks.ts";
import { runDrill } from "../../src/drill/drill.ts";
import { modelRunner } from "../../src/drill/model/runner.ts";
import { resolveScenario } from "../../src/drill/scenario/resolve.ts";
import { INCIDENTS } from "./incidents.ts";

test.each(Object.entries(INCIDENTS))("the model plays %s", async (_name, file) => {
  const { checks } = await runDrill(resolveScenario(file), modelRunner());
  expect(checks.length).toBeGreaterThan(0);
  expect(checks.filter((check) => !check.met).map(describeCheck)).toEqual([]);
});
