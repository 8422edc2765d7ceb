import { outageOf, wholePart } from "../../src/assess/drill/parts.ts";
import { toScenario } from "../../src/assess/drill/scenario.ts";
import { parseFailure, type Study } from "../../src/assess/index.ts";
import { modelRunner } from "../../src/drill/model/runner.ts";
import { resolveScenario } from "../../src/drill/scenario/resolve.ts";

/** The load on a service in its outage, with the built filter in the model, under one variant of `--fail`. */
export async function loadInModel(study: Study, variant: string, requests: number, failing = "z") {
  const failure = parseFailure(study.graph, failing);
  const file = toScenario(wholePart(outageOf(study, failure.service)), failure, study.covered);
  const { variants } = resolveScenario({
    ...file,
    load: { ...file.load, requests, warmup: `${requests / 3} requests` },
    variants: { healthy: { filter: false, faults: [] }, failing: file.variants[variant] },
  });
  const received = async (one) => (await modelRunner().run(one)).overall.services[failing].received;
  return (await received(variants[1])) / (await received(variants[0]));
}
