import { fork } from "node:child_process";
import { on } from "node:events";
import { describe, expect, onTestFinished, test } from "vitest";
import type { StartApp } from "../../src/drill/envoy/mesh.ts";
import { total } from "../../src/metrics/exposition.ts";
import { axiosApp, grpcJsApp } from "./apps/clients.ts";
import { CHAIN, loads, meshOf } from "./support.ts";

const REQUESTS = 8;
/** These apps forward baggage and no trace id, so they need the token. */
const OWNERSHIP = { preset: "ownership", sendToken: true };

/** D fails everything, and the other three run `app`. */
async function outage(app: StartApp, settings: object, tracing = false) {
  const faults = [{ service: "D", errors: 1 }];
  const file = {
    services: CHAIN,
    faults,
    load: { requests: REQUESTS, clients: 4 },
    filter: OWNERSHIP,
    ...settings,
  };
  const mesh = await meshOf(file, { apps: { A: app, B: app, C: app }, tracing });
  const result = await mesh.run();
  expect(result.overall.served).toBe(0);
  const healed = await mesh.run({ faults: [] });
  expect(healed.overall.served).toBe(1);
  return { mesh, load: loads(result.overall), metrics: result.metrics };
}

describe("grpc-js with four attempts at three hops", () => {
  const defaults = { protocol: "grpc" };

  test("makes 64x without the filter", async () => {
    const { load } = await outage(grpcJsApp, { defaults, filter: false });
    expect(load).toEqual({ A: 1, B: 4, C: 16, D: 64 });
  });

  test("makes 4x with it", async () => {
    const { load } = await outage(grpcJsApp, { defaults });
    expect(load).toEqual({ A: 1, B: 1, C: 1, D: 4 });
  });
});

describe("axios-retry at three hops", () => {
  test("makes 64x without the filter", async () => {
    const { load } = await outage(axiosApp, { filter: false });
    expect(load).toEqual({ A: 1, B: 4, C: 16, D: 64 });
  });

  test("makes 4x with absorb: repeats", async () => {
    const { load, metrics } = await outage(axiosApp, { filter: { ...OWNERSHIP, absorb: "repeats" } });
    expect(load).toEqual({ A: 1, B: 1, C: 1, D: 4 });
    // Three repeats each, at A and at B.
    expect(total(metrics, "buckstop_retries_removed_total", { mechanism: "absorb" })).toBe(6 * REQUESTS);
  });
});

describe("apps under the OpenTelemetry SDK, with Envoy's tracer on", () => {
  const defaults = { retries: 1, backoff: "1ms" };

  function tracedApp(propagators: string): StartApp {
    const env = { ...process.env, OTEL_PROPAGATORS: propagators };
    const child = fork(new URL("apps/traced.js", import.meta.url), { env, execArgv: [] });
    onTestFinished(() => void child.kill());
    return async ({ service, portOf }) => {
      const { to } = service.endpoints[0].steps[0][0];
      child.send({ name: service.name, url: `http://127.0.0.1:${portOf(to.service)}${to.path}` });
      for await (const [{ name, port }] of on(child, "message", { close: ["exit"] })) {
        if (name === service.name) return { port, stop() {} };
      }
      throw new Error("The traced apps ended early");
    };
  }

  test("make 8x without the filter", async () => {
    const { load } = await outage(tracedApp("tracecontext,baggage"), { defaults, filter: false }, true);
    expect(load).toEqual({ A: 1, B: 2, C: 4, D: 8 });
  });

  test.each([
    ["tracecontext,baggage", "token"],
    ["tracecontext", "trace"],
  ])("make 2x with it, when they propagate %s", async (propagators, kind) => {
    // Linking by time is off, so that it cannot cover for a link that was lost.
    const settings = { defaults, filter: { ...OWNERSHIP, linkByTime: false } };
    const { mesh, load, metrics } = await outage(tracedApp(propagators), settings, true);

    expect(load).toEqual({ A: 1, B: 1, C: 1, D: 2 });
    expect(total(metrics, "buckstop_links_total", { kind })).toBe(3 * REQUESTS);
    const traced = await mesh.envoy("B").stats(String.raw`^http\.inbound\.tracing\.random_sampling$`);
    expect(traced["http.inbound.tracing.random_sampling"]).toBeGreaterThanOrEqual(REQUESTS);
  });
});
