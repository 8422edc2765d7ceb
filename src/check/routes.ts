import type { Field, Place } from "../io/field.ts";
import { multipliesOn, type RetryPolicy } from "../mesh/retry-policy.ts";
import { type Finding, finding } from "./finding.ts";
import type { Plugin } from "./plugin.ts";

/** A route and the retry policy that it ends up with. */
export interface RouteReport extends RetryPolicy {
  route: string;
  destinations: string[];
  /** Where the policy was set. */
  from: string;
  /** The protocols in which it retries a callee's errors, and so can storm. */
  multipliesOn: ("http" | "grpc")[];
  place?: Place;
}

export function routeReport(
  route: string,
  destinations: string[],
  { policy, from, field }: { policy: RetryPolicy; from: string; field?: Field },
): RouteReport {
  const place = field?.present ? { place: field.place } : {};
  return { route, destinations, ...policy, from, multipliesOn: multipliesOn(policy), ...place };
}

/** Takes Istio's `retries` or Envoy's `retry_policy`. */
export function checkRetryOn(policy: Field): Finding[] {
  const retryOn = policy.get("retry_on");
  if (!retryOn.text()?.includes("envoy-ratelimited")) return [];
  const message = "Retrying on envoy-ratelimited turns the veto around: every unclaimed error is retried.";
  return [
    finding("error", "retry-on-ratelimited", retryOn, message, "Take envoy-ratelimited out of the list."),
  ];
}

/** Checks every retry and hedge policy in a piece of Envoy config. */
export function checkPolicies(config: Field): Finding[] {
  return [
    ...config.find("retry_policy").flatMap(checkRetryOn),
    ...config.find("hedge_policy").flatMap(checkHedging),
  ];
}

function checkHedging(policy: Field): Finding[] {
  const hedges = policy.get("hedge_on_per_try_timeout");
  if (!hedges.isTrue()) return [];
  const message =
    "This route hedges. A vetoed failure of the hedge is final, though the first attempt might succeed.";
  const fix = "Turn hedging off, or list the endpoint under exempt in the config of the callee.";
  return [finding("warning", "hedging", hedges, message, fix)];
}

export function checkTimeoutGuard(plugins: Plugin[], routes: RouteReport[]): Finding[] {
  const timed = routes.find((route) => route.perTryTimeout !== undefined);
  if (!timed) return [];
  const message = `The timeout guard is off, and ${timed.route} retries timeouts, which no veto can stop.`;
  return plugins
    .filter(({ role, config }) => role !== "inbound" && config.get("timeoutGuard").value === false)
    .map(({ config }) =>
      finding(
        "warning",
        "timeout-guard-off",
        config.get("timeoutGuard"),
        message,
        "Remove timeoutGuard: false.",
      ),
    );
}
