/** Envoy swaps release 0.2.0 for this module, and back, while requests flow. */
import { describe, expect, it } from "vitest";
import { waitFor } from "../../src/drill/envoy/wait.ts";
import { VERSION } from "../../src/package.ts";
import { MODULE_0_2_0 } from "../support/released.ts";
import { answer } from "./envoy-sidecar.ts";
import { sharedSidecar } from "./envoy-suite.ts";
import { curedByRetry, keepRunning, under } from "./envoy-traffic.ts";
import { ORIGIN } from "./sidecar.ts";
import type { Handler } from "./wire.ts";

describe.each(["ownership", "adaptive"])("from 0.2.0 to %s and back", (preset) => {
  const released = { module: MODULE_0_2_0, config: { preset } };
  const sidecar = sharedSidecar({ ...released, isLive: true, clusters: ["stock", "ads", "reviews", "cart"] });

  /** `stock` needs its retry on every call, and the others are down. The path names what the app calls. */
  function runServices(): void {
    const services: Record<string, Handler> = { cart: sidecar.behind("inbound"), stock: curedByRetry };
    sidecar.dependency = (request, response) =>
      (services[request.headers.host!] ?? answer(503))(request, response);
    sidecar.app = async (request, response) => {
      const authority = request.url!.slice(1);
      const { status } = await sidecar.callFor(request, { authority });
      response.writeHead(status).end();
    };
  }

  /** Shows that the module at work still links calls to requests. */
  async function ownerOfFailure(dependency: string): Promise<string | undefined> {
    const { headers } = await sidecar.send("inbound", { path: `/${dependency}` });
    return /owner="(\w+)", reason=passed/.exec(String(headers[ORIGIN]))?.[1];
  }

  async function swapTo(version: string, options: object): Promise<void> {
    await sidecar.swap(options);
    await waitFor(version, async () => (await sidecar.metric("buckstop_info", { version })) === 3);
    const requests = await sidecar.metric("buckstop_requests_total");
    await sidecar.untilCounted(requests + 200, "buckstop_requests_total");
  }

  it("no request fails, and each module finds the owner of an error", async () => {
    runServices();
    const stopLoad = keepRunning(
      () => sidecar.send("edge", under("none", { authority: "cart", path: "/stock" })),
      4,
    );

    await swapTo(VERSION, { config: { preset } });
    const afterUpgrade = await ownerOfFailure("ads");
    await swapTo("0.2.0", released);
    const afterRollback = await ownerOfFailure("reviews");

    expect(new Set((await stopLoad()).map(({ status }) => status))).toEqual(new Set([200]));
    expect([afterUpgrade, afterRollback]).toEqual(["ads", "reviews"]);
    expect(sidecar.envoy.log()).not.toMatch(/\[(error|critical)\]/);
  });
});
