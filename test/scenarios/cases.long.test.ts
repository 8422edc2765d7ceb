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
const COUNTED = ["bad-replica-and-dead-extra", "brown-out", "rolling-deploy"];
/** These spend their time waiting, so the cases of a group share it. */
const TIMED = [
  ["outage-after-rest", "hang-after-rest"],
  ["stray-timeouts"],
  ["rare-endpoint-at-rest", "budget-at-rest"],
];

const read = (name: string) => readScenario(`${FOLDER}/${name}.yaml`);

async function holdsOnEnvoy(name: string) {
  await holds(await read(name), await envoyRunner());
}

describe("in the model", () => {
  test.each(ALL)("%s", async (name) => void (await holds(await read(name), modelRunner())));
});

describe("on Envoy", () => test.each(COUNTED)("%s", holdsOnEnvoy));

describe.each(TIMED.map((names) => [names]))("on Envoy, in real time", (names) => {
  test.concurrent.each(names)("%s", holdsOnEnvoy);
});
