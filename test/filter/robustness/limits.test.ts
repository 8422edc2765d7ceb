import fc from "fast-check";
import { describe, expect } from "vitest";
import { Flag, type Header, type HeaderList } from "../../../src/host/index.ts";
import { EXHAUSTED, RETRIED, Sidecar, times } from "../sidecar.ts";
import { LEDGER_ONLY } from "./configs.ts";
import { property } from "./property.ts";

const KIB = 1024;

/** The usual limits on a message's headers, and what each reader counts for a line beside its name and value. */
const READERS = [
  { reader: "Tomcat", limit: 8 * KIB, perLine: 4 },
  { reader: "gRPC", limit: 8 * KIB, perLine: 32 },
  { reader: "Node", limit: 16 * KIB, perLine: 0 },
  { reader: "Kestrel", limit: 32 * KIB, perLine: 4 },
  { reader: "Envoy", limit: 60 * KIB, perLine: 0 },
];
const ENVOY_MAX_LINES = 100;

const REQUEST: Header[] = [
  [":method", "GET"],
  [":path", "/"],
  [":authority", "db"],
];
const FAILURE: Header[] = [[":status", "503"]];

const sidecar = new Sidecar({ ...LEDGER_ONLY, timeoutGuard: true, service: "s".repeat(100) });
const { inbound, outbound } = sidecar.workers[0]!;

/** Each place where the filter adds to a message. `pad` brings the message to the size under test. */
const ADDITIONS: Record<string, (pad: (start: Header[]) => HeaderList) => [HeaderList, HeaderList]> = {
  "the token"(pad) {
    const [stream, given] = [inbound.createStream(), pad(REQUEST)];
    const { headers } = stream.requestHeaders(given);
    stream.close();
    return [given, headers];
  },
  "the mark of a retry"(pad) {
    const request = sidecar.receive({ [RETRIED]: "1" });
    const [stream, given] = [
      outbound.createStream(),
      pad([...REQUEST, ["baggage", request.forwarded.baggage!]]),
    ];
    const { headers } = stream.requestHeaders(given);
    stream.close();
    request.respond(200);
    return [given.filter(([name]) => name !== "baggage"), headers];
  },
  "the mark of a caller"(pad) {
    const [stream, given] = [outbound.createStream(), pad([...REQUEST, ["x-forwarded-for", "192.0.2.7"]])];
    const { headers } = stream.requestHeaders(given);
    stream.close();
    return [given, headers];
  },
  "the verdict"(pad) {
    const [request, given] = [sidecar.receive(), pad(FAILURE)];
    request.call("d".repeat(100), EXHAUSTED);
    const headers = request.stream.responseHeaders(given);
    request.stream.close();
    return [given, headers];
  },
  "the stop signal"(pad) {
    const [{ stream }, given] = [sidecar.begin("db"), pad(FAILURE)];
    const headers = stream.responseHeaders(given, { attempts: 2, flags: Flag.URX });
    stream.close();
    return [given, headers];
  },
};

const sizeOf = (lines: HeaderList, perLine: number) =>
  lines.reduce((sum, [name, value]) => sum + name.length + value.length + perLine, 0);

const filledTo = (count: number, start: Header[]) => [
  ...start,
  ...times(count - start.length, (index): Header => [`x-${index}`, "v"]),
];

describe.each(Object.entries(ADDITIONS))("%s", (_, add) => {
  const nearLimit = fc.record({
    reader: fc.constantFrom(...READERS),
    spare: fc.oneof(fc.nat(40), fc.nat(400)),
    lines: fc.integer({ min: 5, max: 99 }),
  });
  property("pushes no message past a reader's limit in bytes", 100, nearLimit, ({ reader, spare, lines }) => {
    const { limit, perLine } = reader;
    const [, sent] = add((start) => {
      const rest = filledTo(lines, start);
      return [...rest, ["pad", "x".repeat(limit - spare - sizeOf([...rest, ["pad", ""]], perLine))]];
    });
    expect(sizeOf(sent, perLine)).toBeLessThanOrEqual(limit);
  });

  property(
    "is added to a small message, but never past 100 lines",
    60,
    fc.integer({ min: 5, max: 100 }),
    (n) => {
      const [given, sent] = add((start) => filledTo(n, start));
      expect(sent.length).toBeLessThanOrEqual(ENVOY_MAX_LINES);
      if (n <= 80) expect(sent.length).toBeGreaterThan(given.length);
    },
  );
});
