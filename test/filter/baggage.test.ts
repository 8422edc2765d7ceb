import { describe, expect, it } from "vitest";
import { EXHAUSTED, type Headers, Sidecar, times, traceparent, withToken } from "./sidecar.ts";

const TOKEN = /buckstop=[A-Za-z0-9]{16,}/;
const members = (count: number) => times(count, (index) => `k${index}=v`).join(",");

/** The baggage lines that the app receives. */
function received(headers: Headers): string[] {
  const { lines } = withToken().receive(headers);
  return lines.filter(([name]) => name === "baggage").map(([, value]) => value.replace(TOKEN, "TOKEN"));
}

describe("the token in baggage", () => {
  it.each([
    ["alone", undefined, "TOKEN"],
    ["before blank members", "a=1,, ,", "TOKEN,a=1,, ,"],
    [
      "first, and leaves the rest byte for byte",
      "a=%20b;p=1, c = d,broken",
      "TOKEN,a=%20b;p=1, c = d,broken",
    ],
    ["on a single line", ["a=1", "b=2,c=3"], "TOKEN,a=1,b=2,c=3"],
    ["in place of older ones", ["buckstop=one,a=1", "b=2, buckstop = two;p"], "TOKEN,a=1,b=2"],
    ["beside members that only resemble it", "buckstops=1,a=buckstop=2", "TOKEN,buckstops=1,a=buckstop=2"],
    ["as the 64th member", members(63), `TOKEN,${members(63)}`],
  ])("goes %s", (_, baggage, line) => expect(received({ baggage })).toEqual([line]));

  it.each<[string, Headers]>([
    ["is empty", { baggage: "" }],
    ["has 64 members", { baggage: members(64) }],
    ["has 64 members on two lines", { baggage: [members(32), members(32)] }],
    ["would pass 8,192 bytes", { baggage: "a=".padEnd(8170, "x") }],
    ["is signed with SigV4", { authorization: "AWS4-HMAC-SHA256 SignedHeaders=baggage;host, Signature=1f" }],
    ["is signed in the URL", { ":path": "/a?X-Amz-SignedHeaders=baggage%3Bhost" }],
    ["is under a message signature", { "signature-input": 'sig=("@method" "baggage");created=1' }],
  ])("is left out when the header %s", (_, given) => {
    const headers = { baggage: "a=1", ...given };
    expect(received(headers)).toEqual([headers.baggage].flat());
  });

  it("is added when a signature covers other headers only", () => {
    const authorization = "AWS4-HMAC-SHA256 SignedHeaders=host, Signature=1f";
    expect(received({ baggage: "a=1", authorization })).toEqual(["TOKEN,a=1"]);
  });

  it("gives way to the trace id when it is left out", () => {
    const sidecar = withToken();
    const request = sidecar.serve({ db: EXHAUSTED }, 503, {
      baggage: members(64),
      traceparent: traceparent(1),
    });
    expect(request.reason).toBe("passed");
    expect(sidecar.metrics.sumBy("buckstop_links_total", "kind")).toEqual({ trace: 1 });
  });

  it.each<[string, (token: string) => string | string[], string[]]>([
    ["moves it last", (token) => `a=1, ${token}`, ["a=1"]],
    ["moves it to a second line", (token) => ["a=1", token], ["a=1"]],
    ["gives it a property", (token) => `${token};hop=1`, []],
    ["puts spaces around its sign", (token) => token.replace("=", " = "), []],
  ])("is found, and goes no further, when the app %s", (_, rewrite, left) => {
    const request = withToken({ linkByTime: false }).receive();
    const baggage = rewrite(request.forwarded.baggage!);
    const { lines } = request.call("db", EXHAUSTED, { baggage });
    expect(lines.filter(([name]) => name === "baggage").map(([, value]) => value)).toEqual(left);
    expect(request.respond(503).reason).toBe("passed");
  });

  it.each([
    [{ cluster: "app", name: "default" }, "a=1", true],
    [{ cluster: "app", name: "preview" }, "a=1", false],
    [{ cluster: "app" }, "a=1", false],
    [{ cluster: "app" }, undefined, true],
  ])("on the route %j joins the baggage %j: %s", (route, baggage, joins) => {
    expect(TOKEN.test(withToken().receive({ baggage }, route).forwarded.baggage!)).toBe(joins);
  });

  it.each(["adaptive", "ownership", "uber"])("is sent under %s only if `sendToken` asks", (preset) => {
    const baggage = "buckstop=old,a=1";
    const sidecar = new Sidecar({ preset });
    expect([sidecar.receive({ baggage }), sidecar.begin("db", { baggage })]).toMatchObject(
      times(2, () => ({ forwarded: { baggage } })),
    );
    expect(withToken({ preset }).receive({ baggage }).forwarded.baggage).toMatch(TOKEN);
  });

  it("means nothing to another sidecar", () => {
    const [ours, theirs] = [withToken({}, { seed: 1 }), withToken({}, { seed: 2 })];
    ours.call("db", EXHAUSTED, { baggage: theirs.receive().forwarded.baggage });
    expect(ours.metrics.sumBy("buckstop_links_total", "kind")).toEqual({ none: 1 });
  });
});
