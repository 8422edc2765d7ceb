import type { Call } from "../call.ts";
import { hostMatches } from "../hosts.ts";
import type { Manifest } from "../manifests.ts";
import {
  type Binding,
  type Destination,
  type EffectivePolicy,
  NOT_ROUTED,
  type ProxyKind,
  type Rule,
} from "../route.ts";
import type { Viewpoint } from "./viewpoint.ts";

/** A call's way through one proxy. */
export interface Passage {
  proxy: ProxyKind;
  gateway?: Binding;
  /** One for each route that may take it. */
  policies: EffectivePolicy[];
  limitedBy?: Manifest[];
}

/** The policies of the rules that send to the callee, or else to the host, or else of all. */
export function policiesOf(rules: Rule[], { host, callee = host }: Call, view: Viewpoint): EffectivePolicy[] {
  const all = [...new Set(rules)]
    .filter(({ unknown }) => !unknown)
    .flatMap(({ destinations }) => destinations);
  const leadingTo = (name: string): Destination[] => all.filter((one) => hostMatches(one.host, name));
  const destinations = [leadingTo(callee), leadingTo(host)].find(({ length }) => length > 0) ?? all;
  const policies = [
    ...destinations.map((destination) => destination.policy(view.defaults)),
    ...rules.flatMap(({ unknown }) => (unknown ? { ...NOT_ROUTED, from: "route" as const, unknown } : [])),
  ];
  return policies.length > 0 ? policies : [{ ...NOT_ROUTED, from: "route" }];
}
