import type { IncomingMessage, ServerResponse } from "node:http";
import { expect, it } from "vitest";
import { waitFor } from "../../src/drill/envoy/wait.ts";
import { answer } from "./envoy-sidecar.ts";
import { sharedSidecar } from "./envoy-suite.ts";
import { CLAIM, times, traceparent } from "./sidecar.ts";

/** As many as a bucket holds under one id. */
const HELD = 16;
const TRACED = { headers: { traceparent: traceparent(1) } };

const sidecar = sharedSidecar({ config: { linkByTime: false } });

it("requests that last make room in their bucket, and keep their own verdicts", async () => {
  const held: [IncomingMessage, ServerResponse][] = [];
  sidecar.app = (request, response) => void held.push([request, response]);
  const replies = times(HELD, (index) => sidecar.send("inbound", { ...TRACED, path: `/${index}` }));
  await waitFor("the requests to reach the app", () => held.length === HELD);

  sidecar.app = answer(200);
  async function hasRoomForAnother() {
    const before = await sidecar.metric("buckstop_ledger_full_total");
    await sidecar.send("inbound", TRACED);
    return (await sidecar.metric("buckstop_ledger_full_total")) === before;
  }
  expect(await hasRoomForAnother()).toBe(false);
  await waitFor("a request to move", hasRoomForAnother);
  for (let sent = 0; sent < 2 * HELD; sent++) await sidecar.send("inbound");

  sidecar.dependency = answer(503);
  for (const [request, response] of held) {
    if (Number(request.url!.slice(1)) % 2) await sidecar.callFor(request);
    response.writeHead(503).end();
  }
  const claims = (await Promise.all(replies)).map(({ headers }) => headers[CLAIM]);
  expect(claims).toEqual(times(HELD, (index) => (index % 2 ? "false" : "true")));
  expect(await sidecar.metric("buckstop_ledger_open")).toBe(0);
});
