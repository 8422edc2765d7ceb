// `buckstop_served_by`: which workload answers for a dependency, since a Service need not bear its name.

import { Builder, Bytes } from "../bytes/bytes";
import { toName } from "../bytes/text";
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

/** Each port has a cluster of its own, so one request may not show every Service. */
const REQUESTS_TO_ASK = 16;
const MAX_SERVICES = 8;

/** The Services of the sidecar's own workload. A hang sends no origin, so callers could not tell. */
export class OwnServices {
  private asked: i32 = 0;

  constructor(
    private workload: string,
    private metrics: Metrics,
  ) {}

  /** During an inbound request. */
  discover(): void {
    if (this.asked == REQUESTS_TO_ASK) return;
    this.asked++;
    for (let i = 0; i < MAX_SERVICES; i++) {
      const host = servedHost(i);
      if (host.isEmpty) return;
      reportServedBy(
        this.metrics,
        dependencyNames.indexOf(toName(host), Standing.Trusted),
        Bytes.of(this.workload),
      );
    }
  }
}
