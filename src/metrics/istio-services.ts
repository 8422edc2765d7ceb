/** Istio's own request counter says which workload is behind each Service, whether or not anything has failed. */
import { parseSample, type Sample } from "./exposition.ts";

export const SERVED_BY = "buckstop_served_by";
export const ISTIO_REQUESTS = "istio_requests_total";
/** The canonical service is also what the filter calls a workload by default. */
export const ISTIO_JOIN_LABELS = ["destination_service", "destination_canonical_service"] as const;

const EXPOSED = /^[ \t]*(istio_requests_total\{.*reporter="destination".*)$/gm;
const PLAIN =
  /istio_requests_total\.reporter\.destination\..*?\.destination_service\.(\S+?)\.destination_canonical_service\.([^.\s]+)\./g;

/** The sample that the filter would have set. A call by address has no Service, which Istio calls `unknown`. */
function servedBy(dependency = "unknown", owner = "unknown"): Sample[] {
  if (!dependency.includes(".svc") || owner === "unknown") return [];
  return [{ name: SERVED_BY, labels: { workload: owner, dependency, owner }, value: 1 }];
}

export function fromIstioSample({ labels }: Sample): Sample[] {
  return servedBy(...ISTIO_JOIN_LABELS.map((label) => labels[label]));
}

/** From Envoy's stats in any form. */
export function fromIstioStats(text: string): Sample[] {
  return [
    ...[...text.matchAll(EXPOSED)]
      .flatMap(([, line]) => parseSample(line!.trim()) ?? [])
      .flatMap(fromIstioSample),
    ...[...text.matchAll(PLAIN)].flatMap(([, service, workload]) => servedBy(service, workload)),
  ];
}
