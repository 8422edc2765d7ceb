// The formats that wrap the trace id in base64.

import { Builder, Bytes } from "../../bytes/bytes";
import { Char, isDigit, isHex, isLetter, isUpperCase } from "../../bytes/text";
import { hexTraceId, TraceId } from "./id";

const MAX_ENCODED_LENGTH = 512;

/** sw8: 1-TRACE-SEGMENT-... The id is any text. Bridges from other tracers put their 32 digits there. */
export function readSkyWalking(value: Bytes): TraceId {
  const id = decodeBase64(value.after(Char.Dash).before(Char.Dash));
  if (id.isEmpty) return 0;
  return id.length == 32 && isHex(id) ? hexTraceId(id) : id.hash();
}

const TRACE_FIELD = 0;
const SPAN_FIELD = 1;
const OPTIONS_FIELD = 2;

/** grpc-trace-bin: a version, then numbered fields in any order. */
export function readGrpcTraceBin(value: Bytes): TraceId {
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
    const digit = base64Digit(text.at(i));
    if (digit < 0) return Bytes.empty();
    bits = (bits << 6) | digit;
    bitCount += 6;
    if (bitCount < 8) continue;
    bitCount -= 8;
    decoded.byte(bits >> bitCount);
  }
  return decoded.finish();
}

function base64Digit(byte: i32): i32 {
  if (isLetter(byte)) return isUpperCase(byte) ? byte - 0x41 : byte - 0x61 + 26;
  if (isDigit(byte)) return byte - Char.Zero + 52;
  if (byte == Char.Plus) return 62;
  return byte == Char.Slash ? 63 : -1;
}
