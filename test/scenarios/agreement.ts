import type { Tally, VariantResult } from "../../src/drill/result.ts";

/**
 * exact: the same counts, where the seed decides everything.
 * close: within 5% on load and 1 point on requests served, where the order of events matters too.
 * served: within 1 point on requests served, where the load depends on round robin's turns, or on
 *   when several buckets in a row open.
 * recovery: the same answer, in each phase, to whether 95% is served.
 */
export type Agreement = "exact" | "close" | "served" | "recovery";

const TOLERANCE = {
  exact: { load: 0, served: 0 },
  close: { load: 0.05, served: 0.01 },
  served: { load: Infinity, served: 0.01 },
};
const RECOVERED = 0.95;
const ROUNDING = 1e-9;

/** Every figure in which the model strays from Envoy, in words. */
export function disagreements(model: VariantResult, envoy: VariantResult, agreement: Agreement): string[] {
  const parts = Object.entries(envoy.phases).map(([name, real]) => ({
    name,
    real,
    modelled: model.phases[name]!,
  }));
  if (agreement !== "recovery") parts.push({ name: "overall", real: envoy.overall, modelled: model.overall });
  return parts.flatMap(({ name, real, modelled }) =>
    compare(modelled, real, agreement).map((difference) => `${envoy.name}, ${name}: ${difference}`),
  );
}

function compare(model: Tally, envoy: Tally, agreement: Agreement): string[] {
  const served = `served ${model.served} in the model, ${envoy.served} on Envoy`;
  if (agreement === "recovery")
    return model.served >= RECOVERED === envoy.served >= RECOVERED ? [] : [served];

  const tolerance = TOLERANCE[agreement];
  const found = Math.abs(model.served - envoy.served) > tolerance.served + ROUNDING ? [served] : [];
  for (const [service, { load }] of Object.entries(envoy.services)) {
    const modelled = model.services[service]!.load;
    if (Math.abs(modelled - load) > tolerance.load * load + ROUNDING) {
      found.push(`load on ${service} ${modelled} in the model, ${load} on Envoy`);
    }
  }
  return found;
}
