// The formats that write the trace id out in digits.

import { Bytes } from "../../bytes/bytes";
import { Char, isDigit, valueInList } from "../../bytes/text";
import { hexTraceId, TraceId } from "./id";

/** traceparent: 00-TRACE-PARENT-01 */
export function readW3c(value: Bytes): TraceId {
  const isWellFormed = value.length >= 55 && value.at(2) == Char.Dash && value.at(35) == Char.Dash;
  return isWellFormed && !value.startsWith("ff") ? hexTraceId(value.slice(3, 35)) : 0;
}

/** b3: TRACE-SPAN-1, or a sampling decision alone. x-b3-traceid: TRACE */
export function readB3(value: Bytes): TraceId {
  const digits = value.before(Char.Comma).before(Char.Dash);
  return digits.length == 16 || digits.length == 32 ? hexTraceId(digits) : 0;
}

/** uber-trace-id: TRACE:SPAN:PARENT:FLAGS. Some clients send %3A for each colon. */
export function readJaeger(value: Bytes): TraceId {
  const digits = value.before(Char.Colon).before(Char.Percent);
  return digits.length < value.length ? hexTraceId(digits) : 0;
}

/** x-amzn-trace-id: Root=1-TIME-RANDOM;Parent=SPAN;Sampled=1, in any order. */
export function readXRay(value: Bytes): TraceId {
  const root = valueInList(value, Char.Semicolon, "Root");
  return root.length == 35 && root.at(10) == Char.Dash ? hexTraceId(root.slice(11)) : 0;
}

/** x-cloud-trace-context: TRACE/SPAN;o=1 */
export function readGoogleCloud(value: Bytes): TraceId {
  const digits = value.before(Char.Slash).before(Char.Semicolon);
  return digits.length == 32 ? hexTraceId(digits) : 0;
}

/** x-datadog-trace-id: the low 64 bits, in decimal. */
export function readDatadog(value: Bytes): TraceId {
  const digits = value.before(Char.Comma);
  let id: u64 = 0;
  for (let i = 0; i < digits.length; i++) {
    const digit = <u64>(digits.at(i) - Char.Zero);
    if (!isDigit(digits.at(i)) || id > (u64.MAX_VALUE - digit) / 10) return 0;
    id = id * 10 + digit;
  }
  return id;
}
