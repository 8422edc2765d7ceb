import { test } from "vitest";
import { modelRunner } from "../../src/drill/model/runner.ts";
import { readScenario } from "../../src/drill/scenario/read.ts";
import { shippedPath } from "../../src/drill/scenario/shipped.ts";
import { holds } from "./holds.ts";
import { holdsInModel, ONLY_IN_MODEL } from "./shipped.ts";

test.each(ONLY_IN_MODEL)(
  "%s meets its expectations in the model",
  async (name) => void (await holdsInModel(name)),
);

// With these seeds, retries that cure in a lull would start the overload again.
test.each([15, 20, 51])("replay-spent-quota recovers with seed %i", async (seed) => {
  const scenario = await readScenario(shippedPath("replay-spent-quota"));
  const variants = scenario.variants.map((variant) => ({ ...variant, seed }));
  await holds({ ...scenario, variants }, modelRunner());
});
