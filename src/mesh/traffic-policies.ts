/** Which of Envoy Gateway's BackendTrafficPolicies a rule gets, and the retries that come of it. */
import type { Field } from "../io/field.ts";
import {
  type Gateways,
  type Parent,
  refusalOf,
  sectionsTargeted,
  type Target,
  targetOf,
} from "./gateways.ts";
import { createdAt, describeManifest, type Manifest } from "./manifests.ts";
import { NO_RETRIES } from "./retry-policy.ts";
import { onRoute, type Translation } from "./route.ts";
import { DEFAULT_ROUTE_TIMEOUT, secondsOf, UNWRITTEN } from "./router.ts";
import { type Unknown, unknownIn } from "./unknown.ts";
import { DEFAULT_WITH_503, fromEnvoyGateway, fromGatewayApi } from "./written-policies.ts";

interface AttachedRule {
  route: Manifest;
  rule: Field;
  parent: Parent;
  listener: string | undefined;
}

export function isTrafficPolicy({ kind }: Manifest): boolean {
  return kind === "BackendTrafficPolicy";
}

/** The condition by which a policy that was read back from a cluster says that it did not take. */
export function refusalOfPolicy({ root }: Manifest): Field | undefined {
  const refusals = root.get("status", "ancestors").items().map(refusalOf);
  return refusals.every((one) => one !== undefined) ? refusals[0] : undefined;
}

export function underEnvoyGateway(attached: AttachedRule, gateways: Gateways): Translation {
  const { route, rule } = attached;
  const { policies, unknown } = policiesOf(attached, gateways);
  const specs = policies.map(({ root }) => root.get("spec"));
  const setting = (...keys: string[]): Field | undefined =>
    specs.map((spec) => spec.get(...keys)).find(({ present }) => present);
  const own = rule.get("retry");
  // With a `retry` of the rule's own, `backendRequest` is the timeout of one attempt.
  const timeouts = [
    ...(own.present ? [] : [rule.get("timeouts", "backendRequest")]),
    rule.get("timeouts", "request"),
    setting("timeout", "http", "requestTimeout"),
  ];
  const timeout = timeouts.flatMap((one) => (one && secondsOf(one)) ?? [])[0] ?? DEFAULT_ROUTE_TIMEOUT;
  const [field, merged] = specs.map((spec) => spec.get("retry")).filter(({ present }) => present);
  const source = own.present
    ? { written: fromGatewayApi(rule, DEFAULT_WITH_503), field: own }
    : field
      ? { written: fromEnvoyGateway(field, merged), attached: "BackendTrafficPolicy" as const, field }
      : { written: UNWRITTEN, attached: "nowhere" as const };
  const what = describeManifest(own.present ? route : (policies[0] ?? route));
  return {
    // A policy that is not valid makes its routes answer 500 themselves.
    policy: (edits) =>
      policies.some(refusalOfPolicy)
        ? { policy: NO_RETRIES, from: "route", attached: "nowhere" }
        : { ...onRoute({ ...source, from: "route" }, { what, timeout, edits }), ...(unknown && { unknown }) },
    limitedBy: policies.filter(({ root }) =>
      ["maxParallelRetries", "retryBudget"].some((key) => root.get("spec", "circuitBreaker", key).present),
    ),
  };
}

/** The closest policy replaces those above it whole, even with no `retry` in it, unless it asks to be merged. */
function policiesOf(
  { route, rule, parent: { gateway, listenerSet }, listener }: AttachedRule,
  gateways: Gateways,
): { policies: Manifest[]; unknown?: Unknown } {
  const ofRoute = closest(targetOf(route), rule.get("name").text(), gateways);
  const ofSet = listenerSet ? closest(listenerSet, listener, gateways) : [];
  const ofParent = ofSet.length > 0 ? ofSet : closest(gateway, listenerSet ? undefined : listener, gateways);
  const isMerged = ofRoute[0]?.root.get("spec", "mergeType").present ?? true;
  const levels = isMerged ? [ofRoute, ofParent] : [ofRoute];
  return {
    policies: levels.flatMap((rivals) => rivals.slice(0, 1)),
    unknown: levels.flatMap(rivalry)[0],
  };
}

/** The policies on this section of the target, or else on the whole, the oldest first. That one wins. */
function closest(target: Target, section: string | undefined, gateways: Gateways): Manifest[] {
  const age = (policy: Manifest): string => `${createdAt(policy)} ${policy.name}`;
  const policies = gateways
    .policiesOn(target)
    .filter((one) => isTrafficPolicy(one) && refusalOfPolicy(one)?.get("reason").text() !== "Conflicted")
    .sort((one, other) => age(one).localeCompare(age(other)));
  const on = (part: string | undefined): Manifest[] =>
    policies.filter((policy) => sectionsTargeted(policy, target).includes(part));
  return on(section).length > 0 ? on(section) : on(undefined);
}

function rivalry([first, ...others]: Manifest[]): Unknown[] {
  const retryOf = ({ root }: Manifest): string => JSON.stringify(root.get("spec", "retry").value);
  const rival = others.find(
    (one) => first && !(createdAt(first) && createdAt(one)) && retryOf(one) !== retryOf(first),
  );
  if (!first || !rival) return [];
  const reason = `${describeManifest(rival)} has the same target, and the inputs do not show which is older`;
  return [unknownIn(first, "conflict", first.root, reason)];
}
