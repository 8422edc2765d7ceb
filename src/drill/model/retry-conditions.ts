import { getHeader, type HeaderList } from "../../host/index.ts";
import type { RetryCondition } from "../scenario/types.ts";
import { type Reset, statusOf } from "./exchange.ts";

const GRPC_CONDITIONS: Readonly<Record<string, RetryCondition>> = {
  1: "cancelled",
  4: "deadline-exceeded",
  8: "resource-exhausted",
  13: "internal",
  14: "unavailable",
};

/** Whether Envoy's `retry_on` asks for a retry after this result. */
export function isRetriable(result: HeaderList | Reset, retryOn: readonly RetryCondition[]): boolean {
  const met = typeof result === "string" ? conditionsOfReset(result) : conditionsOfResponse(result);
  return met.some((condition) => retryOn.includes(condition));
}

function conditionsOfReset(reset: Reset): RetryCondition[] {
  if (reset === "overflow") return [];
  const anyReset: RetryCondition[] = ["5xx", "gateway-error", "reset"];
  return reset === "connect-failure" ? [...anyReset, reset] : anyReset;
}

function conditionsOfResponse(response: HeaderList): RetryCondition[] {
  // This header overrules everything else, which is what makes it a veto.
  if (getHeader(response, "x-envoy-ratelimited") !== undefined) return ["envoy-ratelimited"];
  const status = statusOf(response);
  if (status >= 502 && status <= 504) return ["5xx", "gateway-error"];
  if (status >= 500) return ["5xx"];
  if (status === 409) return ["retriable-4xx"];
  const condition = GRPC_CONDITIONS[getHeader(response, "grpc-status") ?? ""];
  return condition ? [condition] : [];
}
