/** Rules about retry policies and routes, wherever they are written. */
import type { Field } from "../io/field.ts";
import { canStorm, multipliesOn, retriesTimeouts, type RetryPolicy } from "../mesh/retry-policy.ts";
import { RETRY_HEADER, secondsOf } from "../mesh/router.ts";
import type { Unknown } from "../mesh/unknown.ts";
import { type Finding, finding } from "./finding.ts";
import { isOn, modeOf, type Plugin } from "./plugin.ts";
import { hasOldDefaults } from "./releases.ts";
import type { FilterReport, RouteReport } from "./report.ts";

export function routeReport(
  route: string,
  destinations: string[],
  { policy, from, field }: { policy: RetryPolicy; from: string; field?: Field },
  unknown: Unknown[],
): RouteReport {
  return {
    route,
    destinations,
    ...policy,
    from,
    multipliesOn: multipliesOn(policy),
    retriesTimeouts: retriesTimeouts(policy),
    ...(unknown.length > 0 && {
      unknown: unknown.map(({ cause, what, reason }) => ({ cause, what, reason })),
    }),
    ...(field?.present && { place: field.place }),
  };
}

/** Takes Istio's `retries` or Envoy's `retry_policy`. */
export function checkRetryOn(policy: Field): Finding[] {
  return checkConditions(policy.get("retry_on"));
}

/** Takes a list of conditions, as a policy or the header `x-envoy-retry-on` has it. */
export function checkConditions(retryOn: Field): Finding[] {
  if (!retryOn.text()?.includes("envoy-ratelimited")) return [];
  const message =
    "Retrying on envoy-ratelimited turns the veto into a retry. Under the preset adaptive the route only goes " +
    "without the veto. Under the others, it repeats reads and gRPC calls that it would have sent once.";
  return [
    finding("error", "retry-on-ratelimited", retryOn, message, "Take envoy-ratelimited out of the list."),
  ];
}

/** These two harm only where a veto is sent unasked. Among filters that all wait to be asked, they are notes. */
export function inViewOf(filters: FilterReport[], found: Finding): Finding {
  if (found.rule !== "retry-on-ratelimited" && found.rule !== "hedging") return found;
  const waits = ({ preset, module, mode }: FilterReport): boolean =>
    mode === "off" || (preset === "adaptive" && !hasOldDefaults(module));
  return filters.length > 0 && filters.every(waits) ? { ...found, severity: "info" } : found;
}

/** Takes Envoy's clusters, a patch to them, or one of Istio's policies. */
export function checkBudgetIntervals(config: Field): Finding[] {
  // Istio gives the Gateway API's budget an interval of 10 s where it has none.
  const ofGatewayApi = config.get("spec", "retryConstraint");
  const interval = ofGatewayApi.get("budget", "interval");
  const intervals = [...config.find("budget_interval"), interval].filter((one) => secondsOf(one));
  const message =
    "With an interval, this budget weighs the retries in flight against all the requests of the interval. " +
    "So it is no limit on errors that come back fast.";
  const fix =
    "Do not count on it against a storm. For a limit on concurrent retries, set the interval to 0s.";
  return [...intervals, ...(ofGatewayApi.present && !interval.present ? [ofGatewayApi] : [])].map((at) =>
    finding("info", "budget-interval", at, message, fix),
  );
}

/** Checks every retry and hedge policy in a piece of Envoy config. */
export function checkPolicies(config: Field): Finding[] {
  return [
    ...config.find("retry_policy").flatMap(checkRetryOn),
    ...config
      .find("request_headers_to_add")
      .flatMap((list) => list.items())
      .filter((entry) => RETRY_HEADER.test(entry.get("header", "key").text() ?? ""))
      .flatMap((entry) => checkConditions(entry.get("header", "value"))),
    ...config.find("hedge_policy").flatMap(checkHedging),
  ];
}

function checkHedging(policy: Field): Finding[] {
  const hedges = policy.get("hedge_on_per_try_timeout");
  if (!hedges.isTrue()) return [];
  const message =
    "This route hedges. Under the presets ownership and uber, a vetoed failure of one attempt is final, though the other might succeed.";
  const fix = "Give the callee the preset adaptive, list the endpoint under its exempt, or turn hedging off.";
  return [finding("warning", "hedging", hedges, message, fix)];
}

/** Takes a policy with which a sidecar retries its own app. */
export function checkInboundRetries(policy: RetryPolicy, at: Field): Finding[] {
  if (!canStorm(policy)) return [];
  const message =
    `The sidecar retries its own app on ${policy.retryOn.join(",")}. That happens before the filter sees the ` +
    `error, so no veto stops it, and it multiplies at every hop.`;
  const fix = "On inbound routes, retry only on reset-before-request or connect-failure.";
  return [finding("warning", "inbound-retries", at, message, fix)];
}

/** Takes a piece of Envoy config with inbound routes in it, and the plugins that run before them. */
export function checkBaggageRoutes(config: Field, plugins: Plugin[]): Finding[] {
  const sender = plugins.find(
    (one) => one.role === "inbound" && modeOf(one) !== "off" && isOn(one, "sendToken"),
  );
  if (!sender) return [];
  const message = `This inbound route matches on baggage, to which ${sender.name} adds its token. Requests may change route.`;
  const fix = `Set "sendToken": false in that filter's config. Calls are then linked by trace id.`;
  return config
    .find("match")
    .flatMap((match) => match.get("headers").items())
    .filter((header) => header.get("name").text()?.toLowerCase() === "baggage" && !isPlainValueMatch(header))
    .map((header) => finding("warning", "baggage-route", header, message, fix));
}

/** The token is not joined to a caller's baggage on such a route, and is no value that it could ask for. */
function isPlainValueMatch(header: Field): boolean {
  const forms = [["exact_match"], ["prefix_match"], ["string_match", "exact"], ["string_match", "prefix"]];
  return !header.get("invert_match").isTrue() && forms.some((form) => header.get(...form).text());
}

export function checkTimeoutGuard(plugins: Plugin[], routes: RouteReport[]): Finding[] {
  const timed = routes.find((route) => route.retriesTimeouts);
  if (!timed) return [];
  const message = `Both timeoutGuard and retryBucket are off, and ${timed.route} retries timeouts, which no veto can stop.`;
  return plugins
    .filter(
      (plugin) => plugin.role !== "inbound" && !isOn(plugin, "timeoutGuard") && !isOn(plugin, "retryBucket"),
    )
    .map(({ config }) => config.get("timeoutGuard").or(config.get("preset")))
    .map((at) => finding("warning", "timeout-guard-off", at, message, 'Set "timeoutGuard": true.'));
}
