import { modelRunner } from "../../src/drill/model/runner.ts";
import { resolveScenario } from "../../src/drill/scenario/resolve.ts";
import type { Variant } from "../../src/drill/scenario/types.ts";
import { toFleet } from "../../src/fleet/metrics.ts";

/** Unless a scenario names another, its preset is `ownership`, under which counts can be worked out by hand. */
export function variantOf({ filter = {}, ...scenario }: any) {
  const config = filter && { preset: "ownership", ...filter };
  return resolveScenario({ ...scenario, filter: config, variants: { only: {} } }).variants[0]!;
}

export const play = (scenario: object) => playVariant(variantOf(scenario));

/** Plays in the model. `fleet` is what the commands would read from the pods. */
export async function playVariant(variant: Variant) {
  const { overall, metrics } = await modelRunner().run(variant, { maxRequests: Infinity });
  const received = (service: string) => overall.services[service]!.received;
  return { ...overall, metrics, received, fleet: toFleet(metrics) };
}

/** A gateway, then `web`, `orders` and `stock`, with one call policy at every hop. */
export function chain(policy: object, more: object = {}) {
  return {
    gateway: policy,
    defaults: policy,
    services: { web: { calls: ["orders"] }, orders: { calls: ["stock"] }, stock: {} },
    load: { requests: 60, clients: 4 },
    ...more,
  };
}
