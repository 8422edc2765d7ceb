import fc from "fast-check";
import { describe, expect } from "vitest";
import { EXHAUSTED, type Headers, Sidecar } from "../sidecar.ts";
import { damaged, headerValue } from "./inputs.ts";
import { property } from "./property.ts";

const base64 = (text: string, encoding?: "hex") => Buffer.from(text, encoding).toString("base64");
const decimal = (hex: string) => String(BigInt(`0x${hex}`));

/** Each header's value, from a trace id of 32 hex digits and a span id of 16. */
const FORMATS: Record<string, (trace: string, span: string) => string> = {
  traceparent: (trace, span) => `00-${trace}-${span}-01`,
  b3: (trace, span) => `${trace}-${span}-1`,
  "x-b3-traceid": (trace) => trace.slice(16),
  "uber-trace-id": (trace, span) => `${trace.replace(/^0+/, "")}:${span}:0:1`,
  "x-amzn-trace-id": (trace, span) =>
    `Parent=${span};Root=1-${trace.slice(0, 8)}-${trace.slice(8)};Sampled=1`,
  "x-datadog-trace-id": (trace) => decimal(trace.slice(16)),
  "x-cloud-trace-context": (trace, span) => `${trace}/${decimal(span)};o=1`,
  sw8: (trace, span) => `1-${base64(trace)}-${base64(span)}-0-YQ==-YQ==-YQ==-YQ==`,
  "grpc-trace-bin": (trace, span) => base64(`0000${trace}01${span}0201`, "hex"),
};

const half = fc.bigInt(1n, 2n ** 64n - 1n).map((id) => id.toString(16).padStart(16, "0"));
const format = fc.constantFrom(...Object.keys(FORMATS));

/** Whether a call with these headers counts against a request with those. */
function isLinked(sidecar: Sidecar, ofRequest: Headers, ofCall: Headers) {
  const request = sidecar.receive(ofRequest);
  const call = sidecar.call("db", EXHAUSTED, ofCall);
  expect(request.forwarded).toMatchObject(ofRequest);
  expect(call.forwarded).toMatchObject(ofCall);
  return request.respond(503).reason === "passed";
}

describe.each(Object.entries(FORMATS))("%s", (name, write) => {
  const ids = fc.record({ high: half, low: half, span: half, bit: fc.nat(63), other: format });
  property("links to the same trace in any format, and to no other trace", 15, ids, (given) => {
    const { high, low, span, bit, other } = given;
    const sidecar = new Sidecar({ linkByTime: false, absorb: "never" }, { workers: 1 });
    const sent = (id: string) => ({ [other]: FORMATS[other]!(high + id, high) });
    const received = { [name]: write(high + low, span) };
    const neighbour = (BigInt(`0x${low}`) ^ (1n << BigInt(bit))).toString(16).padStart(16, "0");
    expect(isLinked(sidecar, received, sent(low))).toBe(true);
    expect(isLinked(sidecar, received, sent(neighbour))).toBe(false);
  });

  const whole = fc.tuple(half, half).map(([high, low]) => write(high + low, high));
  const values = fc.array(fc.oneof(damaged(whole), headerValue), { minLength: 5 });
  property("when damaged, passes unchanged and leaves the request id to link", 10, values, (texts) => {
    const sidecar = new Sidecar({ linkByTime: false, absorb: "never" }, { workers: 1 });
    for (const text of texts) {
      const id = { "x-request-id": "6f1c2a9e-41d7-4b58-9c03-d2e8f7a1b654" };
      expect(isLinked(sidecar, { [name]: text, ...id }, id)).toBe(true);
      expect(isLinked(sidecar, id, { [name]: text, ...id })).toBe(true);
      expect(isLinked(sidecar, id, { [name]: text })).toBe(false);
    }
  });
});
