import { test } from "vitest";
import { modelRunner } from "../../src/drill/model/runner.ts";
import { CASES, holds, readCase } from "./holds.ts";

test.each(CASES)("%s", async (name) => void (await holds(await readCase(name), modelRunner())));
