import type { Manifest } from "../../mesh/manifests.ts";
import { type EffectivePolicy, meshRoutes, type MeshRoutes, policiesFor } from "../../mesh/mesh-routes.ts";
import { multipliesOn } from "../../mesh/retry-policy.ts";
import type { Edge } from "../graph.ts";

/** One retry at every hop is the policy of Uber's example, and the mildest that can storm. */
export const ASSUMED_RETRIES = 1;

/** What Envoy does when a call on an edge is answered with an error. */
export interface EdgePolicy {
  retries: number;
  source: EffectivePolicy["from"] | "--retries" | "assumed" | "not HTTP";
  /** The policy lists `envoy-ratelimited`, which turns the veto into a retry. */
  ignoresVeto: boolean;
}

export type PolicyOf = (edge: Edge) => EdgePolicy;

/** Where several routes may take a call, the one that retries most. */
function fromRoutes(routes: MeshRoutes, { from, to, host, protocol }: Edge): EdgePolicy {
  const callee = host ?? to.service.name;
  const atGateway = /gateway/i.test(from.service.name) ? policiesFor(routes, callee, "gateway") : [];
  const candidates = atGateway.some((found) => found !== routes.fallback)
    ? atGateway
    : policiesFor(routes, callee);
  return candidates
    .map(({ policy, from: source }): EdgePolicy => {
      const applies = multipliesOn(policy).some((kind) => protocol === undefined || kind === protocol);
      return {
        retries: applies ? policy.retries : 0,
        source,
        ignoresVeto: policy.retryOn.includes("envoy-ratelimited"),
      };
    })
    .reduce((most, next) => (next.retries > most.retries ? next : most));
}

/** Manifests decide where they set a policy, and `retries` decides elsewhere. */
export function retryPolicies(manifests: Manifest[], retries: number | undefined): PolicyOf {
  const routes = manifests.length > 0 ? meshRoutes(manifests) : undefined;
  return (edge) => {
    if (edge.protocol === "datastore") return { retries: 0, source: "not HTTP", ignoresVeto: false };
    const found = routes && fromRoutes(routes, edge);
    if (found && (found.source !== "Istio default" || retries === undefined)) return found;
    return {
      retries: retries ?? ASSUMED_RETRIES,
      source: retries === undefined ? "assumed" : "--retries",
      ignoresVeto: false,
    };
  };
}
