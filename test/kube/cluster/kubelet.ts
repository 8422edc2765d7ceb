/** In place of the scheduler and the kubelet: every pod runs on the one node. */
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { call, follow } from "./api.ts";
import { Container } from "./container.ts";
import { resolverConfig } from "./dns.ts";
import type { Image } from "./images.ts";
import { NODE_IP, NODE_NAME, podFolder, podKey } from "./layout.ts";
import { connectPod } from "./network.ts";
import { fillVolumes } from "./volumes.ts";

const isSidecar = ({ spec }: Container) => spec.restartPolicy === "Always";

function runPod(pod: any, images: Record<string, Image>) {
  const { namespace, name } = pod.metadata;
  const key = podKey(namespace, name);
  const folder = podFolder(key);
  const url = `/api/v1/namespaces/${namespace}/pods/${name}`;
  const complain = (error: Error) => console.error(`${key}: ${error.message}`);
  const containersOf = (specs: any[] = []) => specs.map((spec) => new Container(pod, spec, images, report));
  const [inits, apps] = [containersOf(pod.spec.initContainers), containersOf(pod.spec.containers)];
  let initialized = false;
  let deleted = false;

  function phase() {
    const codes = apps.map(({ exitCode }) => exitCode);
    const { restartPolicy } = pod.spec;
    if (restartPolicy !== "Always" && codes.every((code) => code === 0)) return "Succeeded";
    if (restartPolicy === "Never" && codes.every((code) => code !== undefined)) return "Failed";
    return initialized ? "Running" : "Pending";
  }

  function status() {
    const ready = [...inits.filter(isSidecar), ...apps].every(({ ready }) => ready);
    return {
      ...pod.status,
      phase: phase(),
      conditions: ["ContainersReady", "Ready"].map((type) => ({ type, status: ready ? "True" : "False" })),
      initContainerStatuses: inits.map(({ status }) => status),
      containerStatuses: apps.map(({ status }) => status),
    };
  }

  // One at a time, so that an older status cannot arrive last.
  let reports: Promise<unknown> = Promise.resolve();
  function report() {
    reports = reports.then(() => call("PATCH", `${url}/status`, { status: status() })).catch(complain);
  }

  /** False if the pod was deleted first. */
  async function reach(condition: () => unknown) {
    while (!deleted && !(await condition())) await sleep(100);
    return !deleted;
  }

  async function start(address: string) {
    await call("POST", `${url}/binding`, { metadata: { name }, target: { name: NODE_NAME } });
    pod.spec.nodeName = NODE_NAME;
    pod.status = { hostIP: NODE_IP, podIP: address, startTime: new Date().toISOString() };
    mkdirSync(folder, { recursive: true });
    writeFileSync(`${folder}/hosts`, `127.0.0.1 localhost\n${address} ${name}\n`);
    writeFileSync(`${folder}/resolv.conf`, resolverConfig(namespace));
    const filled = () => fillVolumes(pod, `${folder}/volumes`).then(() => true, complain);
    if (!(await reach(filled))) return;

    for (const init of inits) {
      init.run(isSidecar(init) ? "Always" : "OnFailure").catch(complain);
      if (!(await reach(() => (isSidecar(init) ? init.ready : init.exitCode === 0)))) return;
    }
    initialized = true;
    for (const app of apps) app.run(pod.spec.restartPolicy).catch(complain);
  }

  const network = connectPod(key);
  const started = network.then(({ address }) => start(address)).catch(complain);
  const stopAll = (containers: Container[], signal: "SIGTERM" | "SIGKILL") =>
    Promise.all(containers.map((container) => container.stop(signal)));

  async function stopGently() {
    await Promise.all([...inits, ...apps].map((container) => container.prepareToStop()));
    await stopAll(apps, "SIGTERM");
    await stopAll(inits, "SIGTERM");
  }

  async function remove(graceSeconds: number) {
    deleted = true;
    await started;
    if (graceSeconds > 0) await Promise.race([stopGently(), sleep(1000 * graceSeconds)]);
    await stopAll([...inits, ...apps], "SIGKILL");
    await (await network).disconnect();
    rmSync(folder, { recursive: true, force: true });
    await call("DELETE", `${url}?gracePeriodSeconds=0`);
  }

  return { remove: (graceSeconds: number) => void (deleted || remove(graceSeconds).catch(complain)) };
}

export async function runKubelet(images: Record<string, Image>) {
  await call("POST", "/api/v1/nodes", {
    metadata: { name: NODE_NAME },
    status: {
      conditions: [{ type: "Ready", status: "True" }],
      addresses: [{ type: "InternalIP", address: NODE_IP }],
      // Istio reads this to choose native sidecars.
      nodeInfo: { kubeletVersion: (await call("GET", "/version")).gitVersion },
    },
  });
  const pods = new Map<string, ReturnType<typeof runPod>>();
  void follow("pods", (pod, gone) => {
    const { uid, deletionTimestamp, deletionGracePeriodSeconds } = pod.metadata;
    if (gone || deletionTimestamp) pods.get(uid)?.remove(gone ? 0 : deletionGracePeriodSeconds);
    else if (!pods.has(uid)) pods.set(uid, runPod(pod, images));
  });
}
