import type { Field, Place } from "../io/field.ts";
import type { RetryPolicy } from "../mesh/retry-policy.ts";
import type { Unknown } from "../mesh/unknown.ts";
import type { Finding } from "./finding.ts";

/** What `check` has to say. Its fields are those of the JSON. */
export interface Report {
  findings: Finding[];
  routes: RouteReport[];
  filters: FilterReport[];
  read: Read[];
  /** What is among the inputs, but was not checked. */
  passedOver: PassedOver[];
  /** What the inputs do not show, and what was assumed in its place. */
  notSeen: string[];
}

/** A route and the retry policy that it ends up with. */
export interface RouteReport extends RetryPolicy {
  route: string;
  destinations: string[];
  /** Where the policy was set. */
  from: string;
  /** The protocols in which it retries a callee's errors, and so can storm. */
  multipliesOn: ("http" | "grpc")[];
  /** Whether it retries an attempt that timed out, and so can storm on a hang. */
  retriesTimeouts: boolean;
  /** For a route of a manifest: whether it holds in sidecars, and at which gateways. */
  sidecars?: boolean;
  gateways?: string[];
  /** Present when only some namespaces, or some revisions of Istio, have it. */
  exportedTo?: string[];
  revisions?: string[];
  /** Present when something that could not be worked out may make the policy another. */
  unknown?: Pick<Unknown, "cause" | "what" | "reason">[];
  place?: Place;
}

/** One config of the filter, and where it runs. */
export interface FilterReport {
  name: string;
  role?: string;
  mode: string;
  enforcePercent?: number;
  preset: string;
  /** The module's version, where the inputs tell it. */
  module?: string;
  runsOn?: string;
  place: Place;
}

export interface Read {
  source: string;
  kind: string;
  count: number;
}

export interface PassedOver {
  what: string;
  reason: string;
  place: Place;
}

export function passOver(what: string, at: Field, reason: string): PassedOver {
  return { what, reason, place: at.place };
}

export function passOverUnknown({ what, field, reason }: Unknown): PassedOver[] {
  return field ? [passOver(`retries of ${what}`, field, reason)] : [];
}

export const UNREACHED = "an earlier route takes all its requests";

export function merge(...parts: Partial<Report>[]): Report {
  return {
    findings: parts.flatMap(({ findings = [] }) => findings),
    routes: parts.flatMap(({ routes = [] }) => routes),
    filters: parts.flatMap(({ filters = [] }) => filters),
    read: parts.flatMap(({ read = [] }) => read),
    passedOver: parts.flatMap(({ passedOver = [] }) => passedOver),
    notSeen: [...new Set(parts.flatMap(({ notSeen = [] }) => notSeen))],
  };
}
