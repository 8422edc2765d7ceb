import { stringify } from "yaml";
import type { Failure } from "../select.ts";
import type { Study } from "../study.ts";
import { outageOf, smallPart } from "./parts.ts";
import { toScenario } from "./scenario.ts";

/** A scenario for `buckstop drill`: the outage, and at most `size` of the services that lead to it. */
export function scenarioText(study: Study, failure: Failure, size: number): string {
  const scenario = toScenario(smallPart(outageOf(study, failure.service), size), failure, study.covered);
  const header = "# Written by `buckstop assess`. Run it with `buckstop drill FILE`.\n";
  return (
    header +
    stringify({ ...scenario, load: { ...scenario.load, requests: 200 } }, { aliasDuplicateObjects: false })
  );
}
