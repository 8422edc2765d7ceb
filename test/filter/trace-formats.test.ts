import { describe, expect, it } from "vitest";
import { EXHAUSTED, type Headers, Sidecar } from "./sidecar.ts";

const TRACE = "5759e988bd862e3fe1be46a994272793";
const OTHER_TRACE = "5759e988bd862e3fe1be46a994272794";

const low = (trace: string) => trace.slice(16);
const decimal = (hex: string) => BigInt(`0x${hex}`).toString();
const base64 = (text: string, encoding?: "hex") => Buffer.from(text, encoding).toString("base64");
const root = (trace: string) => `Root=1-${trace.slice(0, 8)}-${trace.slice(8)}`;
const sw8 = (trace: string, span: string) =>
  ["1", base64(trace), base64(span), "3", base64("shop"), base64("pod"), base64("/"), base64("cart:80")].join(
    "-",
  );

/** As tracers send them. */
const FORMATS: Record<string, (trace: string, span: string) => Headers> = {
  W3C: (trace, span) => ({ traceparent: `00-${trace}-${span}-01`, tracestate: "a=b" }),
  "W3C, unsampled and with spaces": (trace, span) => ({ traceparent: ` \t00-${trace}-${span}-00 ` }),
  "W3C, a later version": (trace, span) => ({ traceparent: `cc-${trace}-${span}-01-more` }),
  "B3 single": (trace, span) => ({ b3: `${trace}-${span}-1-${span}` }),
  "B3 single, 64 bits": (trace, span) => ({ b3: `${low(trace)}-${span}` }),
  "B3 multi": (trace, span) => ({ "x-b3-traceid": trace, "x-b3-spanid": span, "x-b3-sampled": "1" }),
  "B3 multi, 64 bits": (trace, span) => ({ "x-b3-traceid": low(trace), "x-b3-spanid": span }),
  Jaeger: (trace, span) => ({ "uber-trace-id": `${trace}:${span}:0:1` }),
  "Jaeger, short": (trace, span) => ({ "uber-trace-id": `${low(trace).replace(/^0+/, "")}:${span}:0:1` }),
  "Jaeger, URL-encoded": (trace, span) => ({ "uber-trace-id": `${trace}%3A${span}%3A0%3A1` }),
  "X-Ray": (trace, span) => ({ "x-amzn-trace-id": `${root(trace)};Parent=${span};Sampled=1` }),
  "X-Ray, the root alone": (trace) => ({ "x-amzn-trace-id": root(trace) }),
  "X-Ray, behind a load balancer": (trace, span) => ({
    "x-amzn-trace-id": `Self=1-67891234-12456789${span}; ${root(trace)};Lineage=a87bd80c:1`,
  }),
  Datadog: (trace, span) => ({
    "x-datadog-trace-id": decimal(low(trace)),
    "x-datadog-parent-id": decimal(span),
    "x-datadog-tags": `_dd.p.tid=${trace.slice(0, 16)}`,
  }),
  "Google Cloud": (trace, span) => ({ "x-cloud-trace-context": `${trace}/${decimal(span)};o=1` }),
  "Google Cloud, the trace alone": (trace) => ({ "x-cloud-trace-context": trace }),
  SkyWalking: (trace, span) => ({ sw8: sw8(trace, span) }),
  "grpc-trace-bin": (trace, span) => ({ "grpc-trace-bin": base64(`0000${trace}01${span}0201`, "hex") }),
  "grpc-trace-bin, reordered and unpadded": (trace, span) => ({
    "grpc-trace-bin": base64(`00020101${span}00${trace}`, "hex").replaceAll("=", ""),
  }),
};

const sidecar = new Sidecar({ linkByTime: false, absorb: "never" });

function links(received: Headers, sent: Headers): boolean {
  const request = sidecar.receive(received);
  sidecar.call("db", EXHAUSTED, sent);
  return request.respond(503).reason === "passed";
}

describe("a trace id", () => {
  it.each(Object.entries(FORMATS))(
    "received as %s links a call in any format, and no other trace",
    (_, format) => {
      const linked = (received: string, sent: string) =>
        Object.keys(FORMATS).filter((name) =>
          links(format(received, "00f067aa0ba902b7"), FORMATS[name]!(sent, "b7ad6b7169203331")),
        );
      const leadingZeros = "0".repeat(19) + TRACE.slice(19);
      expect(linked(TRACE, TRACE)).toEqual(Object.keys(FORMATS));
      expect(linked(leadingZeros, leadingZeros)).toEqual(Object.keys(FORMATS));
      expect(linked(TRACE, OTHER_TRACE)).toEqual([]);
    },
  );

  it("may be any text for SkyWalking", () => {
    const id = "a4ec6fc8ccab4bb4b682064698cc97e6.74.16218381104550009";
    expect(links({ sw8: sw8(id, "one") }, { sw8: sw8(id, "two") })).toBe(true);
    expect(links({ sw8: sw8(id, "one") }, { sw8: sw8(`${id}1`, "one") })).toBe(false);
  });

  it("links by whichever of several traces the app goes on with", () => {
    const [ours, balancers] = [{ b3: `${TRACE}-${low(TRACE)}` }, { "x-amzn-trace-id": root(OTHER_TRACE) }];
    expect(links({ ...ours, ...balancers }, ours)).toBe(true);
    expect(links({ ...ours, ...balancers }, balancers)).toBe(true);
  });

  // Many unrelated requests may carry the same such header.
  it.each<Headers>([
    ...Object.values(FORMATS).map((format) => format("0".repeat(32), "00f067aa0ba902b7")),
    { traceparent: `ff-${TRACE}-00f067aa0ba902b7-01` },
    { traceparent: `00-${TRACE.slice(1)}-00f067aa0ba902b7-01` },
    { traceparent: `00-${TRACE.slice(1)}g-00f067aa0ba902b7-01` },
    { b3: "0" },
    { b3: "1" },
    { b3: "d" },
    { "x-amzn-trace-id": "Sampled=1" },
    { "x-datadog-trace-id": "18446744073709551617" },
    { "x-datadog-trace-id": "-1" },
    { "grpc-trace-bin": base64(`0000${TRACE.slice(2)}`, "hex") },
    { sw8: "1--" },
    { "x-request-id": "" },
  ])("is not read from %j", (headers) => expect(links(headers, headers)).toBe(false));
});

describe("x-request-id", () => {
  const id = (mark: string, end = "a") => ({
    "x-request-id": `7f3c1d52-9b0e-${mark}c11-8a44-5d2f6e7b901${end}`,
  });

  it("links a call, also once Envoy has marked it as traced", () => {
    expect([links(id("4"), id("4")), links(id("4"), id("9")), links(id("4"), id("4", "b"))]).toEqual([
      true,
      true,
      false,
    ]);
  });

  it("links a call of an app that starts a trace of its own", () => {
    expect(links(id("4"), { ...id("4"), ...FORMATS.W3C!(TRACE, low(TRACE)) })).toBe(true);
  });

  it("gives way to the trace id", () => {
    const trace = FORMATS.W3C!(TRACE, low(TRACE));
    const [byRequestId, byTrace] = [sidecar.receive(id("4")), sidecar.receive(trace)];
    sidecar.call("db", EXHAUSTED, { ...id("4"), ...trace });
    expect([byRequestId.respond(503).reason, byTrace.respond(503).reason]).toEqual(["own", "passed"]);
  });
});
