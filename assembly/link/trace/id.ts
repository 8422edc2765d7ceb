import { Bytes } from "../../bytes/bytes";
import { isHex, parseHex } from "../../bytes/text";

/**
 * The low 64 bits of a trace id, or 0 for none. Some formats carry no more, and an app may receive one format
 * and send another. Readers check only the id: the rest of a header has no bearing on a link.
 */
export type TraceId = u64;

/** From up to 32 digits. Short ids are the same as ids padded on the left. */
export function hexTraceId(digits: Bytes): TraceId {
  if (digits.length > 32) return 0;
  const low = parseHex(digits);
  return low == 0 && isHex(digits) ? parseHex(digits.slice(0, digits.length - 16)) : low;
}
