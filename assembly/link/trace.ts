// The trace id in each format that tracers write.

import { Builder, Bytes, Char, isDigit, isHex, parseHex, valueInList } from "../bytes";
import { Header } from "../http/names";

/**
 * The low 64 bits of a trace id, or 0 for none. Some formats carry no more, and an app may receive one format
 * and send another. Readers check only the id: the rest of a header has no bearing on a link.
 */
type TraceId = u64;

export function readTraceId(header: Header, value: Bytes): TraceId {
  if (header == Header.Traceparent) return readW3c(value);
  if (header == Header.B3 || header == Header.B3TraceId) return readB3(value);
  if (header == Header.Jaeger) return readJaeger(value);
  if (header == Header.XRay) return readXRay(value);
  if (header == Header.Datadog) return readDatadog(value);
  if (header == Header.GoogleCloud) return readGoogleCloud(value);
  return header == Header.SkyWalking ? readSkyWalking(value) : readGrpcTraceBin(value);
}

/** From up to 32 digits. Short ids are the same as ids padded on the left. */
function hexTraceId(digits: Bytes): TraceId {
  if (digits.length > 32) return 0;
  const low = parseHex(digits);
  return low == 0 && isHex(digits) ? parseHex(digits.slice(0, digits.length - 16)) : low;
}

/** traceparent: 00-TRACE-PARENT-01 */
function readW3c(value: Bytes): TraceId {
  const isWellFormed = value.length >= 55 && value.at(2) == Char.Dash && value.at(35) == Char.Dash;
  return isWellFormed && !value.startsWith("ff") ? hexTraceId(value.slice(3, 35)) : 0;
}

/** b3: TRACE-SPAN-1, or a sampling decision alone. x-b3-traceid: TRACE */
function readB3(value: Bytes): TraceId {
  const digits = value.before(Char.Comma).before(Char.Dash);
  return digits.length == 16 || digits.length == 32 ? hexTraceId(digits) : 0;
}

/** uber-trace-id: TRACE:SPAN:PARENT:FLAGS. Some clients send %3A for each colon. */
function readJaeger(value: Bytes): TraceId {
  const digits = value.before(Char.Colon).before(Char.Percent);
  return digits.length < value.length ? hexTraceId(digits) : 0;
}

/** x-amzn-trace-id: Root=1-TIME-RANDOM;Parent=SPAN;Sampled=1, in any order. */
function readXRay(value: Bytes): TraceId {
  const root = valueInList(value, Char.Semicolon, "Root");
  return root.length == 35 && root.at(10) == Char.Dash ? hexTraceId(root.slice(11)) : 0;
}

/** x-cloud-trace-context: TRACE/SPAN;o=1 */
function readGoogleCloud(value: Bytes): TraceId {
  const digits = value.before(Char.Slash).before(Char.Semicolon);
  return digits.length == 32 ? hexTraceId(digits) : 0;
}

/** x-datadog-trace-id: the low 64 bits, in decimal. */
function readDatadog(value: Bytes): TraceId {
  const digits = value.before(Char.Comma);
  let id: u64 = 0;
  for (let i = 0; i < digits.length; i++) {
    const digit = <u64>(digits.at(i) - Char.Zero);
    if (!isDigit(digits.at(i)) || id > (u64.MAX_VALUE - digit) / 10) return 0;
    id = id * 10 + digit;
  }
  return id;
}

const MAX_ENCODED_LENGTH = 512;
const BASE64 = Bytes.constant("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/");

/** sw8: 1-TRACE-SEGMENT-... The id is any text. Bridges from other tracers put their 32 digits there. */
function readSkyWalking(value: Bytes): TraceId {
  const id = decodeBase64(value.after(Char.Dash).before(Char.Dash));
  if (id.isEmpty) return 0;
  return id.length == 32 && isHex(id) ? hexTraceId(id) : id.hash();
}

const TRACE_FIELD = 0;
const SPAN_FIELD = 1;
const OPTIONS_FIELD = 2;

/** grpc-trace-bin: a version, then numbered fields in any order. */
function readGrpcTraceBin(value: Bytes): TraceId {
  const context = decodeBase64(value.before(Char.Comma));
  if (context.at(0) != 0) return 0;
  let index = 1;
  while (context.at(index) == SPAN_FIELD || context.at(index) == OPTIONS_FIELD) {
    index += context.at(index) == SPAN_FIELD ? 9 : 2;
  }
  if (context.at(index) != TRACE_FIELD || index + 17 > context.length) return 0;
  const low = bswap(context.slice(index + 9).toU64());
  return low != 0 ? low : bswap(context.slice(index + 1).toU64());
}

/** Padded or not. Nothing if it is not base64. */
function decodeBase64(text: Bytes): Bytes {
  if (text.length > MAX_ENCODED_LENGTH) return Bytes.empty();
  const decoded = Builder.create();
  let bits = 0;
  let bitCount = 0;
  for (let i = 0; i < text.length && text.at(i) != Char.Equals; i++) {
    const digit = BASE64.find(text.at(i));
    if (digit == BASE64.length) return Bytes.empty();
    bits = (bits << 6) | digit;
    bitCount += 6;
    if (bitCount < 8) continue;
    bitCount -= 8;
    decoded.byte(bits >> bitCount);
  }
  return decoded.finish();
}
