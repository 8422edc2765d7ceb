import { test } from "vitest";
import { holdsInModel, ONLY_IN_MODEL } from "./shipped.ts";

test.each(ONLY_IN_MODEL)(
  "%s meets its expectations in the model",
  async (name) => void (await holdsInModel(name)),
);
