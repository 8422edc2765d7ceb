import { getHeader, type HeaderList } from "../../host/index.ts";
import type { RetryCondition, RoutePolicy } from "../scenario/types.ts";
import { type Reset, statusOf } from "./exchange.ts";

const GRPC_CONDITIONS: Readonly<Record<string, RetryCondition>> = {
  1: "cancelled",
  4: "deadline-exceeded",
  8: "resource-exhausted",
  13: "internal",
  14: "unavailable",
};

/** Whether Envoy's `retry_on` asks for a retry after this result. */
export function isRetriable(result: HeaderList | Reset, { retryOn, statusCodes }: RoutePolicy): boolean {
  const asksFor = (condition: RetryCondition): boolean => retryOn.includes(condition);
  if (typeof result === "string") return conditionsOfReset(result).some(asksFor);
  // This header overrules everything else, which is what makes it a veto.
  if (getHeader(result, "x-envoy-ratelimited") !== undefined) return asksFor("envoy-ratelimited");
  return statusCodes.includes(statusOf(result)) || conditionsOfResponse(result).some(asksFor);
}

function conditionsOfReset(reset: Reset): RetryCondition[] {
  if (reset === "overflow") return [];
  const anyReset: RetryCondition[] = ["5xx", "gateway-error", "reset"];
  return reset === "connect-failure" ? [...anyReset, reset, "reset-before-request"] : anyReset;
}

function conditionsOfResponse(response: HeaderList): RetryCondition[] {
  const status = statusOf(response);
  if (status >= 502 && status <= 504) return ["5xx", "gateway-error"];
  if (status >= 500) return ["5xx"];
  if (status === 409) return ["retriable-4xx"];
  const condition = GRPC_CONDITIONS[getHeader(response, "grpc-status") ?? ""];
  return condition ? [condition] : [];
}
