import type { Field } from "../io/field.ts";

/** A retry policy as Envoy's router applies it. */
export interface RetryPolicy {
  /** Attempts after the first. Istio calls this `attempts`. */
  retries: number;
  /** Envoy's conditions, and HTTP statuses as digits. */
  retryOn: string[];
  /** Such as `0.5s`. */
  perTryTimeout?: string;
}

export const NO_RETRIES: RetryPolicy = { retries: 0, retryOn: [] };

/** What Istio 1.24 and later gives a route that says nothing. */
export const ISTIO_DEFAULT_POLICY: RetryPolicy = {
  retries: 2,
  retryOn: ["connect-failure", "refused-stream", "unavailable", "cancelled"],
};

/** Istio's default up to 1.23, and what Envoy Gateway gives an empty `retry`. */
export const DEFAULT_POLICY_WITH_503: RetryPolicy = {
  retries: 2,
  retryOn: [...ISTIO_DEFAULT_POLICY.retryOn, "503"],
};

const GRPC_CONDITIONS = ["cancelled", "deadline-exceeded", "internal", "resource-exhausted", "unavailable"];

/** `retriable-status-codes` only switches a list on, and the list's statuses stand in its place. */
function conditions(retryOn: Field): string[] {
  const words = (retryOn.text() ?? "").split(",").map((word) => word.trim());
  return words.filter((word) => word !== "" && word !== "retriable-status-codes");
}

function policy(retries: number, retryOn: string[], timeout?: Field): RetryPolicy {
  if (retries <= 0 || retryOn.length === 0) return NO_RETRIES;
  // A timeout of 0s is none.
  const perTryTimeout = /[1-9]/.test(timeout?.text() ?? "") ? timeout?.text() : undefined;
  return { retries, retryOn, ...(perTryTimeout && { perTryTimeout }) };
}

/**
 * From a VirtualService's `retries`, or a default of the mesh. Without `attempts` it is none, and without
 * `retryOn` it has the conditions of `defaults`.
 */
export function fromIstio(retries: Field, defaults = ISTIO_DEFAULT_POLICY): RetryPolicy {
  const retryOn = retries.get("retryOn");
  return policy(
    retries.get("attempts").number() ?? 0,
    retryOn.text() ? conditions(retryOn) : defaults.retryOn,
    retries.get("perTryTimeout"),
  );
}

/** From the mesh's `defaultInboundHttpRetryPolicy`, with which a sidecar retries its own app. */
export function fromIstioInbound(retries: Field): RetryPolicy {
  const { retries: count, retryOn } = fromIstio(retries, { retries: 2, retryOn: ["reset-before-request"] });
  return policy(count, retryOn);
}

/** From an HTTPRoute's rule that has a `retry`. Istio and Envoy Gateway differ only in their `defaults`. */
export function fromGatewayApi(rule: Field, defaults = ISTIO_DEFAULT_POLICY): RetryPolicy {
  const codes = rule.get("retry", "codes").texts();
  return policy(
    rule.get("retry", "attempts").number() ?? defaults.retries,
    codes.length > 0 ? [...ISTIO_DEFAULT_POLICY.retryOn, ...codes] : defaults.retryOn,
    rule.get("timeouts", "backendRequest"),
  );
}

/** From the `retry` of a BackendTrafficPolicy, and of the one that it is merged into, if any. */
export function fromEnvoyGateway(retry: Field, parent = retry): RetryPolicy {
  const get = (...keys: string[]): Field => retry.get(...keys).or(parent.get(...keys));
  const triggers = get("retryOn", "triggers").texts();
  const listsCodes = triggers.length === 0 || triggers.includes("retriable-status-codes");
  const chosen = [
    ...(triggers.length > 0 ? triggers : ISTIO_DEFAULT_POLICY.retryOn),
    ...(listsCodes ? get("retryOn", "httpStatusCodes").texts() : []),
  ].filter((trigger) => trigger !== "retriable-status-codes");
  return policy(
    get("numRetries").number() ?? DEFAULT_POLICY_WITH_503.retries,
    get("retryOn").present ? chosen : DEFAULT_POLICY_WITH_503.retryOn,
    get("perRetry", "timeout"),
  );
}

/** From Envoy's `retry_policy`. */
export function fromEnvoy(retryPolicy: Field): RetryPolicy {
  const retryOn = retryPolicy.get("retry_on");
  const listed = retryOn.text()?.includes("retriable-status-codes") ?? false;
  return policy(
    retryPolicy.get("num_retries").number() ?? 1,
    [...conditions(retryOn), ...(listed ? retryPolicy.get("retriable_status_codes").texts() : [])],
    retryPolicy.get("per_try_timeout").or(retryPolicy.get("per_try_idle_timeout")),
  );
}

/** Whether the policy retries a response with this HTTP status. */
export function retriesStatus({ retryOn }: RetryPolicy, status: number): boolean {
  return (
    retryOn.includes(String(status)) ||
    (retryOn.includes("5xx") && status >= 500) ||
    (retryOn.includes("gateway-error") && status >= 502 && status <= 504) ||
    (retryOn.includes("retriable-4xx") && status === 409)
  );
}

/** The protocols in which the policy retries an error that a callee sent, and so can multiply along a chain. */
export function multipliesOn({ retryOn }: RetryPolicy): ("http" | "grpc")[] {
  const http = retryOn.some((condition) =>
    /^(5xx|gateway-error|retriable-headers|429|5\d\d)$/.test(condition),
  );
  const grpc = retryOn.some((condition) => GRPC_CONDITIONS.includes(condition));
  return [...(http ? (["http"] as const) : []), ...(grpc ? (["grpc"] as const) : [])];
}

/** Whether the policy retries an attempt that timed out. That multiplies along a chain when a service hangs. */
export function retriesTimeouts({ retryOn, perTryTimeout }: RetryPolicy): boolean {
  return (
    perTryTimeout !== undefined && retryOn.some((one) => ["5xx", "gateway-error", "reset"].includes(one))
  );
}

/** The part of a written policy that a later step fills in, such as Flux's `${RETRIES}`. */
export function placeholderIn(written: Field): Field | undefined {
  return [written, ...written.entries().map(([, field]) => field)].find((field) =>
    /\$[{(A-Z]|\{\{/.test(field.text() ?? ""),
  );
}
