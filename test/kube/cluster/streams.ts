/** In place of `kubectl exec`, `logs` and `port-forward`, which need a real kubelet's streaming server. */
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:net";
import { parseArgs } from "node:util";
import { LOGS, podFolder, podKey, podNetwork } from "./layout.ts";

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { namespace: { type: "string", short: "n" }, container: { type: "string", short: "c" } },
});
const [verb, target = "", ...rest] = positionals;

function get(...what: string[]) {
  const scope = values.namespace ? ["-n", values.namespace] : [];
  return JSON.parse(execFileSync("kubectl", ["get", ...scope, ...what, "-o", "json"], { encoding: "utf8" }));
}

function findPod() {
  const object = get(target.includes("/") ? target : `pod/${target}`);
  if (object.kind === "Pod") return object;
  const labels = Object.entries(object.spec.selector.matchLabels).map((label) => label.join("="));
  return get("pods", "-l", labels.join()).items.find(({ metadata }: any) => !metadata.deletionTimestamp);
}

const pod = findPod();
const key = podKey(pod.metadata.namespace, pod.metadata.name);
const container = values.container ?? pod.spec.containers[0].name;

if (verb === "logs") {
  process.stdout.write(readFileSync(`${LOGS}/${key}_${container}`));
} else if (verb === "exec") {
  const pid = readFileSync(`${podFolder(key)}/${container}.pid`, "utf8");
  const variables = readFileSync(`/proc/${pid}/environ`, "utf8").split("\0").filter(Boolean);
  const child = spawn("nsenter", ["--all", `--target=${pid}`, "env", "-i", ...variables, ...rest], {
    stdio: "inherit",
  });
  [process.exitCode] = await once(child, "exit");
} else {
  const [local, remote = local] = rest[0]!.split(":");
  // Each connection becomes the standard input and output of a relay in the pod's network.
  const relay = `exec 3<>/dev/tcp/127.0.0.1/${remote}; cat <&3 & cat >&3; kill $!`;
  createServer({ pauseOnConnect: true }, (socket) => {
    const child = spawn("nsenter", [`--net=${podNetwork(key)}`, "bash", "-c", relay]);
    socket.on("error", () => {}).pipe(child.stdin.on("error", () => {}));
    child.stdout.pipe(socket);
  }).listen(Number(local), "127.0.0.1");
}
