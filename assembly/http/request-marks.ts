// What one sidecar tells the next on a request.

import { Builder, Bytes, Char, parseCount, parseHex } from "../bytes";
import { Headers } from "../host/headers";
import { Header, REQUEST_MARKS, SIGNS_OF_OUTSIDER } from "./names";

export const YES = Bytes.constant("1");
export const NO = Bytes.constant("0");
/** All four, with their names. */
export const MARKS_BYTES = 96;

/** Sets a mark, or takes out one that the app or an outsider has sent. */
export function put(request: Headers, mark: Header, value: Bytes | null): void {
  if (value != null) request.set(mark, value);
  else request.remove(mark);
}

export function removeRequestMarks(request: Headers): void {
  for (let i = 0; i < REQUEST_MARKS.length; i++) request.remove(REQUEST_MARKS[i]);
}

export function saysYes(request: Headers, mark: Header): bool {
  return request.get(mark).equals(YES);
}

/** Whether it has come through a gateway or a load balancer, or from an app that copies such headers. */
export function mayBeFromOutsider(request: Headers): bool {
  for (let i = 0; i < SIGNS_OF_OUTSIDER.length; i++) if (request.has(SIGNS_OF_OUTSIDER[i])) return true;
  return false;
}

/**
 * `buckstop-caller: 5d0c7a11 503 14` says that the caller runs the filter, and asks for the veto on up to two statuses.
 * It starts with a hash of `x-request-id`. A gateway replaces that id, so an outsider cannot forge the header.
 */
export function formatCaller(requestId: u64, codes: u32): Bytes {
  const text = Builder.create().hex(requestId, 8);
  for (; codes != 0; codes >>= 16) text.byte(Char.Space).decimal(codes & 0xffff);
  return text.finish();
}

export function isFromFilter(request: Headers, requestId: u64): bool {
  const proof = request.get(Header.Caller).before(Char.Space);
  return proof.length == 8 && <u32>parseHex(proof) == <u32>requestId;
}

/** 16 bits each. */
export function readVetoCodes(request: Headers): u32 {
  const codes = request.get(Header.Caller).after(Char.Space);
  const first = max(parseCount(codes.before(Char.Space)), 0) & 0xffff;
  return (max(parseCount(codes.after(Char.Space)), 0) << 16) | first;
}

export function includesCode(codes: u32, code: u32): bool {
  return code != 0 && ((codes & 0xffff) == code || codes >> 16 == code);
}
