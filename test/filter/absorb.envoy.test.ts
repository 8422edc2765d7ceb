import type { IncomingMessage } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { beforeEach, describe, expect, it } from "vitest";
import { type Answer, answer } from "./envoy-sidecar.ts";
import { sharedSidecar } from "./envoy-suite.ts";
import { CLAIM, ORIGIN, traceparent, UNCLAIMED } from "./sidecar.ts";
import type { Message } from "./wire.ts";

/** Longer than a repeat is absorbed for. These tests are about time, so they have to let it pass. */
const PATIENCE_MS = 1050;

const counted = (count: number): Message => ({
  method: "POST",
  body: "order",
  headers: { "x-stainless-retry-count": String(count) },
});

describe.each([
  ["the default config", {}, false],
  ["absorb: repeats", { absorb: "repeats" }, true],
])("under %s", (_, config, absorbsPlainRepeats) => {
  const sidecar = sharedSidecar({ config });

  // The dependency unclaims its first answer and is well from then on, so a 200 shows that a call reached it.
  beforeEach(() => {
    sidecar.dependency = (request, response) =>
      (sidecar.attempts.length === 1 ? answer(503, UNCLAIMED.headers) : answer(200))(request, response);
  });

  /** Makes these calls in turn within one request. A number is a pause. */
  async function play(...steps: (Message | number)[]): Promise<Answer[]> {
    const replies: Answer[] = [];
    await sidecar.serve(async (request) => {
      for (const step of steps) {
        if (typeof step === "number") await sleep(step);
        else replies.push(await sidecar.callFor(request, step));
      }
      return 200;
    });
    return replies;
  }
  const statuses = async (...steps: (Message | number)[]) =>
    (await play(...steps)).map(({ status }) => status);

  it("a counted retry is answered by the sidecar, which says so in a header and in the log", async () => {
    const [, retry] = await play(counted(0), counted(1));
    expect(sidecar.attempts).toHaveLength(1);
    expect(retry).toMatchObject({ status: 503, headers: { "buckstop-absorbed": "true", [CLAIM]: "false" } });
    const origin = UNCLAIMED.headers![ORIGIN];
    expect(await retry!.logged()).toMatchObject({
      status: 503,
      verdict: "settled",
      reason: "absorbed",
      origin,
    });
  });

  it("a counted gRPC retry is answered with the same status", async () => {
    const type = { "content-type": "application/grpc" };
    sidecar.dependency = answer(200, { ...type, "grpc-status": "8", ...UNCLAIMED.headers });
    const attempt = (previous?: string): Message => ({
      protocol: "HTTP/2",
      method: "POST",
      headers: { ...type, "grpc-previous-rpc-attempts": previous },
    });
    const [, retry] = await play(attempt(), attempt("1"));
    expect(sidecar.attempts).toHaveLength(1);
    expect(retry!.headers).toMatchObject({ "grpc-status": "8", "grpc-retry-pushback-ms": "-1" });
  });

  it(`a fast poll ${absorbsPlainRepeats ? "is absorbed" : "reaches the dependency"}`, async () => {
    expect(await statuses({}, {})).toEqual([503, absorbsPlainRepeats ? 503 : 200]);
  });

  const post = (body: string, headers = {}): Message => ({ method: "POST", path: "/orders", body, headers });
  const stainless = { "x-stainless-retry-count": "0" };
  const aws = { "amz-sdk-request": "attempt=1; max=3" };
  it.each<[string, (Message | number)[]]>([
    ["a slow poll", [{}, PATIENCE_MS, {}]],
    ["a patient retry, after the dependency has healed,", [counted(0), PATIENCE_MS, counted(1)]],
    [
      "a failover to the same URL with another header",
      [{ headers: { region: "a" } }, { headers: { region: "b" } }],
    ],
    ["a distinct POST to one path", [post("one"), post("two")]],
    ["a distinct POST with a first-attempt counter", [post("one", stainless), post("two", stainless)]],
    ["a distinct POST with an AWS first-attempt counter", [post("one", aws), post("two", aws)]],
  ])("%s reaches the dependency", async (_, steps) => {
    expect(await statuses(...steps)).toEqual([503, 200]);
  });

  it.each([
    ["forwards baggage", {}],
    ["forwards only the trace id", { baggage: undefined }],
  ])("two users with one trace id never get each other's reply, in an app that %s", async (_, forwarded) => {
    const traced = { headers: { traceparent: traceparent(1) } };
    const call = async (request: IncomingMessage, count: number) => {
      const { headers, ...rest } = counted(count);
      return (await sidecar.callFor(request, { ...rest, headers: { ...headers, ...forwarded } })).status;
    };
    const seen: number[] = [];
    await sidecar.serve(async (first) => {
      seen.push(await call(first, 0));
      seen.push((await sidecar.serve((second) => call(second, 1), traced)).status);
      return 200;
    }, traced);
    expect(seen).toEqual([503, 200]);
  });
});
