import { once } from "node:events";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { waitFor } from "../../src/drill/envoy/wait.ts";
import { IMAGE, type Podman, startPodman } from "./podman.ts";

const BUCKSTOP = "env PATH=$PWD/bin node dist/cli/main.js";

const scenario = (load: string) => `
defaults: { protocol: grpc, retries: 1, backoff: 1ms }
services: { A: { calls: [B] }, B: { calls: [C] }, C: }
faults: [{ service: C, errors: 100% }]
load: ${load}
variants: { with: { filter: { preset: ownership } }, without: { filter: false } }`;

const drill = (load: string) => `exec ${BUCKSTOP} drill - --runner docker <<'END'${scenario(load)}\nEND`;

const isRunning = (state: string) => /^(up|running)/i.test(state);

describe.each([
  ["rootless Podman", true, "podman"],
  ["rootful Podman", false, "podman"],
  ["rootless Podman, through Docker's client", true, "docker"],
])("%s", (_title, isRootless, client) => {
  let podman: Podman;
  beforeAll(async () => {
    podman = await startPodman(isRootless);
    if (client === "docker") await podman.serveDocker();
  });
  afterAll(() => podman?.stop());

  test("plays a gRPC drill, and leaves no container", async () => {
    const output = await podman.sh(drill("{ requests: 20 }"));
    expect(output).toContain(`${IMAGE} in ${isRootless ? "rootless " : ""}Podman`);
    expect(output).toMatch(/load on C +2\.00x +4\.00x/);
    expect(await podman.containers()).toEqual([]);
  });

  if (isRootless && client === "podman") {
    test("plays the demo", async () => {
      const result = JSON.parse(await podman.sh(`${BUCKSTOP} demo --runner docker --json`));
      expect(result.passed).toBe(true);
      expect(await podman.containers()).toEqual([]);
    });
  }

  // Only root may signal root's processes.
  test.runIf(isRootless || process.getuid!() === 0).each([
    { signal: "SIGINT", when: "while containers are being made", isTime: (states) => states.length > 0 },
    { signal: "SIGINT", when: "while they run", isTime: (states) => states.filter(isRunning).length === 3 },
    { signal: "SIGKILL", when: "as the first has started", isTime: (states) => states.some(isRunning) },
  ])("$signal $when leaves no container", async ({ signal, isTime }) => {
    const command = podman.start(drill("{ rate: 1, duration: 200s }"));
    await waitFor("the moment to interrupt", async () => isTime(await podman.containers()));

    process.kill(-command.pid!, signal);
    await once(command, "exit");

    // An Envoy's folder is the last thing to go.
    const envoyFolders = () => podman.sh("find tmp -maxdepth 1 -name 'buckstop-envoy-*'");
    await expect.poll(envoyFolders, { timeout: 60_000 }).toBe("");
    expect(await podman.containers()).toEqual([]);
  });
});
