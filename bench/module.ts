import { resolve } from "node:path";
import { checkFilters } from "../src/drill/scenario/filters.ts";
import { proxiesOf } from "../src/drill/scenario/topology.ts";
import type { Scenario } from "../src/drill/scenario/types.ts";

/** Puts another build of the filter wherever the scenario runs this package's, gateways and relays included. */
export function useModule(scenario: Scenario, path: string | undefined): Scenario {
  for (const proxy of scenario.variants.flatMap(proxiesOf)) {
    if (proxy.filter) proxy.module ??= path && resolve(path);
  }
  checkFilters(scenario);
  return scenario;
}
