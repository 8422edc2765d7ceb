/** A call or request that somebody gave up on says little, and must not be taken for a failure or a success. */
import type { IncomingMessage } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, it } from "vitest";
import type { Role } from "../../src/filter/envoy-filter.ts";
import { REFUSING } from "./envoy-bootstrap.ts";
import { type Answer, answer, type EnvoySidecar } from "./envoy-sidecar.ts";
import { everyPreset, PRESETS, sideBySide } from "./envoy-suite.ts";
import { atLeast, GRPC_CALL, grpcAnswer, grpcStream, repeat, under } from "./envoy-traffic.ts";
import { ORIGIN } from "./sidecar.ts";
import { type Message, PROTOCOLS } from "./wire.ts";

const DEADLINE_MS = 300;

// These are verdicts and counts, which Envoy alone does not have.
const compare = sideBySide({ clusters: ["sibling"] }, PRESETS);

/** Starts a call that gets no answer. Resolves, once the dependency has it, to a function that cancels it. */
async function startCall(sidecar: EnvoySidecar, request: IncomingMessage, message: Message) {
  const app = new AbortController();
  const before = sidecar.dependency;
  const labels = { dependency: message.authority ?? sidecar.dependencyName, outcome: "cancelled" };
  const cancelled = await sidecar.metric("buckstop_calls_total", labels);
  await new Promise((arrived) => {
    sidecar.dependency = arrived;
    void sidecar.callFor(request, { ...message, signal: app.signal });
  });
  sidecar.dependency = before;
  return async () => {
    app.abort();
    await sidecar.untilCounted(cancelled + 1, "buckstop_calls_total", labels);
  };
}

/** Such as `db passed`. */
function ownerAndReason({ headers }: Answer): string {
  const [, owner, reason] = /owner="(.*?)(?:-\d+)?", reason=(\w+)/.exec(String(headers[ORIGIN]))!;
  return `${owner} ${reason}`;
}

const failAfter = (
  sidecar: EnvoySidecar,
  work: (request: IncomingMessage) => Promise<unknown>,
  message?: Message,
) => sidecar.serve((request) => work(request).then(() => 500), message);

describe.each(PROTOCOLS)("over %s", (protocol) => {
  it("hedges that lose and are cancelled leave a dependency calm", async () => {
    const verdicts = await compare(async (sidecar) => {
      await repeat(40, () => sidecar.send("outbound"), 4);
      await repeat(20, () =>
        sidecar.serve(async (request) => {
          const cancel = await startCall(sidecar, request, { protocol });
          await sidecar.callFor(request, { protocol });
          await cancel();
          return 200;
        }),
      );
      sidecar.dependency = answer(503);
      return ownerAndReason(await failAfter(sidecar, (request) => sidecar.callFor(request)));
    });
    // The published rule knows no calm.
    const [calm, passed] = ["dependency calm", "dependency passed"];
    expect(verdicts).toEqual({ ownership: calm, adaptive: calm, uber: passed });
  });

  describe("when parallel calls fail fast", () => {
    const failFast = (sidecar: EnvoySidecar, culprit: Message) =>
      failAfter(sidecar, async (request) => {
        const cancel = await startCall(sidecar, request, { protocol, authority: "sibling" });
        await sidecar.callFor(request, culprit);
        await cancel();
      });

    // A starved test may cancel so late that it looks like a deadline, so a few requests may differ.
    const commonest = (replies: Answer[]) => replies.map(ownerAndReason).sort()[replies.length >> 1];

    it("the cancelled sibling is not the owner", async () => {
      const verdicts = await compare(async (sidecar) =>
        commonest(await repeat(5, () => failFast(sidecar, { authority: REFUSING }))),
      );
      expect(verdicts).toEqual({
        ...everyPreset(`${REFUSING} unreached`),
        uber: `${REFUSING} passed`,
      });
    });

    it("the culprit's edge is learned, though it was optional before", async () => {
      const results = await compare(async (sidecar) => {
        sidecar.dependency = answer(503);
        await repeat(14, () => sidecar.serve((request) => sidecar.callFor(request).then(() => 200)));
        const replies = await repeat(30, () => failFast(sidecar, {}));
        const failures = await sidecar.metric("buckstop_edge_failures_total", {
          dependency: sidecar.dependencyName,
        });
        return [failures, commonest(replies.slice(-3))];
      });
      expect(results).toEqual(everyPreset([atLeast(20), "dependency passed"]));
    });
  });

  it("a call that the app gave up on, with no other failure, still names the owner", async () => {
    const verdicts = await compare(async (sidecar) =>
      ownerAndReason(
        await failAfter(sidecar, async (request) => (await startCall(sidecar, request, { protocol }))()),
      ),
    );
    expect(verdicts).toEqual(everyPreset("dependency unretried"));
  });

  it("so does one that ran into the app's deadline, beside an optional call that had failed at once", async () => {
    const verdicts = await compare(async (sidecar) => {
      sidecar.dependency = answer(503);
      await repeat(14, () => sidecar.serve((request) => sidecar.callFor(request).then(() => 200)));
      const reply = await failAfter(sidecar, async (request) => {
        const cancel = await startCall(sidecar, request, { protocol, authority: "sibling" });
        await sidecar.callFor(request);
        await sleep(DEADLINE_MS);
        await cancel();
      });
      return ownerAndReason(reply);
    });
    expect(verdicts).toEqual(everyPreset("sibling unretried"));
  });

  it("a cancelled repeat leaves the settled failure before it", async () => {
    const verdicts = await compare(async (sidecar) => {
      sidecar.dependency = answer(503);
      const reply = await failAfter(sidecar, async (request) => {
        await sidecar.callFor(request, { protocol });
        await (
          await startCall(sidecar, request, { protocol })
        )();
      });
      return ownerAndReason(reply);
    });
    expect(verdicts).toEqual(everyPreset("dependency passed"));
  });
});

describe("a caller whose deadline passes after the gRPC response headers", () => {
  function leaveEarly(sidecar: EnvoySidecar, listener: Role) {
    const caller = new AbortController();
    const headers = { ...GRPC_CALL.headers, "grpc-timeout": "1m" };
    const onData = () => void sleep(5).then(() => caller.abort());
    return sidecar.send(listener, { ...GRPC_CALL, headers, signal: caller.signal, onData });
  }

  it.each(["outbound", "edge"] as const)("has cancelled its call, at %s", async (listener) => {
    const cancelled = await compare(async (sidecar) => {
      const dependency = sidecar.dependencyName;
      sidecar.dependency = grpcStream;
      await leaveEarly(sidecar, listener);
      await sidecar.untilCounted(1, "buckstop_calls_total", { dependency });
      return sidecar.metric("buckstop_calls_total", { dependency, outcome: "cancelled" });
    });
    expect(cancelled).toEqual(everyPreset(1));
  });

  it("does not teach that the request could do without a failed call", async () => {
    const samples = await compare(async (sidecar) => {
      sidecar.dependency = grpcAnswer(14);
      sidecar.app = async (request, response) => {
        await sidecar.callFor(request.resume(), under("none", GRPC_CALL));
        grpcStream(request, response);
      };
      await repeat(5, () => leaveEarly(sidecar, "inbound"));
      await expect.poll(() => sidecar.metric("buckstop_ledger_open"), { timeout: 30_000 }).toBe(0);
      return sidecar.metric("buckstop_edge_samples_total", { dependency: sidecar.dependencyName });
    });
    expect(samples).toEqual(everyPreset(0));
  });
});
