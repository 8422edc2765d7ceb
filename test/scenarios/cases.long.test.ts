import { readdirSync } from "node:fs";
import { parse } from "node:path";
import { describe, test } from "vitest";
import { envoyRunner } from "../../src/drill/envoy/runner.ts";
import { modelRunner } from "../../src/drill/model/runner.ts";
import { readScenario } from "../../src/drill/scenario/read.ts";
import { packagePath } from "../../src/package.ts";
import { holds } from "./holds.ts";

const FOLDER = packagePath("test/scenarios/cases");
const ALL = readdirSync(FOLDER).map((file) => parse(file).name);

/** The others take too long, need too many Envoys, or need more speed and punctuality than a small machine has. */
const ON_ENVOY = [
  "bad-replica-and-dead-extra",
  "brown-out",
  "budget-at-rest",
  "hang-after-rest",
  "outage-after-rest",
  "rare-endpoint-at-rest",
  "rolling-deploy",
  "stray-timeouts",
];

const read = (name: string) => readScenario(`${FOLDER}/${name}.yaml`);

async function holdsOnEnvoy(name: string) {
  await holds(await read(name), await envoyRunner());
}

describe("in the model", () => {
  test.each(ALL)("%s", async (name) => void (await holds(await read(name), modelRunner())));
});

// One at a time: a second drill takes CPU just when a fault begins, and so changes its load.
describe("on Envoy", () => test.each(ON_ENVOY)("%s", holdsOnEnvoy));
