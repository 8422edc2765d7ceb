/** Text as it may come off the wire. Each character stands for one byte. */
import fc from "fast-check";

const toText = (bytes: number[]) => String.fromCharCode(...bytes);

export function anyBytes(maxLength: number) {
  return fc.array(fc.nat(255), { maxLength, size: "max" }).map(toText);
}

/** Envoy refuses only these three bytes in a header's value. */
const asHeaderValue = (text: string) => text.replace(/[\0\r\n]/g, "\xff");

/** Fragments that mean something to one of the filter's parsers, or to what reads its output. */
const fragment = fc.constantFrom(
  ...',;=:-/?#%"\\{}*| \t.0\xff\xc3',
  ...["=.=", ";.;", "%3A", "buckstop", "buckstop=", "baggage", "true", "false", "-1", "2", "4294967296"],
  ...["Root=1-", "attempt=", 'owner="', "reason=passed", "hops=", "layers=", "AWS4-", "application/grpc"],
);

export const headerValue = fc.oneof(
  fc.array(fragment, { maxLength: 12 }).map((parts) => parts.join("")),
  anyBytes(60).map(asHeaderValue),
);

/** The text with a few bytes or fragments inserted, replaced or cut out. */
export function damaged(text: fc.Arbitrary<string>, insert: fc.Arbitrary<string> = headerValue) {
  const edit = fc.record({
    at: fc.nat(),
    cut: fc.oneof(fc.nat(2), fc.nat(100)),
    put: fc.oneof(
      fc.constant(""),
      insert.map((more) => more.slice(0, 1)),
      insert,
    ),
  });
  return fc.tuple(text, fc.array(edit, { minLength: 1, maxLength: 3 })).map(([whole, edits]) =>
    edits.reduce((result, { at, cut, put }) => {
      const index = at % (result.length + 1);
      return result.slice(0, index) + put + result.slice(index + cut);
    }, whole),
  );
}

/** A metric's whole name: labels with harmless values, then the name proper. */
export const SAFE_METRIC = /^buckstop\.(\w+=\.=[\w .:/{}*~@%-]{1,256};\.;)+\w+$/;
