// A message that fits a limit without the filter must fit it with the filter. The next reader's limit is
// unknown, so the filter adds nothing to a message that is just under any of the usual ones.

import { Headers } from "../host/headers";

const KIB = 1024;
/** Envoy refuses 60 KiB or 100 lines by default, and adds lines of its own after the filter. */
const MAX_BYTES = 56 * KIB;
const MAX_LINES = 90;
/** Covers those lines, and the difference between our count of bytes and a server's. */
const MARGIN = 512;

export function hasRoom(headers: Headers, addedBytes: i32): bool {
  const size = headers.size;
  if (headers.count > MAX_LINES || size + addedBytes > MAX_BYTES) return false;
  // Our count includes ten bytes for each line. Readers count from none to the 32 of HTTP/2.
  const least = size - 10 * headers.count;
  const most = size + 22 * headers.count;
  // Tomcat, Jetty and gRPC stop at 8 KiB, Node at 16, nginx and Kestrel at 32.
  for (let limit = 8 * KIB; limit <= 32 * KIB; limit *= 2) {
    if (least <= limit + MARGIN && most + addedBytes + MARGIN > limit) return false;
  }
  return true;
}
