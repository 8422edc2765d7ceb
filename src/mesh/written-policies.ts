/** The `retry_policy` that each API's own way of writing one comes to. */
import { STATUS_CODES } from "node:http";
import type { Field } from "../io/field.ts";
import { UNWRITTEN, wordsOf, type WrittenPolicy } from "./router.ts";

const LISTED = "retriable-status-codes";

/** What Istio 1.24 and later gives a route that says nothing. */
export const ISTIO_DEFAULT: WrittenPolicy = {
  retries: 2,
  conditions: ["connect-failure", "refused-stream", "unavailable", "cancelled", LISTED],
  statuses: [],
};

/** Istio's default up to 1.23, and what Envoy Gateway gives an empty `retry`. */
export const DEFAULT_WITH_503: WrittenPolicy = { ...ISTIO_DEFAULT, statuses: ["503"] };

/** With this a sidecar retries its own app, and a waypoint before Istio 1.31 a service that has no route. */
export const ISTIO_INBOUND_DEFAULT: WrittenPolicy = {
  retries: 2,
  conditions: ["reset-before-request"],
  statuses: [],
};

/**
 * From a VirtualService's `retries`, or a default of the mesh. Without `attempts` it is none, and without
 * `retryOn` it has the conditions of `defaults`.
 */
export function fromIstio(written: Field, defaults: WrittenPolicy): WrittenPolicy {
  const retries = written.get("attempts").number() ?? 0;
  if (retries <= 0) return UNWRITTEN;
  const perTryTimeout = written.get("perTryTimeout");
  const words = wordsOf(written.get("retryOn").text());
  if (words.length === 0) return { ...defaults, retries, perTryTimeout };
  const statuses = words.filter((word) => /^\d+$/.test(word) && word in STATUS_CODES);
  return { retries, conditions: statuses.length > 0 ? [...words, LISTED] : words, statuses, perTryTimeout };
}

/** From an HTTPRoute's rule that has a `retry`. Istio and Envoy Gateway differ in the statuses of an empty one. */
export function fromGatewayApi(rule: Field, defaults: WrittenPolicy): WrittenPolicy {
  const codes = rule.get("retry", "codes").texts();
  const retries = rule.get("retry", "attempts").number() ?? defaults.retries;
  if (retries <= 0) return UNWRITTEN;
  return {
    retries,
    conditions: ISTIO_DEFAULT.conditions.filter(
      (one) => one !== LISTED || codes.length + defaults.statuses.length > 0,
    ),
    statuses: codes.length > 0 ? codes : defaults.statuses,
    perTryTimeout: rule.get("timeouts", "backendRequest"),
  };
}

/** From the `retry` of a BackendTrafficPolicy, and of the one that it is merged into, if any. */
export function fromEnvoyGateway(retry: Field, parent = retry): WrittenPolicy {
  const get = (...keys: string[]): Field => retry.get(...keys).or(parent.get(...keys));
  const triggers = get("retryOn", "triggers").texts();
  return {
    retries: get("numRetries").number() ?? DEFAULT_WITH_503.retries,
    conditions: triggers.length > 0 ? triggers : DEFAULT_WITH_503.conditions,
    statuses: get("retryOn").present ? get("retryOn", "httpStatusCodes").texts() : DEFAULT_WITH_503.statuses,
    perTryTimeout: get("perRetry", "timeout"),
  };
}

export function fromEnvoy(retryPolicy: Field): WrittenPolicy {
  const count = retryPolicy.get("num_retries");
  return {
    retries: count.get("value").or(count).number() ?? UNWRITTEN.retries,
    conditions: wordsOf(retryPolicy.get("retry_on").text()),
    statuses: retryPolicy.get("retriable_status_codes").texts(),
    listsHeaders: retryPolicy.get("retriable_headers").items().length > 0,
    perTryTimeout: retryPolicy.get("per_try_timeout"),
    perTryIdleTimeout: retryPolicy.get("per_try_idle_timeout"),
  };
}
