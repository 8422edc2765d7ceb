// Absorbing: when an app repeats a call whose error the callee has just unclaimed, the sidecar gives the same
// answer at once. Every condition here is there so that a call that is no retry always gets through.

import { Absorb } from "../config/config";
import { Headers } from "../host/headers";
import { isWithin, SECOND, Time } from "../policy/time";
import { Header } from "../http/names";
import { isCountedRetry } from "../http/retries";
import { isGrpc } from "../http/grpc";
import { FailedCall } from "../link/failed-call";
import { Link } from "../link/link";
import { LinkKind } from "../policy/link-kind";

const LONGEST_PAUSE: Time = SECOND;

/** Only a token tells two users with one trace id apart. */
export function canAbsorb(absorb: Absorb, link: Link): bool {
  return absorb != Absorb.Never && link.kind == LinkKind.Token;
}

export function looksLikeRetry(absorb: Absorb, request: Headers): bool {
  if (request.has(Header.Upgrade)) return false;
  const method = request.get(Header.Method);
  return isCountedRetry(request) || (absorb == Absorb.Repeats && (method.is("GET") || method.is("HEAD")));
}

export function isAbsorbable(previous: FailedCall, request: Headers, fingerprint: u64, began: Time): bool {
  return (
    previous.wasUnclaimed &&
    wouldReadAsFailure(previous, request) &&
    previous.fingerprint == fingerprint &&
    isWithin(LONGEST_PAUSE, previous.ended, began)
  );
}

/** Envoy gives a gRPC request the gRPC status alone, and any other, gRPC-Web included, the HTTP status alone. */
function wouldReadAsFailure(previous: FailedCall, request: Headers): bool {
  return isGrpc(request) ? previous.grpcStatus != 0 : previous.status >= 400;
}
