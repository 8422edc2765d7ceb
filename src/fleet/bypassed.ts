/** A filter that was removed, or that has crashed, leaves `buckstop_info` behind. Such a pod gets a mode of its own. */
import type { Sample } from "../metrics/exposition.ts";
import { labelOf, METRICS } from "./metrics.ts";

export const BYPASSED = "bypassed";
/** The modes in which the filter counts every request. */
export const COUNTING_MODES = ["observe", "enforce"];
/** Envoy and the filter count a request at different moments, so a few that only Envoy has counted prove nothing. */
export const BYPASSED_FROM = 10;

/** The same sample, unless it says that a filter is running. */
export function asBypassed(sample: Sample): Sample {
  if (sample.name !== METRICS.info.name || !COUNTING_MODES.includes(labelOf(sample, "mode"))) return sample;
  return { ...sample, labels: { ...sample.labels, mode: BYPASSED } };
}
