// Our member of the W3C `baggage` header: the one place for a value of our own that tracing libraries carry
// through an app, and that Envoy's tracers leave alone.

import { Builder, Bytes, Char, hasKey, memberOfList } from "../bytes";
import { Headers } from "../host/headers";
import { clusterName, routeName, virtualHostName } from "../host/properties";
import { Header } from "../http/names";
import { hasRoom } from "../http/room";

const KEY = "buckstop";
const MEMBER_START = Bytes.constant("buckstop=");
/** Libraries drop members past these. The limit of 8,192 bytes is lowered to fit nginx's limit for a line. */
const MAX_MEMBERS = 64;
const MAX_BYTES = 8000;

/** Its value, without any properties. */
export function readOurMember(request: Headers): Bytes {
  return findOurMember(request).after(Char.Equals).before(Char.Semicolon).trim();
}

export function hasOurMember(request: Headers): bool {
  return !findOurMember(request).isEmpty;
}

/**
 * Envoy matches the route again after any edit, so our member could take a request off a route that it matched by
 * its baggage. `default` is the name of Istio's one inbound route, which takes everything.
 */
function mayRouteByBaggage(request: Headers): bool {
  if (appendOtherMembers(request, Builder.create(), 0) == 0 || routeName().is("default")) return false;
  return !clusterName().isEmpty || !virtualHostName().isEmpty;
}

function findOurMember(request: Headers): Bytes {
  if (!request.has(Header.Baggage)) return Bytes.empty();
  for (let i = 0; i < request.count; i++) {
    const line = request.line(i);
    if (line.id != Header.Baggage) continue;
    const member = memberOfList(line.value, Char.Comma, KEY);
    if (!member.isEmpty) return member;
  }
  return Bytes.empty();
}

/**
 * Puts our member first, on a single line, in place of any older one: libraries keep the last of two, drop
 * from the end, and some read one line only. Leaves it out where it could do harm.
 */
export function writeOurMember(request: Headers, value: Bytes): void {
  if (mayRouteByBaggage(request)) return removeOurMember(request);
  // A comma with nothing behind it would spoil the header for strict readers.
  if (isSigned(request) || (request.has(Header.Baggage) && request.get(Header.Baggage).isEmpty)) return;
  const baggage = Builder.create().bytes(MEMBER_START).bytes(value);
  const added = baggage.length + "baggage: \r\n".length;
  const others = appendOtherMembers(request, baggage, 1);
  if (others < MAX_MEMBERS && baggage.length <= MAX_BYTES && hasRoom(request, added)) {
    request.set(Header.Baggage, baggage.finish());
  } else {
    removeOurMember(request);
  }
}

export function removeOurMember(request: Headers, evenIfSigned: bool = false): void {
  if (!hasOurMember(request) || (!evenIfSigned && isSigned(request))) return;
  const baggage = Builder.create();
  if (appendOtherMembers(request, baggage, 0) == 0) {
    request.remove(Header.Baggage);
    return;
  }
  // An edit joins all lines into one, which must not be longer than a reader allows.
  const fits = baggage.length <= max(MAX_BYTES, request.get(Header.Baggage).length);
  if (fits) request.set(Header.Baggage, baggage.finish());
}

/** Byte for byte and in order, blank ones too, behind the members that are there. Returns how many it added. */
function appendOtherMembers(request: Headers, baggage: Builder, there: i32): i32 {
  if (!request.has(Header.Baggage)) return 0;
  let members = 0;
  for (let i = 0; i < request.count; i++) {
    const line = request.line(i);
    if (line.id != Header.Baggage) continue;
    const list = line.value;
    for (let start = 0, end = 0; start <= list.length; start = end + 1) {
      end = list.find(Char.Comma, start);
      if (hasKey(list, start, end, KEY)) continue;
      if (there + members > 0) baggage.byte(Char.Comma);
      baggage.bytes(list.slice(start, end));
      members++;
    }
  }
  return members;
}

/** AWS SigV4, in a header or in the query, and HTTP message signatures all list what they cover by name. */
function isSigned(request: Headers): bool {
  if (!request.has(Header.Baggage)) return false;
  for (let i = 0; i < request.count; i++) {
    const line = request.line(i);
    const id = line.id;
    if (id == Header.Authorization || id == Header.Signature || id == Header.SignatureInput) {
      if (line.value.toLowerCase().contains("baggage")) return true;
    }
  }
  const query = request.get(Header.Path).after(Char.Question);
  return query.contains("SignedHeaders=") && query.contains("baggage");
}
