/** The objects that cap how many retries to a host may run at once. */
import type { Field } from "../io/field.ts";
import { targetRefsOf } from "./gateways.ts";
import { completeHost, HostIndex } from "./hosts.ts";
import type { Inventory } from "./inventory.ts";
import type { Manifest } from "./manifests.ts";

/** A DestinationRule may have one for the host, for a subset and for a port. */
function setsCap(field: Field): boolean {
  return (
    ["retryBudget", "retryConstraint"].some((key) => field.find(key).length > 0) ||
    field.find("maxRetries").some((count) => count.number())
  );
}

/** Whether a cluster's circuit breaker has room for no retry at all. To Istio's own API, 0 means no cap. */
export function barsRetries(cluster: Field | undefined): boolean {
  const counts = cluster?.get("circuit_breakers").find("max_retries") ?? [];
  return counts.some((count) => count.get("value").or(count).number() === 0);
}

function cappedHosts(manifest: Manifest): string[] {
  const spec = manifest.root.get("spec");
  if (manifest.kind !== "EnvoyFilter") {
    const hosts = [spec.get("host"), ...targetRefsOf(manifest).map((target) => target.get("name"))];
    return setsCap(spec) ? hosts.flatMap((host) => host.text() ?? []) : [];
  }
  return spec
    .get("configPatches")
    .items()
    .filter((patch) => setsCap(patch.get("patch", "value", "circuit_breakers")))
    .map((patch) => patch.get("match", "cluster"))
    .map((cluster) => cluster.get("service").or(cluster.get("name")).text()?.split("|").at(-1) ?? "*");
}

export function retryLimitsIn(inventory: Inventory): HostIndex<Manifest> {
  const limits = ["DestinationRule", "XBackendTrafficPolicy", "EnvoyFilter"].flatMap((kind) =>
    inventory.ofKind(kind),
  );
  return new HostIndex(limits, (manifest) =>
    cappedHosts(manifest).map((host) => completeHost(host, manifest.namespace)),
  );
}
