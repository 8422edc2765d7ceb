// `buckstop_served_by`: which workload answers for a dependency, since a Service need not bear its name.

import { Builder, Bytes, toName } from "../bytes";
import { servedHost } from "../host/properties";
import { Metric, Metrics } from "./metrics";
import { dependencyNames, OTHER, ownerNames, servedByNames, Standing } from "./names";

export function reportServedBy(metrics: Metrics, dependency: i32, workload: Bytes): void {
  const owner = ownerNames.indexOf(workload, Standing.Trusted);
  if (dependency == OTHER || owner == OTHER) return;
  const pair = Builder.create().hex(dependency, 3).hex(owner, 3).finish();
  if (servedByNames.indexOf(pair, Standing.Trusted) != OTHER)
    metrics.set(Metric.ServedBy, 1, dependency, owner);
}

const MAX_SERVICES = 8;

/** During an inbound request: the Services of the sidecar's own workload. A hang sends no origin to tell callers. */
export function reportOwnServices(metrics: Metrics, workload: Bytes): void {
  for (let i = 0; i < MAX_SERVICES; i++) {
    const host = servedHost(i);
    if (host.isEmpty) return;
    reportServedBy(metrics, dependencyNames.indexOf(toName(host), Standing.Trusted), workload);
  }
}
