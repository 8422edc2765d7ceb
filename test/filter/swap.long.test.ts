/** Envoy swaps release 0.1.0 for this module, and back, while requests flow. */
import { describe, expect, it } from "vitest";
import { waitFor } from "../../src/drill/envoy/wait.ts";
import { VERSION } from "../../src/package.ts";
import { MODULE_0_1_0 } from "../support/released.ts";
import { answer } from "./envoy-sidecar.ts";
import { sharedSidecar } from "./envoy-suite.ts";
import { curedByRetry, keepRunning, repeat, under } from "./envoy-traffic.ts";
import { ORIGIN } from "./sidecar.ts";
import type { Handler } from "./wire.ts";

const released = { module: MODULE_0_1_0 };

describe.each(["ownership", "adaptive"])("from 0.1.0 to %s and back", (preset) => {
  const sidecar = sharedSidecar({ ...released, isLive: true, clusters: ["stock", "ads", "reviews", "cart"] });

  /** `stock` needs its retry on every call, and the others are down. The path names what the app calls. */
  function runServices(): void {
    const services: Record<string, Handler> = { cart: sidecar.behind("inbound"), stock: curedByRetry };
    sidecar.dependency = (request, response) =>
      (services[request.headers.host!] ?? answer(503))(request, response);
    sidecar.app = async (request, response) => {
      const authority = request.url!.slice(1);
      const { status } = await sidecar.callFor(request, { authority });
      const fails = request.headers["x-fail"] !== undefined;
      response.writeHead(authority === "stock" ? status : fails ? 500 : 200).end();
    };
  }

  const learnOptional = (dependency: string) =>
    repeat(40, () => sidecar.send("inbound", { path: `/${dependency}` }));

  /** A sidecar that has not learned the edge says `passed`. */
  async function reasonOfFailure(dependency: string): Promise<string | undefined> {
    const { headers } = await sidecar.send("inbound", { path: `/${dependency}`, headers: { "x-fail": "1" } });
    return /reason=(\w+)/.exec(String(headers[ORIGIN]))?.[1];
  }

  async function swapTo(version: string, options: object): Promise<void> {
    await sidecar.swap(options);
    await waitFor(version, async () => (await sidecar.metric("buckstop_info", { version })) === 3);
    const requests = await sidecar.metric("buckstop_requests_total");
    await sidecar.untilCounted(requests + 200, "buckstop_requests_total");
  }

  it("no request fails, and each module knows the edges that the other learned", async () => {
    runServices();
    await learnOptional("ads");
    const stopLoad = keepRunning(
      () => sidecar.send("edge", under("none", { authority: "cart", path: "/stock" })),
      4,
    );

    await swapTo(VERSION, { config: { preset } });
    const afterUpgrade = await reasonOfFailure("ads");
    await learnOptional("reviews");
    await swapTo("0.1.0", released);
    const afterRollback = [await reasonOfFailure("ads"), await reasonOfFailure("reviews")];
    const neverLearned = await reasonOfFailure("dependency-1");

    expect(new Set((await stopLoad()).map(({ status }) => status))).toEqual(new Set([200]));
    expect([afterUpgrade, ...afterRollback, neverLearned]).toEqual([
      "coincidence",
      "coincidence",
      "coincidence",
      "passed",
    ]);
    expect(await sidecar.metric("buckstop_edge_samples_total", { dependency: "ads" })).toBe(42);
    expect(sidecar.envoy.log()).not.toMatch(/\[(error|critical)\]/);
  });
});
