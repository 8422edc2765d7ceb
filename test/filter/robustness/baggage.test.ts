import fc from "fast-check";
import { describe, expect, test } from "vitest";
import type { Header, HeaderList } from "../../../src/host/index.ts";
import { EXHAUSTED, OK, Sidecar, times } from "../sidecar.ts";
import { LEDGER_ONLY } from "./configs.ts";
import { headerValue } from "./inputs.ts";
import { property } from "./property.ts";

const MAX_MEMBERS = 64;
/** nginx's limit for one line, which is also the W3C's for all of them. */
const MAX_BYTES = 8192;

const isOurs = (member: string) => /^[ \t]*buckstop[ \t]*(=|$)/.test(member);
const valuesOf = (lines: HeaderList) =>
  lines.filter(([name]) => name === "baggage").map(([, value]) => value);
const longestOf = (lines: HeaderList) => Math.max(0, ...valuesOf(lines).map((value) => value.length));
const usersMembers = (lines: HeaderList) => membersOf(lines).filter((member) => !isOurs(member));

function membersOf(lines: HeaderList) {
  return valuesOf(lines)
    .flatMap((value) => value.split(","))
    .filter((member) => !/^[ \t]*$/.test(member));
}

const member = fc.oneof(
  fc.constantFrom("user=ann", " tier = gold ;ttl=9", "a=%2C", "xbuckstop=1", "buckstop2=1", "k=buckstop=1"),
  fc.constantFrom("buckstop=0123456789abcdef0123456789ab", " buckstop = x;y", ""),
  headerValue,
);
const line = fc.oneof(
  { weight: 4, arbitrary: fc.array(member, { maxLength: 5 }).map((members) => members.join(",")) },
  fc.integer({ min: 55, max: 70 }).map((count) => times(count, (index) => `k${index}=v`).join(",")),
  fc.integer({ min: 3900, max: 8180 }).map((length) => `big=${"x".repeat(length)}`),
);
const baggage = fc.array(line, { maxLength: 4 }).map((all) => all.map((value): Header => ["baggage", value]));

describe("the user's baggage", () => {
  const sidecar = new Sidecar(LEDGER_ONLY);
  const gateway = new Sidecar(LEDGER_ONLY, { gateway: true });

  property("passes the inbound role byte for byte, in order and within its limits", 300, baggage, (given) => {
    const { lines } = sidecar.receive(given).respond(OK);
    expect(usersMembers(lines)).toEqual(usersMembers(given));
    expect(membersOf(lines).length).toBeLessThanOrEqual(Math.max(MAX_MEMBERS, membersOf(given).length));
    expect(longestOf(lines)).toBeLessThanOrEqual(Math.max(MAX_BYTES, longestOf(given)));
  });

  property("gains one token, in front, that links a call, if it is small", 200, baggage, (given) => {
    const text = valuesOf(given).join();
    fc.pre(text.split(",").length < MAX_MEMBERS && text.length < 3000 && valuesOf(given)[0] !== "");
    const request = sidecar.receive(given);
    request.call("db", EXHAUSTED);
    expect(request.respond(503).reason).toBe("passed");
    expect(valuesOf(request.lines)).toEqual([expect.stringMatching(/^buckstop=[a-z0-9]+(,|$)/i)]);
    expect(membersOf(request.lines).filter(isOurs)).toHaveLength(1);
  });

  property("reaches the callee as the app's caller sent it", 200, baggage, (given) => {
    fc.pre(!membersOf(given).some(isOurs));
    const request = sidecar.receive(given);
    const { lines } = request.call("db", OK, { baggage: valuesOf(request.lines) });
    request.respond(OK);
    expect([valuesOf(lines).length > 0, valuesOf(lines).join()]).toEqual([
      given.length > 0,
      valuesOf(given).join(),
    ]);
  });

  property("is not edited when it is signed", 100, baggage, (given) => {
    fc.pre(given.length > 0);
    const signed: HeaderList = [...given, ["signature-input", 'sig=("@path" "baggage")']];
    expect(valuesOf(sidecar.receive(signed).respond(OK).lines)).toEqual(valuesOf(given));
    if (!membersOf(given).some(isOurs))
      expect(valuesOf(gateway.call("db", OK, signed).lines)).toEqual(valuesOf(given));
  });

  property("passes a gateway whole, within its limits and without a token", 200, baggage, (given) => {
    const { lines } = gateway.call("db", OK, given);
    expect(usersMembers(lines)).toEqual(usersMembers(given));
    expect(longestOf(lines)).toBeLessThanOrEqual(Math.max(MAX_BYTES, longestOf(given)));
    if (valuesOf(given).join().length < 7000) {
      expect(membersOf(lines).filter((text) => isOurs(text) && /=[ \t]*[^ \t]/.test(text))).toEqual([]);
    }
  });

  test.each([{}, { signature: "baggage" }])(
    "loses at a gateway a token behind an empty one, also with %j",
    (more) => {
      const baggage = `buckstop=,user=ann,buckstop=${"a".repeat(28)}`;
      expect(gateway.call("db", OK, { baggage, ...more }).forwarded.baggage).toBe("user=ann");
    },
  );
});
