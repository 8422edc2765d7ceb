// What a response says about retrying it: our marks, and other systems' stop signals.

import { Bytes, Char, parseCount } from "../bytes";
import { Headers } from "../host/headers";
import { Header } from "./names";

export const TRUE = Bytes.constant("true");
export const FALSE = Bytes.constant("false");
/** Any value vetoes a retry. This one tells our veto from a real rate limiter's. */
const OUR_VETO = Bytes.constant("buckstop");
/** Room for the claim and one more mark, with their names. */
export const CLAIM_AND_VETO_BYTES = 160;

function says(response: Headers, header: Header, value: string): bool {
  return response.has(header) && response.get(header).trim().toLowerCase().is(value);
}

export function isClaimed(response: Headers): bool {
  return says(response, Header.Claim, "true");
}

export function isUnclaimed(response: Headers): bool {
  return says(response, Header.Claim, "false");
}

export function hasOurVeto(response: Headers): bool {
  return response.get(Header.Veto).equals(OUR_VETO);
}

/** False if it has a real rate limiter's header, which already vetoes and must reach the caller as it is. */
export function addVeto(response: Headers): bool {
  if (!response.has(Header.Veto)) response.set(Header.Veto, OUR_VETO);
  return !response.has(Header.Veto) || hasOurVeto(response);
}

export function removeVeto(response: Headers): void {
  if (hasOurVeto(response)) response.remove(Header.Veto);
}

export function removeMarks(response: Headers): void {
  removeVeto(response);
  response.remove(Header.Claim);
  response.remove(Header.Origin);
  response.remove(Header.Absorbed);
}

function hasNegativePushback(response: Headers): bool {
  const pushback = response.get(Header.GrpcPushback).trim();
  return pushback.at(0) == Char.Dash && parseCount(pushback.slice(1)) > 0;
}

/** Whether some other system asks that this response not be retried. */
export function hasStopSignal(response: Headers): bool {
  return (
    hasNegativePushback(response) ||
    says(response, Header.ShouldRetry, "false") ||
    says(response, Header.QosRetryHint, "do-not-retry") ||
    (response.has(Header.FinagleNack) && !says(response, Header.FinagleNack, "false")) ||
    (response.has(Header.Veto) && !hasOurVeto(response))
  );
}

/** Never `Retry-After`: it turns retries on in some clients, and makes others sleep. */
export function stopSignalHeader(isGrpc: bool): Header {
  return isGrpc ? Header.GrpcPushback : Header.ShouldRetry;
}

export function stopSignalValue(isGrpc: bool): Bytes {
  return isGrpc ? Bytes.of("-1") : FALSE;
}

/** How many milliseconds the callee asks its caller to wait, at least 1; or 0 if it does not say. */
export function retryAfterMs(response: Headers): i32 {
  const header = response.has(Header.RetryAfterMs) ? Header.RetryAfterMs : Header.GrpcPushback;
  const milliseconds = parseCount(response.get(header).trim().before(Char.Dot));
  if (milliseconds >= 0) return max(milliseconds, 1);
  if (!response.has(Header.RetryAfter)) return 0;
  const seconds = parseCount(response.get(Header.RetryAfter).trim());
  // A date is at least the next second.
  return seconds < 0 ? 1000 : max(min(seconds, 86_400) * 1000, 1);
}

/** Whether the callee has given its own advice, which ours must not overrule. */
export function hasRetryAdvice(response: Headers): bool {
  return response.has(stopSignalHeader(response.has(Header.GrpcStatus))) || retryAfterMs(response) > 0;
}

export function addStopSignal(response: Headers): void {
  const isGrpc = response.has(Header.GrpcStatus);
  response.set(stopSignalHeader(isGrpc), stopSignalValue(isGrpc));
}

export function removeStopSignal(response: Headers): void {
  if (hasNegativePushback(response)) response.remove(Header.GrpcPushback);
  if (says(response, Header.ShouldRetry, "false")) response.remove(Header.ShouldRetry);
}
