import { outageOf, wholePart } from "../../src/assess/drill/parts.ts";
import { ADAPTIVE, toScenario } from "../../src/assess/drill/scenario.ts";
import { assess, parseFailure, prepareStudy, readInputs } from "../../src/assess/index.ts";
import { modelRunner } from "../../src/drill/model/runner.ts";
import { resolveScenario } from "../../src/drill/scenario/resolve.ts";
import { dependencyList, saved, serviceIn } from "./support.ts";

/** The load on `z` in its outage under adaptive: by the analysis, and with the built filter in the model. */
export async function adaptiveLoads(edges: string, retries: number, requests: number) {
  const study = prepareStudy(await readInputs([saved(dependencyList(edges))]), { retries });
  const failure = parseFailure(study.graph, "z");
  const file = toScenario(wholePart(outageOf(study, failure.service)), failure);
  const { variants } = resolveScenario({
    ...file,
    load: { ...file.load, requests, warmup: `${requests / 3} requests` },
    variants: { healthy: { filter: false, faults: [] }, adaptive: file.variants[ADAPTIVE] },
  });
  const received = async (variant) => (await modelRunner().run(variant)).overall.services.z.received;
  const measured = (await received(variants[1])) / (await received(variants[0]));
  const predicted = serviceIn(assess(study), "z").adaptive.loadFactor;
  return { predicted, measured, error: Math.abs(predicted / measured - 1) };
}
