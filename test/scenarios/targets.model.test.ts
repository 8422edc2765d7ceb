import { test } from "vitest";
import { modelRunner } from "../../src/drill/model/runner.ts";
import { resolveScenario } from "../../src/drill/scenario/resolve.ts";
import { holds } from "./holds.ts";
import { TARGETS } from "./targets.ts";

test.each(TARGETS)(
  "%s",
  async (name, file) => void (await holds(resolveScenario(file, name), modelRunner())),
);
