/** Envoy's own filters that turn requests away. */
import { TYPES } from "../../filter/listener.ts";
import type { Dependency, Service } from "../scenario/types.ts";
import { seconds } from "./clusters.ts";

const FILTERS = `${TYPES}.extensions.filters.http`;
/** How often adaptive concurrency measures the least latency anew. Envoy has no default. */
const REMEASURE_EVERY = "60s";

function percent(share: number, key: string): object {
  return { default_value: { value: 100 * share }, runtime_key: `drill.${key}` };
}

export function admissionControlFilters({ cluster: { admissionControl } }: Dependency): object[] {
  if (!admissionControl) return [];
  const typed_config = {
    "@type": `${FILTERS}.admission_control.v3.AdmissionControl`,
    success_criteria: {},
    sampling_window: seconds(admissionControl.windowMs),
    sr_threshold: percent(admissionControl.successRate, "success_rate"),
    max_rejection_probability: percent(admissionControl.maxRejected, "max_rejected"),
  };
  return [{ name: "envoy.filters.http.admission_control", typed_config }];
}

export function adaptiveConcurrencyFilters({ adaptiveConcurrency }: Service): object[] {
  if (!adaptiveConcurrency) return [];
  const { minLimit, maxLimit, intervalMs } = adaptiveConcurrency;
  const typed_config = {
    "@type": `${FILTERS}.adaptive_concurrency.v3.AdaptiveConcurrency`,
    gradient_controller_config: {
      concurrency_limit_params: {
        max_concurrency_limit: maxLimit,
        concurrency_update_interval: seconds(intervalMs),
      },
      min_rtt_calc_params: { min_concurrency: minLimit, interval: REMEASURE_EVERY },
    },
  };
  return [{ name: "envoy.filters.http.adaptive_concurrency", typed_config }];
}
