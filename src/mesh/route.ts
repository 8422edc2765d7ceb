/** Routes as the manifests write them, whichever API they are of. */
import type { Field } from "../io/field.ts";
import type { Manifest } from "./manifests.ts";
import type { Match } from "./matches.ts";
import { NO_RETRIES, type RetryPolicy } from "./retry-policy.ts";
import { type HeaderEdit, retryHeadersIn, routerPolicy, type WrittenPolicy } from "./router.ts";
import { isPlaceholder, type Unknown } from "./unknown.ts";
import { DEFAULT_WITH_503, fromIstio, ISTIO_DEFAULT } from "./written-policies.ts";

/** The name under which Istio binds a route to sidecars and waypoints. */
export const MESH = "mesh";

export type ProxyKind = "sidecar" | "waypoint" | "gateway" | "Envoy Gateway";

/** A retry policy, and where it was set. */
export interface EffectivePolicy {
  policy: RetryPolicy;
  from: "route" | "mesh default" | "Istio default" | "proxy config" | "no proxy";
  /** For a route of Envoy Gateway that says nothing itself: what stands in, if anything does. */
  attached?: "BackendTrafficPolicy" | "nowhere";
  /** Absent for a default that stands in no file. */
  field?: Field;
  /** The values of the retry headers that the route adds. */
  headers?: Field[];
  /** With this, `policy` is only a guess. */
  unknown?: Unknown;
}

/** No proxy reads the call as HTTP, or the one that does has no route for it. */
export const NOT_ROUTED: EffectivePolicy = { policy: NO_RETRIES, from: "no proxy" };

/** What a control plane gives a route that leaves something out. */
export interface IstioDefaults {
  /** The mesh config's `defaultHttpRetryPolicy`. */
  meshDefault?: Field;
  retries503: boolean;
}

export interface Destination {
  host: string;
  policy: (defaults: IstioDefaults) => EffectivePolicy;
}

/** A route of a VirtualService, or a rule of an HTTPRoute or a GRPCRoute. */
export interface Rule {
  manifest: Manifest;
  /** Its name, or its position. */
  name: string;
  field: Field;
  matches: Match[];
  /** None for a redirect or a direct response. Each may add headers of its own. */
  destinations: Destination[];
  /** For a rule that stands for others, which cannot be seen. */
  unknown?: Unknown;
  /** The objects that cap its concurrent retries. */
  limitedBy?: Manifest[];
}

/** A gateway that routes are bound to, or with the name `mesh`, the sidecars. */
export interface Binding {
  /** NAMESPACE/NAME, or less where no namespace is written. */
  key: string;
  /** What reports call it. */
  written: string;
  name: string;
  namespace?: string;
  /** The Gateway, if it is among the manifests. */
  manifest?: Manifest;
}

export const IN_MESH: Binding = { key: MESH, written: MESH, name: MESH };

/** The rules that one object gives some hosts at one binding. */
export interface RouteTable {
  manifest: Manifest;
  /** What callers address. Short names are completed when the manifest has a namespace. */
  hosts: string[];
  binding: Binding;
  rules: Rule[];
  /** The Service's port that an HTTPRoute attaches to. */
  port?: number;
  /** The listener of the Gateway that it attaches to. Routes compete only on the same one. */
  listener?: string;
  isOfEnvoyGateway?: boolean;
  /** Why its gateway does not serve it. */
  refused?: Unknown;
}

export function isOfGatewayApi({ manifest }: RouteTable): boolean {
  return manifest.kind !== "VirtualService";
}

export interface WrittenRoute {
  /** Names the route, should its policy turn out unknown. */
  what: string;
  timeout: number;
  edits: HeaderEdit[][];
}

type Source = Omit<EffectivePolicy, "policy"> & { written: WrittenPolicy };

/** The policy on a route, once its timeout and its headers have had their say. */
export function onRoute({ written, ...source }: Source, route: WrittenRoute): EffectivePolicy {
  const headers = retryHeadersIn(route.edits);
  const parts = [...(source.field ? valuesIn(source.field) : []), ...headers];
  const open =
    parts.find((part) => isPlaceholder(part.text())) ??
    [source.field?.get("attempts"), source.field?.get("numRetries")].find(
      (count) => count?.present && !/^-?\d+$/.test(count.text() ?? ""),
    );
  const computed = headers.find((value) => value.text()?.includes("%"));
  const what = source.from === "mesh default" && !computed ? "defaultHttpRetryPolicy" : route.what;
  const unknown: Unknown | undefined = open
    ? { cause: "template", what, field: open, reason: "its retry policy holds a placeholder" }
    : computed && { cause: "template", what, field: computed, reason: COMPUTED_HEADER };
  return {
    ...source,
    policy: routerPolicy(written, route),
    ...(headers.length > 0 && { headers, from: "route", field: source.field ?? headers[0] }),
    ...(unknown && { unknown }),
  };
}

export const COMPUTED_HEADER = "a retry header's value is worked out for each request";

function valuesIn(field: Field): Field[] {
  const children = [...field.items(), ...field.entries().map(([, child]) => child)];
  return [field, ...children.flatMap(valuesIn)];
}

/** What Istio gives a route with these `retries`, or with none. */
export function underIstio(retries: Field | undefined, { meshDefault, retries503 }: IstioDefaults): Source {
  const defaults = retries503 ? DEFAULT_WITH_503 : ISTIO_DEFAULT;
  if (retries?.present) return { written: fromIstio(retries, defaults), from: "route", field: retries };
  return meshDefault
    ? { written: fromIstio(meshDefault, defaults), from: "mesh default", field: meshDefault }
    : { written: defaults, from: "Istio default" };
}

/** The policy of a call that no route takes. */
export function defaultPolicy(defaults: IstioDefaults): EffectivePolicy {
  return onRoute(underIstio(undefined, defaults), { what: "", timeout: 0, edits: [] });
}

/** Istio puts a lone destination's edits with the rule's. One of several is a weighted cluster, which goes first. */
export function editsFor(
  ofRule: HeaderEdit[],
  ofDestination: HeaderEdit[],
  isAlone: boolean,
): HeaderEdit[][] {
  return isAlone ? [[...ofRule, ...ofDestination]] : [ofDestination, ofRule];
}

/** What a controller of the Gateway API makes of a rule. */
export interface Translation {
  policy(edits: HeaderEdit[][], defaults: IstioDefaults): EffectivePolicy;
  limitedBy?: Manifest[];
}
