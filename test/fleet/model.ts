import { modelRunner } from "../../src/drill/model/runner.ts";
import { resolveScenario } from "../../src/drill/scenario/resolve.ts";
import { toFleet } from "../../src/fleet/metrics.ts";

export function variantOf(scenario: object) {
  return resolveScenario({ ...scenario, variants: { only: {} } }).variants[0]!;
}

/** Plays a scenario in the model. `fleet` is what the commands would read from its pods. */
export async function play(scenario: object) {
  const { overall, metrics } = await modelRunner().run(variantOf(scenario));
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
