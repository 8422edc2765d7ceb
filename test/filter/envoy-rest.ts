/** A sidecar with enough healthy traffic to rest. */
import http2 from "node:http2";
import { afterAll, beforeAll } from "vitest";
import { waitFor } from "../../src/drill/envoy/wait.ts";
import { LOOPBACK } from "../../src/drill/net/wire.ts";
import type { EnvoySidecar, EnvoySidecarOptions } from "./envoy-sidecar.ts";
import { sharedSidecar } from "./envoy-suite.ts";
import { times } from "./sidecar.ts";

/** Envoy answers it, so that a test's app and dependency see only the test's own traffic. */
const HUM = { match: { path: "/hum" }, direct_response: { status: 200 } };
/** Two and a half times the rate at which a worker counts as busy. */
const HUM_EVERY_MS = 20;

/** Like `sharedSidecar`, with one worker unless told otherwise. Those of one suite all fall asleep together. */
export function busySidecar(options: EnvoySidecarOptions): EnvoySidecar {
  const envoy = { workers: 1, ...options.envoy };
  const routes = { ...options.routes, inbound: [HUM, ...(options.routes?.inbound ?? [])] };
  const sidecar = sharedSidecar({ ...options, envoy, routes });

  let sessions: http2.ClientHttp2Session[] = [];
  let timer: NodeJS.Timeout;
  beforeAll(() => {
    // Envoy gives each connection to the worker that has the fewest.
    const url = `http://${LOOPBACK}:${sidecar.envoy.port("inbound")}`;
    sessions = times(envoy.workers, () => http2.connect(url));
    const began = performance.now();
    let sent = 0;
    timer = setInterval(() => {
      // A starved timer skips turns, so they are made up for.
      for (; sent < (performance.now() - began) / HUM_EVERY_MS; sent++)
        for (const session of sessions) session.request({ ":path": HUM.match.path }).resume();
    }, HUM_EVERY_MS);
  });
  afterAll(async () => {
    clearInterval(timer);
    await Promise.all(sessions.map((session) => new Promise<void>((closed) => session.close(closed))));
  });
  return sidecar;
}

/** How many requests it has handled in full. Envoy reads its counters one by one, so this may be off by a few. */
export async function requestsAwake(sidecar: EnvoySidecar): Promise<number> {
  const samples = await sidecar.envoy.metrics();
  const valueOf = (name: string) => samples.find((sample) => sample.name === name)?.value ?? 0;
  return valueOf("buckstop_requests_total") - valueOf("buckstop_requests_at_rest_total");
}

/** Whether requests are handled at rest just now. */
export async function isResting(sidecar: EnvoySidecar): Promise<boolean> {
  const atRest = () => sidecar.metric("buckstop_requests_at_rest_total");
  const before = await atRest();
  await sidecar.send("inbound", { path: HUM.match.path });
  return (await atRest()) > before;
}

export async function untilResting(sidecar: EnvoySidecar): Promise<void> {
  await waitFor("the sidecar to rest", () => isResting(sidecar));
}
