import type { Field } from "../io/field.ts";
import type { Manifest } from "./manifests.ts";
import type { RetryPolicy } from "./retry-policy.ts";

/** A retry policy, and where it was set. */
export interface EffectivePolicy {
  policy: RetryPolicy;
  from: "route" | "mesh default" | "Istio default";
  /** For a route of Envoy Gateway that says nothing itself: what stands in, if anything does. */
  attached?: "BackendTrafficPolicy" | "nowhere";
  /** Absent for a default that stands in no file. */
  field?: Field;
  /** The revisions of Istio under which it holds. Absent when it holds under all. */
  revisions?: string[];
}

/** A route of a VirtualService, an HTTPRoute or a GRPCRoute. */
export interface MeshRoute extends EffectivePolicy {
  manifest: Manifest;
  /** Its name, or its position. */
  name: string;
  /** What callers address. Short names are completed when the manifest has a namespace. */
  hosts: string[];
  /** The services that it sends to. */
  destinations: string[];
  /** Whether it applies in sidecars. */
  sidecars: boolean;
  /** The gateways that it applies in. */
  gateways: string[];
  /** The namespaces whose proxies see it. Absent when all do. */
  exportedTo?: string[];
  /** Whether it takes only some requests. */
  conditional: boolean;
}

/** Routes whose policy the manifests do not tell. */
export interface UnknownRoute {
  manifest: Manifest;
  field: Field;
  reason: string;
}

/** The policies that Istio gives a route: one, or one for each group of revisions that agree. */
export type IstioPolicies = (written?: { field: Field; read: PolicyReader }) => EffectivePolicy[];

/** Takes the default policy of a control plane. */
export type PolicyReader = (defaults: RetryPolicy) => RetryPolicy;
