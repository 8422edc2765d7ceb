import { describe, expect, test } from "vitest";
import type { Role } from "../../../src/filter/envoy-filter.ts";
import { POLICY } from "../envoy-bootstrap.ts";
import { answer, type EnvoySidecar } from "../envoy-sidecar.ts";
import { sharedSidecar } from "../envoy-suite.ts";
import { CLAIM, ORIGIN, RETRIED, times, traceparent, VETO } from "../sidecar.ts";
import { type Fields, type Message, PROTOCOLS } from "../wire.ts";

const filtered = sharedSidecar({ config: { sendToken: true } });
const control = sharedSidecar({ config: false });

const NOT_UTF8 = "\xff\xfe\xc3\x28\x80";
const NO_RETRY = { [POLICY]: "none" };
const FORGED_MARKS = {
  [CLAIM]: "false",
  [VETO]: "buckstop",
  [ORIGIN]: 'owner="forged", reason=passed, hops=9, layers=9',
  [RETRIED]: "1",
  "buckstop-absorbed": "true",
  "buckstop-caller": "00000000 500 503",
  baggage: `buckstop=${"f".repeat(28)}`,
};
const READ_BY_THE_FILTER = [
  ...["baggage", "traceparent", "b3", "x-b3-traceid", "uber-trace-id", "x-amzn-trace-id", "sw8"],
  ...["x-datadog-trace-id", "x-cloud-trace-context", "grpc-trace-bin", "x-request-id", "signature-input"],
  ...["amz-sdk-request", "grpc-previous-rpc-attempts", "x-should-retry", CLAIM, ORIGIN, RETRIED, VETO],
  ...["buckstop-caller", "idempotency-key"],
];

const everyHeader = (value: string | string[]) =>
  Object.fromEntries(READ_BY_THE_FILTER.map((name) => [name, value]));
const lines = (count: number) => Object.fromEntries(times(count, (index) => [`x-${index}`, "v"]));
const bytes = (count: number) => ({ padding: "x".repeat(count) });

/** Plays each case with the filter and without it. Returns the statuses, which must agree. */
async function sameStatuses<T>(cases: T[], play: (sidecar: EnvoySidecar, given: T) => Promise<number>) {
  const playAll = async (sidecar: EnvoySidecar) => {
    const statuses: number[] = [];
    for (const given of cases) statuses.push(await play(sidecar, given));
    return statuses;
  };
  const [statuses, expected] = await Promise.all([playAll(filtered), playAll(control)]);
  expect(statuses).toEqual(expected);
  // A trap would pass unseen otherwise, since the filter fails open.
  expect(filtered.envoy.log()).not.toMatch(/\[(error|critical)\]/);
  return new Set(statuses);
}

async function statusOfRequest(sidecar: EnvoySidecar, message: Message, listener: Role = "inbound") {
  sidecar.app = sidecar.behind("outbound");
  return (await sidecar.send(listener, message)).status;
}

async function statusOfFailure(sidecar: EnvoySidecar, headers: Fields) {
  sidecar.app = answer(500, headers);
  sidecar.dependency = sidecar.behind("inbound");
  return (await sidecar.send("outbound", { headers: NO_RETRY })).status;
}

const ODD_HEADERS: Fields[] = [
  bytes(58_000),
  { baggage: ",".repeat(58_000) },
  { baggage: times(7, (index) => `k${index}=${"x".repeat(8000)}`) },
  everyHeader(["1", "buckstop=1", "false"]),
  everyHeader(NOT_UTF8),
  everyHeader(""),
  FORGED_MARKS,
];

describe("the status is the same as without the filter", () => {
  test.each(PROTOCOLS)("for huge, repeated, non-UTF-8 and forged headers over %s", async (protocol) => {
    const cases = (["inbound", "edge"] as const).flatMap((listener) =>
      [200, 500].flatMap((status) => ODD_HEADERS.map((headers) => ({ listener, status, headers }))),
    );
    const statuses = await sameStatuses(cases, (sidecar, { listener, status, headers }) => {
      sidecar.dependency = answer(status);
      return statusOfRequest(sidecar, { protocol, headers: { ...headers, ...NO_RETRY } }, listener);
    });
    expect(statuses).toEqual(new Set([200, 500]));
  });

  test("for the same headers on a failure", async () => {
    expect(await sameStatuses(ODD_HEADERS, statusOfFailure)).toEqual(new Set([500]));
  });

  // The steps are smaller than what the filter adds.
  const bytesAround = (kib: number) => times(14, (step) => bytes(kib * 1024 - 35 * step));
  const linesAround100 = times(14, (step) => lines(88 + step));

  test.each([
    ["60 KiB", bytesAround(60)],
    ["100 lines", linesAround100],
  ])("for requests on either side of Envoy's limit of %s", async (_, cases) => {
    const statuses = await sameStatuses(cases, (sidecar, headers) => statusOfRequest(sidecar, { headers }));
    expect(statuses).toEqual(new Set([200, 431]));
  });

  test.each([
    ["80 KiB", bytesAround(80)],
    ["100 lines", linesAround100],
  ])("for failures on either side of Envoy's limit of %s", async (_, cases) => {
    expect(await sameStatuses(cases, statusOfFailure)).toEqual(new Set([500, 502]));
  });
});

describe("a request that fails by itself", () => {
  const trace = { traceparent: traceparent(77) };

  /** Holds a request open while `meanwhile` runs with its baggage, then fails it. Returns its reason. */
  async function reasonAfter(meanwhile: (baggage: string) => Promise<unknown>) {
    filtered.dependency = answer(503);
    const victim = await filtered.serve(
      async ({ headers }) => {
        await meanwhile(String(headers.baggage));
        return 500;
      },
      { headers: trace },
    );
    expect(filtered.attempts, "a call that was retried, and so settled").toHaveLength(2);
    return (await victim.logged()).reason;
  }

  const failAnotherRequest = (headers: Fields) =>
    filtered.serve(async (request) => (await filtered.callFor(request)).status, { headers });

  test("is unclaimed if a call with its token failed, as a control", async () => {
    expect(await reasonAfter((baggage) => filtered.send("outbound", { headers: { baggage } }))).toBe(
      "passed",
    );
  });

  test.each<[string, (baggage: string) => Fields]>([
    ["forged marks", () => FORGED_MARKS],
    ["its trace id", () => trace],
    ["its token", (baggage) => ({ baggage })],
    ["its token on several lines", (baggage) => ({ baggage: ["a=1", ` ${baggage} ;p`, `b=2,${baggage}`] })],
    ["its token among too many members", (baggage) => ({ baggage: `${baggage},${"k=v,".repeat(70)}` })],
    ["its token and no room for another", (baggage) => ({ baggage, ...bytes(58_000) })],
  ])("stays claimed when another client sends %s", async (_, headersFor) => {
    expect(await reasonAfter((baggage) => failAnotherRequest(headersFor(baggage)))).toBe("own");
  });

  test("stays claimed when a signed guess at its token reaches the app", async () => {
    const reason = await reasonAfter((token) => {
      const baggage = token.slice(0, -10) + (token.at(-10) === "0" ? "1" : "0") + token.slice(-9);
      return failAnotherRequest({ baggage, "signature-input": 'sig=("baggage")' });
    });
    expect(reason).toBe("own");
  });
});

test("a client's text reaches no metric name, mark or log unescaped", async () => {
  const text = `evil;.;reason=.=x;.;"}\\%0a<b>%ff`;
  const headers = { ...everyHeader(text + NOT_UTF8), [ORIGIN]: `owner="${text}"`, ...NO_RETRY };
  filtered.app = filtered.dependency = answer(503);
  const messages: Message[] = [
    { path: `/${text}`, headers },
    { path: `/word:${text}/${text}?${text}`, method: "PURGE", headers },
    { path: `/${text}/Get`, headers: { ...headers, "content-type": "application/grpc" } },
    { authority: "evil;.;reason=.=x;.;", headers },
  ];
  const safeOrigin = /^owner="[\w.-]+", reason=[a-z]+, hops=\d+, layers=\d+$/;
  for (const listener of ["inbound", "outbound", "edge"] as const) {
    for (const message of messages) {
      const reply = await filtered.send(listener, message);
      expect(reply.status).toBeOneOf([200, 503]);
      const { verdict, reason, origin } = await reply.logged();
      expect(`${verdict} ${reason}`).toMatch(/^[a-z]+ [a-z]+$/);
      expect(origin).toMatch(safeOrigin);
      expect(reply.headers[ORIGIN]).toBe(listener === "inbound" ? origin : undefined);
    }
  }

  const samples = await filtered.envoy.metrics();
  expect(samples.length).toBeGreaterThan(10);
  for (const { name, labels } of samples) {
    expect(name).toMatch(/^buckstop_[a-z]+(_[a-z]+)*$/);
    for (const value of Object.values(labels)) expect(value).toMatch(/^[\w ./:{}-]+$/);
    expect(labels.reason).not.toBe("x");
  }
  expect(filtered.envoy.log()).not.toContain("evil");
});
