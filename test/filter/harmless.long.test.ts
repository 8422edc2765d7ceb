/** The filter fails no request that Envoy alone would serve, and sends none more often. */
import { createHmac } from "node:crypto";
import { EventEmitter, once } from "node:events";
import type { IncomingMessage } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, it } from "vitest";
import { ROLES } from "../../src/filter/envoy-filter.ts";
import { answer, type EnvoySidecar } from "./envoy-sidecar.ts";
import { everyPreset, optionsFor, sharedSidecar, sideBySide, WITH_RELEASE } from "./envoy-suite.ts";
import { atLeast, atMost, repeat, shareServed, under } from "./envoy-traffic.ts";
import type { Handler } from "./wire.ts";

const ATTEMPT = "x-envoy-attempt-count";

const compare = sideBySide({ listeners: ROLES, unfiltered: "relay" }, WITH_RELEASE);
const replicas = new Map(WITH_RELEASE.map((subject) => [subject, sharedSidecar(optionsFor(subject))]));

describe("a signature of an unknown scheme, which covers baggage,", () => {
  const sign = (baggage: unknown) => createHmac("sha256", "key").update(String(baggage)).digest("hex");
  const verify: Handler = ({ headers }, response) =>
    response.writeHead(headers["x-seal"] === sign(headers.baggage) ? 200 : 401).end();
  const sealed = (baggage: unknown) => ({ headers: { baggage: baggage as string, "x-seal": sign(baggage) } });
  const expected = { plain: 200, "0.2.0": 401, ...everyPreset(200) };

  describe.each(["user=7", undefined])("of %s", (baggage) => {
    it("holds on a request", async () => {
      const statuses = await compare(async (sidecar) => {
        sidecar.app = verify;
        return (await sidecar.send("inbound", sealed(baggage))).status;
      });
      expect(statuses).toEqual(expected);
    });

    it("holds on a call", async () => {
      const statuses = await compare(async (sidecar) => {
        sidecar.dependency = verify;
        const call = async ({ headers }: IncomingMessage) =>
          (await sidecar.send("outbound", sealed(headers.baggage))).status;
        return (await sidecar.serve(call, { headers: { baggage } })).status;
      });
      expect(statuses).toEqual(expected);
    });
  });
});

/** Makes the dependency a service with a sidecar. Its app may fail by way of `failFromBelow`. */
function putSidecarOnDependency(sidecar: EnvoySidecar) {
  const below = sidecar.dependencyName;
  sidecar.reset();
  sidecar.dependency = (request, response) =>
    (request.headers.host === below ? answer(503) : sidecar.behind("inbound"))(request, response);
  const failFromBelow: Handler = (request, response) =>
    sidecar.callFor(request, { authority: below }).then(() => response.writeHead(500).end());
  return failFromBelow;
}

describe.each([
  ["a sidecar", "outbound"],
  ["a caller without the filter", "relay"],
] as const)("from %s", (_, listener) => {
  // `ownership` and `uber` veto reads unasked, and a sidecar can refuse only a numbered retry that comes back to it.
  describe.each([
    { to: "the same replica", moves: false, isCounted: true, unasked: 1 },
    { to: "another replica", moves: true, isCounted: true, unasked: 2 },
    { to: "the same replica, unnumbered", moves: false, isCounted: false, unasked: 4 },
  ])("under retry_on: envoy-ratelimited, if retries go to $to,", ({ moves, isCounted, unasked }) => {
    const mostArrivals = (method: string) =>
      compare(async (sidecar, subject) => {
        const replica = replicas.get(subject)!;
        const failFromBelow = putSidecarOnDependency(sidecar);
        const first = sidecar.dependency;
        replica.dependency = answer(503);
        sidecar.dependency = (request, response) => {
          const isRetry = request.headers.host === sidecar.dependencyName && request.headers[ATTEMPT] !== "1";
          if (!isCounted)
            request.rawHeaders = request.rawHeaders.map((text) => text.replace(ATTEMPT, "x-other"));
          return (moves && isRetry ? replica.behind("inbound") : first)(request, response);
        };
        const arrivals = await repeat(10, async () => {
          let count = 0;
          // A hedge of the test before may still arrive.
          const counting =
            (app: Handler): Handler =>
            (request, response) => {
              if (request.url === "/orders") count++;
              return app(request, response);
            };
          sidecar.app = counting(failFromBelow);
          replica.app = counting(replica.proxy());
          await sidecar.send(listener, under("rate-limited", { method, path: "/orders" }));
          return count;
        });
        return Math.max(...arrivals);
      });

    it("a POST arrives once", async () => {
      expect(await mostArrivals("POST")).toEqual({ plain: 1, "0.2.0": 4, ...everyPreset(1) });
    });

    it(`a GET arrives once under adaptive, and ${unasked} times under the other presets`, async () => {
      expect(await mostArrivals("GET")).toEqual({
        plain: 1,
        "0.2.0": 4,
        ...everyPreset(unasked),
        adaptive: 1,
      });
    });
  });

  it.each([
    ["a hedge that fails does not end the slow attempt that is right", "2"],
    ["a slow attempt that fails does not end the hedge that is right", "1"],
  ])("%s", async (_, failing) => {
    const served = await compare(async (sidecar) => {
      const failFromBelow = putSidecarOnDependency(sidecar);
      const steps = new EventEmitter().setMaxListeners(0);
      // A denied call has no hedge.
      const after = (step: string) => Promise.race([once(steps, step), sleep(1000)]);
      sidecar.app = async (request, response) => {
        const attempt = request.headers[ATTEMPT];
        if (attempt === "2") steps.emit(`hedged ${request.url}`);
        else if (attempt === failing) await after(`hedged ${request.url}`);
        if (attempt !== failing)
          return after(`failed ${request.url}`)
            .then(() => sleep(50))
            .then(() => response.end());
        await failFromBelow(request, response);
        return steps.emit(`failed ${request.url}`);
      };
      const send = (index: number) => sidecar.send(listener, under("hedged", { path: `/items/${index}` }));
      return shareServed(await repeat(40, send, 8));
    });
    // An unasked veto on a first attempt is final.
    const unasked = failing === "1" ? atMost(0.95) : 1;
    expect(served).toEqual({
      plain: 1,
      "0.2.0": atMost(0.95),
      adaptive: 1,
      ownership: unasked,
      uber: unasked,
    });
  });

  it("with one replica slow but right and the other failing fast, hedging serves all under adaptive", async () => {
    const served = await compare(async (sidecar) => {
      const failFromBelow = putSidecarOnDependency(sidecar);
      sidecar.app = (request, response) => {
        const isSlow = (Number(request.url!.split("/").at(-1)) + Number(request.headers[ATTEMPT])) % 2 === 0;
        return isSlow ? sleep(150).then(() => response.end()) : failFromBelow(request, response);
      };
      const send = (index: number) => sidecar.send(listener, under("hedged", { path: `/items/${index}` }));
      return shareServed(await repeat(60, send, 8));
    });
    expect(served).toMatchObject({ plain: 1, adaptive: atLeast(0.99) });
  });
});
