import type { Call } from "../../src/mesh/call.ts";
import { Inventory } from "../../src/mesh/inventory.ts";
import { meshRoutes } from "../../src/mesh/mesh-routes.ts";
import { Resolver } from "../../src/mesh/resolve/resolver.ts";
import type { RetryPolicy } from "../../src/mesh/retry-policy.ts";
import { readMeshSource } from "../../src/mesh/sources.ts";

/** The conditions of Istio's default policy. */
export const CAUSES = ["connect-failure", "refused-stream", "unavailable", "cancelled"];

export const sourceOf = (...documents: string[]) => readMeshSource(documents.join("---\n"), "input");

export const routesOf = (...documents: string[]) =>
  meshRoutes(new Inventory(sourceOf(...documents).manifests));

/** An HTTP call from web.front to cart.shop, unless `call` says otherwise. */
export const resolved = (documents: string[], call: Partial<Call> = {}) =>
  new Resolver([sourceOf(...documents)]).resolve({
    caller: { name: "web.front" },
    host: "cart.shop",
    protocol: "http",
    ...call,
  })!;

/** Whether the policy retries a response with this HTTP status. */
export function retriesStatus({ retryOn }: RetryPolicy, status: number): boolean {
  return (
    retryOn.includes(String(status)) ||
    (retryOn.includes("5xx") && status >= 500) ||
    (retryOn.includes("gateway-error") && status >= 502 && status <= 504) ||
    (retryOn.includes("retriable-4xx") && status === 409)
  );
}
