import type { Field } from "../io/field.ts";
import { type ControlPlane, meshSetting } from "./control-planes.ts";
import type { EffectivePolicy } from "./route.ts";
import { PLAIN_ROUTE, routerPolicy } from "./router.ts";
import { ISTIO } from "./versions.ts";
import { fromIstio, ISTIO_INBOUND_DEFAULT } from "./written-policies.ts";

/** The mesh's `defaultInboundHttpRetryPolicy`, with which a sidecar retries its own app. It takes no timeout. */
export function inboundDefaultOf(plane: ControlPlane): (EffectivePolicy & { field: Field }) | undefined {
  const field = meshSetting(plane, "defaultInboundHttpRetryPolicy");
  if (!field || (plane.version?.minor ?? Infinity) < ISTIO.firstWithInboundDefault) return undefined;
  const written = { ...fromIstio(field, ISTIO_INBOUND_DEFAULT), perTryTimeout: undefined };
  return { policy: routerPolicy(written, PLAIN_ROUTE), from: "mesh default", field };
}
