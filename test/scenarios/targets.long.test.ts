import { describe, test } from "vitest";
import { envoyRunner } from "../../src/drill/envoy/runner.ts";
import { modelRunner } from "../../src/drill/model/runner.ts";
import { resolveScenario } from "../../src/drill/scenario/resolve.ts";
import { holds } from "./holds.ts";
import { TARGETS, UBER } from "./targets.ts";

describe("in the model", () => {
  test.each([...TARGETS, ...UBER])("%s", async (name, file) => {
    await holds(resolveScenario(file, name), modelRunner());
  });
});

async function holdsOnEnvoy(name: string, file: object) {
  await holds(resolveScenario(file, name), await envoyRunner());
}

/** Where Envoys are many, each row plays over one protocol and its neighbour over the other. */
const ONLY_IN_THE_MODEL =
  /25 hops.*(1 retries, over grpc|2 retries, over http)|even hops.*grpc|odd hops.*http/;
const ON_ENVOY = [...TARGETS.filter(([name]) => !ONLY_IN_THE_MODEL.test(name)), ...UBER.slice(0, 2)];

// One at a time: a second drill takes CPU just when a fault begins, and so changes its load.
describe("on Envoy", () => test.each(ON_ENVOY)("%s", holdsOnEnvoy));
