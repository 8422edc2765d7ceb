import type { Call, Resolution } from "../../mesh/call.ts";
import { serviceNamed } from "../../mesh/hosts.ts";
import { Resolver } from "../../mesh/resolve/resolver.ts";
import type { EffectivePolicy } from "../../mesh/route.ts";
import type { MeshSource } from "../../mesh/sources.ts";
import type { Unknown } from "../../mesh/unknown.ts";
import { type Edge, isOpaque } from "../graph.ts";

/** One retry at every hop is the policy of Uber's example, and the mildest that can storm. */
export const ASSUMED_RETRIES = 1;

/** What Envoy does when a call on an edge is answered with an error. */
export interface EdgePolicy {
  retries: number;
  /** The further retries that `source` gives, and that something unknown may take away. */
  uncounted: number;
  source: EffectivePolicy["from"] | "--retries" | "assumed" | "not HTTP";
  /** The policy lists `envoy-ratelimited`, which turns the veto into a retry. */
  ignoresVeto: boolean;
  /** What could not be read. With any, `retries` is only what is sure, and the figures are lower bounds. */
  unknown: Unknown[];
  /** The objects that cap concurrent retries, which `retries` leaves out. */
  limitedBy: string[];
  /** What the inputs show of the control plane, where its default holds. */
  istio?: Resolution["istio"];
}

export type PolicyOf = (edge: Edge) => EdgePolicy;

function callOf({ from, to, protocol, host, port, cluster, waypoint }: Edge): Call {
  const { name, namespace, aliases, proxy } = from.service;
  // A bare name is completed where the callee's namespace is known. As a host, DNS looks it up in the caller's.
  const ofCallee = to.service.namespace ?? serviceNamed(to.service.name)?.namespace;
  const complete = (bare: string, within: string | undefined): string =>
    bare.includes(".") || within === undefined ? bare : `${bare}.${within}`;
  const callee = complete(to.service.name, ofCallee);
  return {
    caller: { name, namespace, aliases, proxy },
    host: host === undefined ? callee : complete(host, ofCallee ?? namespace),
    callee,
    port,
    protocol: protocol === "http" || protocol === "grpc" ? protocol : undefined,
    cluster,
    waypoint,
  };
}

/** Proxies' configs and manifests decide where they set a policy, and `retries` decides elsewhere. */
export function retryPolicies(sources: MeshSource[], retries: number | undefined): PolicyOf {
  const resolver = new Resolver(sources);
  // The endpoints of a service make the same calls many times over.
  const resolved = new Map<string, Resolution | undefined>();
  const resolve = (call: Call): Resolution | undefined => {
    const key = JSON.stringify(call);
    if (!resolved.has(key)) resolved.set(key, resolver.resolve(call));
    return resolved.get(key);
  };
  return (edge) => {
    const plain = { uncounted: 0, ignoresVeto: false, unknown: [], limitedBy: [] };
    if (isOpaque(edge)) return { ...plain, retries: 0, source: "not HTTP" };
    const found = sources.length > 0 ? resolve(callOf(edge)) : undefined;
    if (found && (found.effective.from !== "Istio default" || retries === undefined)) {
      const { effective } = found;
      return {
        ...found,
        source: effective.from,
        ignoresVeto: effective.policy.retryOn.includes("envoy-ratelimited"),
      };
    }
    return {
      ...plain,
      retries: retries ?? ASSUMED_RETRIES,
      source: retries === undefined ? "assumed" : "--retries",
      unknown: found?.unknown.filter(({ cause }) => cause !== "version") ?? resolver.unread,
      limitedBy: found?.limitedBy ?? [],
    };
  };
}
