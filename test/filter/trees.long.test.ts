/** Under `enforcePercent`, every hop of one call tree is in the same mode. */
import { createHash } from "node:crypto";
import type { IncomingMessage } from "node:http";
import { describe, expect, it } from "vitest";
import { CLUSTER } from "./envoy-bootstrap.ts";
import { answer, type EnvoySidecar } from "./envoy-sidecar.ts";
import { optionsFor, sharedSidecar, sideBySide } from "./envoy-suite.ts";
import { repeat, under } from "./envoy-traffic.ts";
import { CLAIM, traceparent } from "./sidecar.ts";
import { endToEnd, type Fields } from "./wire.ts";

const ENFORCE = "buckstop-enforce";
const TREES = 40;
const options = { config: { enforcePercent: 50, sendToken: true }, clusters: ["PassthroughCluster"] };
const subjects = ["ownership", "adaptive"] as const;

const compare = sideBySide(options, subjects);
const callees = new Map(
  subjects.map((subject) => [subject as string, sharedSidecar(optionsFor(subject, options))]),
);

const requestId = (name: string) => createHash("md5").update(name).digest("hex");

/** Only a service that enforces sends a claim. */
const enforces = (headers: Fields) => CLAIM in headers;

type Forward = (request: IncomingMessage, tree: number) => Fields;

/** Plays a tree of two services, and returns whether each enforced. */
async function modesInTree(caller: EnvoySidecar, callee: EnvoySidecar, tree: number, forward: Forward) {
  const path = `/trees/${tree}`;
  let below = false;
  callee.app = answer(500);
  caller.dependency = async (request, response) => {
    below = enforces((await callee.send("inbound", { path, headers: endToEnd(request.headers) })).headers);
    response.end();
  };
  const { headers } = await caller.serve(
    (request) => caller.send("outbound", under("none", { headers: forward(request, tree) })).then(() => 500),
    { path, headers: { "x-request-id": requestId(`root ${tree}`) } },
  );
  return { above: enforces(headers), below };
}

describe("a tree stays whole", () => {
  it.each<[string, Forward]>([
    [
      "forwards only baggage",
      ({ headers }, tree) => ({ baggage: headers.baggage, "x-request-id": requestId(`call ${tree}`) }),
    ],
    [
      "forwards the request id and starts a trace",
      ({ headers }, tree) => ({
        "x-request-id": headers["x-request-id"],
        traceparent: traceparent(tree + 1),
      }),
    ],
  ])("through an app that %s", async (_, forward) => {
    const results = await compare(async (caller, subject) => {
      const trees = await repeat(TREES, (tree) => modesInTree(caller, callees.get(subject)!, tree, forward));
      const enforced = trees.filter(({ above }) => above).length;
      expect(Math.min(enforced, TREES - enforced)).toBeGreaterThan(TREES / 4);
      return trees.filter(({ above, below }) => above !== below).length;
    });
    expect(results).toEqual({ ownership: 0, adaptive: 0 });
  });
});

describe(ENFORCE, () => {
  const sidecar = callees.get("ownership")!;

  it.each(["0", "1"])("%s decides for the callee, whose app does not see it", async (value) => {
    const modes = await repeat(10, async (tree) => {
      const headers = { [ENFORCE]: value, traceparent: traceparent(tree + 1) };
      sidecar.app = (request, response) => response.writeHead(500).end(request.headers[ENFORCE]);
      const reply = await sidecar.send("inbound", { headers });
      expect(reply.body).toBe("");
      return enforces(reply.headers);
    });
    expect(new Set(modes)).toEqual(new Set([value === "1"]));
  });

  it("is the gateway's own choice, whatever an outsider sends", async () => {
    const chosen = (value?: string) =>
      repeat(20, async (tree) => {
        await sidecar.send("edge", { headers: { [ENFORCE]: value, traceparent: traceparent(tree + 1) } });
        return sidecar.attempts.at(-1)!.headers[ENFORCE];
      });
    const own = await chosen();
    expect(new Set(own)).toEqual(new Set(["0", "1"]));
    expect([await chosen("0"), await chosen("1")]).toEqual([own, own]);
  });

  it.each(["outbound", "edge"] as const)("does not go from %s to an external host", async (listener) => {
    const headers = { [CLUSTER]: "PassthroughCluster", [ENFORCE]: "1", traceparent: traceparent(1) };
    await sidecar.send(listener, { authority: "api.example", headers });
    expect(sidecar.attempts[0]!.headers).not.toHaveProperty([ENFORCE]);
  });
});
