import { serviceNamed } from "../../mesh/hosts.ts";
import { isKnownKind } from "../../mesh/kinds.ts";
import {
  type EffectivePolicy,
  meshRoutes,
  type MeshRoutes,
  policiesFor,
  routesTo,
} from "../../mesh/mesh-routes.ts";
import { multipliesOn } from "../../mesh/retry-policy.ts";
import type { MeshSource } from "../../mesh/sources.ts";
import { type Unknown, unknownIn } from "../../mesh/unknown.ts";
import type { Edge, Service } from "../graph.ts";

/** One retry at every hop is the policy of Uber's example, and the mildest that can storm. */
export const ASSUMED_RETRIES = 1;

/** What Envoy does when a call on an edge is answered with an error. */
export interface EdgePolicy {
  retries: number;
  source: EffectivePolicy["from"] | "--retries" | "assumed" | "not HTTP";
  /** The policy lists `envoy-ratelimited`, which turns the veto into a retry. */
  ignoresVeto: boolean;
  /** What could not be read. With any, `retries` is only what the rest shows, and the figures are lower bounds. */
  unknown: Unknown[];
  /** The objects that cap concurrent retries, which `retries` leaves out. */
  limitedBy: string[];
  /** The minor version of Istio, where its default holds and the inputs show it. */
  istioVersion?: number;
}

export type PolicyOf = (edge: Edge) => EdgePolicy;

/** The host that was called. A bare name is completed, where the callee's own name gives its namespace. */
function calledHost({ to, host = to.service.name }: Edge): string {
  const namespace = host.includes(".") ? undefined : serviceNamed(to.service.name)?.namespace;
  return namespace === undefined ? host : `${host}.${namespace}`;
}

/** Without a proxy's own word, a name will do, if a gateway's route also leads to the callee. */
function isGateway({ name, proxy }: Service, routes: MeshRoutes, host: string): boolean {
  if (proxy !== undefined) return proxy === "gateway";
  return /gateway|ingress/i.test(name) && routesTo(routes, host, "gateway").length > 0;
}

/** Where several routes may take a call, the one that retries most. */
function fromRoutes(routes: MeshRoutes, edge: Edge): EdgePolicy {
  const { from, protocol } = edge;
  const host = calledHost(edge);
  return policiesFor(routes, host, isGateway(from.service, routes, host) ? "gateway" : "sidecar")
    .map(({ policy, from: source }): EdgePolicy => {
      const applies = multipliesOn(policy).some((kind) => protocol === undefined || kind === protocol);
      return {
        retries: applies ? policy.retries : 0,
        source,
        ignoresVeto: policy.retryOn.includes("envoy-ratelimited"),
        unknown: routes.unknown.map(({ manifest, field, reason }) =>
          unknownIn(manifest, "missing", field, reason),
        ),
        limitedBy: [],
        istioVersion: routes.controlPlanes[0]?.version?.minor,
      };
    })
    .reduce((most, next) => (next.retries > most.retries ? next : most));
}

/** Manifests decide where they set a policy, and `retries` decides elsewhere. */
export function retryPolicies(sources: MeshSource[], retries: number | undefined): PolicyOf {
  const manifests = sources.flatMap((source) => source.manifests);
  const routes = manifests.length > 0 ? meshRoutes(manifests) : undefined;
  const misspelt = manifests
    .filter(
      (one) => !isKnownKind(one) && /^(virtualservice|(http|grpc)route)/i.test(one.kind.normalize("NFKC")),
    )
    .map((one) => unknownIn(one, "unreadable", one.root, "its kind is misspelt or of another project"));
  const unread = [...misspelt, ...sources.flatMap((source) => source.unread)];
  const plain = { ignoresVeto: false, unknown: [], limitedBy: [] };
  return (edge) => {
    if (edge.protocol === "datastore") return { retries: 0, source: "not HTTP", ...plain };
    const found = routes && fromRoutes(routes, edge);
    if (found && (found.source !== "Istio default" || retries === undefined))
      return { ...found, unknown: [...found.unknown, ...unread] };
    return {
      retries: retries ?? ASSUMED_RETRIES,
      source: retries === undefined ? "assumed" : "--retries",
      ...plain,
    };
  };
}
