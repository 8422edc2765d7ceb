// What one sidecar tells the next on a request.

import { Bytes } from "../bytes/bytes";
import { Headers } from "../host/headers";
import { Header } from "./names";
import { hasRoom } from "./room";

const YES = Bytes.constant("1");
const NO = Bytes.constant("0");
/** The longest of them, with its name. */
const MARK_BYTES = 21;

/** False if the request has no room for it. */
export function setRequestMark(request: Headers, mark: Header, value: bool): bool {
  if (!hasRoom(request, MARK_BYTES)) return false;
  request.set(mark, value ? YES : NO);
  return true;
}

export function saysYes(request: Headers, mark: Header): bool {
  return request.get(mark).equals(YES);
}

export function hasRequestMarks(request: Headers): bool {
  return request.has(Header.Retried) || request.has(Header.Lift) || request.has(Header.Enforce);
}
