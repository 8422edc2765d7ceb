/** Retries that the budget and the buckets must leave alone, beside those that they must take. */
import { describe, expect, it } from "vitest";
import type { Role } from "../../src/filter/envoy-filter.ts";
import { CLUSTER } from "./envoy-bootstrap.ts";
import { answer, type EnvoySidecar } from "./envoy-sidecar.ts";
import { everyPreset, sideBySide } from "./envoy-suite.ts";
import {
  atLeast,
  atMost,
  attemptsPerCall,
  curedByRetry,
  hang,
  keyed,
  repeat,
  shareServed,
  under,
} from "./envoy-traffic.ts";
import type { Handler, Message } from "./wire.ts";

describe("to a service with three pods", () => {
  const compare = sideBySide({ pods: 3 });

  const service: Handler = (request, response) => {
    if (request.url === "/events") response.writeHead(200).write("data: hello\n\n");
    else if (request.url === "/quick") response.end();
  };

  const poll = under("istio-timeout", { path: "/poll" });
  describe.each<[string, Role, Message, string]>([
    ["long polls that end in a route timeout", "outbound", poll, "UT"],
    ["the same at a gateway", "edge", poll, "UT"],
    [
      "event streams that end in a route timeout",
      "outbound",
      under("istio-timeout", { path: "/events" }),
      "UT",
    ],
    ["event streams that go idle", "outbound", under("istio-idle", { path: "/events" }), "SI"],
    [
      "uploads that stall",
      "outbound",
      under("istio-idle", { method: "PUT", body: "half", stalls: true }),
      "SI",
    ],
  ])("%s leave a healthy route its retries", (_, listener, slow, flag) => {
    const callQuickRoute = (sidecar: EnvoySidecar) =>
      sidecar.send(listener, under("istio", { path: "/quick" }));

    async function sendSlowCalls(sidecar: EnvoySidecar): Promise<void> {
      sidecar.dependency = service;
      const replies = await repeat(30, () => sidecar.send(listener, slow), 10);
      const slowest = replies.findLast(({ status }) => status !== 503)!;
      expect((await slowest.logged()).flags).toContain(flag);
    }

    it("when a pod goes after them", async () => {
      const served = await compare(async (sidecar) => {
        await sendSlowCalls(sidecar);
        sidecar.pods[0]!.shut();
        return shareServed(await repeat(30, () => callQuickRoute(sidecar)));
      });
      expect(served).toEqual({ plain: 1, ...everyPreset(1) });
    });

    it("while a pod is gone, so that some of them take two attempts", async () => {
      const served = await compare(async (sidecar) => {
        sidecar.pods[0]!.shut();
        const rounds = await repeat(2, async () => {
          await sendSlowCalls(sidecar);
          await sendSlowCalls(sidecar);
          return repeat(100, () => callQuickRoute(sidecar));
        });
        return shareServed(rounds.flat());
      });
      // A route timeout in a second attempt looks like a retried hang, so a burst of them may cost one call.
      expect(served).toEqual({ plain: 1, ...everyPreset(atLeast(0.99)) });
    });
  });

  it.each(["outbound", "edge"] as const)("a real hang is still held at %s", async (listener) => {
    const load = await compare(async (sidecar) => {
      sidecar.dependency = hang;
      const replies = await repeat(200, (id) => sidecar.send(listener, keyed(id, under("impatient"))), 12);
      return attemptsPerCall(replies.slice(60));
    });
    // The published rule does not limit timeouts.
    expect(load).toEqual({ plain: 2, ownership: atMost(1.1), adaptive: atMost(1.1), uber: 2 });
  });
});

const GATEWAY = "egress.istio-system.svc.cluster.local";
const to = (cluster: string, authority: string): Message => ({ authority, headers: { [CLUSTER]: cluster } });

/** The label of each pair, the host that fails, and its neighbour. */
const NEIGHBOURS: [string, Message, Message][] = [
  [
    GATEWAY,
    to(`outbound|443|payments|${GATEWAY}`, "payments.example"),
    to(`outbound|443|maps|${GATEWAY}`, "maps.example"),
  ],
  [
    "_.shops.example",
    to("outbound|80||*.shops.example", "north.shops.example"),
    to("outbound|80||*.shops.example", "south.shops.example"),
  ],
  [
    "AllowAnyDynamicDNSCluster",
    to("AllowAnyDynamicDNSCluster", "mail.example"),
    to("AllowAnyDynamicDNSCluster", "search.example:8080"),
  ],
];
const clusters = [
  ...new Set(NEIGHBOURS.flatMap(([, ...calls]) => calls.map(({ headers }) => String(headers![CLUSTER])))),
];

describe("two hosts behind one name", () => {
  async function loadAndServed(sidecar: EnvoySidecar, fault: Handler, failing: Message, neighbour: Message) {
    sidecar.dependency = fault;
    const failed = await repeat(120, (id) => sidecar.send("outbound", keyed(id, failing)), 10);
    sidecar.dependency = curedByRetry;
    const served = shareServed(await repeat(5, () => sidecar.send("outbound", neighbour)));
    return { load: attemptsPerCall(failed.slice(60)), served };
  }
  const plain = { load: 2, served: 1 };
  const apart = { load: atMost(1.2), served: 1 };

  describe("when one hangs", () => {
    const compare = sideBySide({ clusters });

    it.each(NEIGHBOURS)(
      "%s: the other keeps its retries, and both keep the label",
      async (dependency, failing, neighbour) => {
        const results = await compare((sidecar) =>
          loadAndServed(sidecar, hang, under("impatient", failing), neighbour),
        );
        expect(results).toEqual({ plain, ownership: apart, adaptive: apart, uber: plain });
        const calls = await compare((sidecar) => sidecar.metric("buckstop_calls_total", { dependency }));
        expect(calls).toEqual({ plain: 0, ...everyPreset(125) });
      },
    );
  });

  describe("when one is down, under a budget", () => {
    const compare = sideBySide({ clusters, config: { retryBudget: { percent: 5 } } });

    it.each(NEIGHBOURS)("%s: the other keeps its retries", async (_, failing, neighbour) => {
      const results = await compare((sidecar) => loadAndServed(sidecar, answer(503), failing, neighbour));
      expect(results).toEqual({ plain, ...everyPreset(apart) });
    });
  });
});
