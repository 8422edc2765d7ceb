/** The objects that cap how many retries to a host may run at once. */
import type { Field } from "../io/field.ts";
import { targetRefsOf } from "./gateways.ts";
import { completeHost, HostIndex } from "./hosts.ts";
import type { Inventory } from "./inventory.ts";
import type { Manifest } from "./manifests.ts";

/** A DestinationRule may have one for the host, for a subset and for a port. */
function budgetsOf({ root }: Manifest): Field[] {
  return ["retryBudget", "retryConstraint"].flatMap((key) => root.get("spec").find(key));
}

export function retryLimitsIn(inventory: Inventory): HostIndex<Manifest> {
  const limits = [
    ...inventory.ofKind("DestinationRule"),
    ...inventory.ofKind("XBackendTrafficPolicy"),
  ].filter(
    (manifest) =>
      budgetsOf(manifest).length > 0 || manifest.root.find("maxRetries").some((count) => count.number()),
  );
  return new HostIndex(limits, (manifest) =>
    [manifest.root.get("spec", "host"), ...targetRefsOf(manifest).map((target) => target.get("name"))]
      .flatMap((host) => host.text() ?? [])
      .map((host) => completeHost(host, manifest.namespace)),
  );
}
