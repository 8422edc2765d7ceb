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

/** What Istio 1.24 and later gives a route that says nothing. Earlier versions also retried HTTP 503. */
export const ISTIO_DEFAULT_POLICY: RetryPolicy = {
  retries: 2,
  retryOn: ["connect-failure", "refused-stream", "unavailable", "cancelled"],
};

const GRPC_CONDITIONS = ["cancelled", "deadline-exceeded", "internal", "resource-exhausted", "unavailable"];

/** `retriable-status-codes` only switches a list on, and the list's statuses stand in its place. */
function conditions(retryOn: Field): string[] {
  const words = (retryOn.text() ?? "").split(",").map((word) => word.trim());
  return words.filter((word) => word !== "" && word !== "retriable-status-codes");
}

function policy(retries: number, retryOn: string[], perTryTimeout?: string): RetryPolicy {
  if (retries <= 0 || retryOn.length === 0) return NO_RETRIES;
  return { retries, retryOn, ...(perTryTimeout && { perTryTimeout }) };
}

/** From a VirtualService's `retries`, or the mesh's `defaultHttpRetryPolicy`. Without `attempts` it is none. */
export function fromIstio(retries: Field): RetryPolicy {
  const retryOn = retries.get("retryOn");
  return policy(
    retries.get("attempts").number() ?? 0,
    retryOn.text() ? conditions(retryOn) : ISTIO_DEFAULT_POLICY.retryOn,
    retries.get("perTryTimeout").text(),
  );
}

/** From an HTTPRoute's `retry`, as Istio translates it. */
export function fromGatewayApi(retry: Field): RetryPolicy {
  const retries = retry.get("attempts").number() ?? ISTIO_DEFAULT_POLICY.retries;
  return policy(retries, [...ISTIO_DEFAULT_POLICY.retryOn, ...retry.get("codes").texts()]);
}

/** From Envoy's `retry_policy`. */
export function fromEnvoy(retryPolicy: Field): RetryPolicy {
  const retryOn = retryPolicy.get("retry_on");
  const listed = retryOn.text()?.includes("retriable-status-codes") ?? false;
  return policy(
    retryPolicy.get("num_retries").number() ?? 1,
    [...conditions(retryOn), ...(listed ? retryPolicy.get("retriable_status_codes").texts() : [])],
    retryPolicy.get("per_try_timeout").text(),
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
