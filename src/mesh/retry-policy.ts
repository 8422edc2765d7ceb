/** A retry policy as Envoy's router applies it. */
export interface RetryPolicy {
  /** Attempts after the first. Istio calls this `attempts`. */
  retries: number;
  /** Envoy's conditions, and HTTP statuses as digits. */
  retryOn: string[];
  /** Such as `0.5s`. Absent when the route's own timeout comes first. */
  perTryTimeout?: string;
  /** An attempt that times out goes on, and the next is sent beside it. */
  hedges?: true;
}

export type Protocol = "http" | "grpc";

export const NO_RETRIES: RetryPolicy = { retries: 0, retryOn: [] };

export const GRPC_CONDITIONS = [
  "cancelled",
  "deadline-exceeded",
  "internal",
  "resource-exhausted",
  "unavailable",
];

/** The protocols in which the policy retries an error that a callee sent, and so can multiply along a chain. */
export function multipliesOn({ retryOn }: RetryPolicy): Protocol[] {
  const http = retryOn.some((one) => /^(5xx|gateway-error|retriable-(4xx|headers)|[45]\d\d)$/.test(one));
  const grpc = retryOn.some((one) => GRPC_CONDITIONS.includes(one));
  return [...(http ? (["http"] as const) : []), ...(grpc ? (["grpc"] as const) : [])];
}

/** How often the policy retries a callee's error in this protocol, or where that is not known, in either. */
export function retriesOfErrors(policy: RetryPolicy, protocol: Protocol | undefined): number {
  return multipliesOn(policy).some((one) => one === (protocol ?? one)) ? policy.retries : 0;
}

/** Whether the policy retries an attempt that timed out. That multiplies along a chain when a service hangs. */
export function retriesTimeouts({ retryOn, perTryTimeout, hedges }: RetryPolicy): boolean {
  return (
    perTryTimeout !== undefined &&
    (hedges === true || retryOn.some((one) => ["5xx", "gateway-error", "reset"].includes(one)))
  );
}

export function canStorm(policy: RetryPolicy): boolean {
  return multipliesOn(policy).length > 0 || retriesTimeouts(policy);
}
