/** A link from the node to each pod. Nothing has a default route, and no link leads to the machine. */
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { NODE_IP, POD_RANGE, SERVICE_RANGE } from "./layout.ts";

async function ip(commands: string[], ...flags: string[]) {
  const done = promisify(execFile)("ip", [...flags, "-batch", "-"]);
  done.child.stdin!.end(commands.join("\n") + "\n");
  await done;
}

export async function createNodeNetwork() {
  await ip([
    "link set lo up",
    // A bridge with no ports, to hold the node's address and a route that kube-proxy's rules then replace.
    "link add name anchor up type bridge",
    `address add ${NODE_IP}/32 dev anchor`,
    `route add ${SERVICE_RANGE} dev anchor`,
  ]);
  await promisify(execFile)("sysctl", ["net.ipv4.ip_forward=1", "net.ipv4.icmp_ratelimit=0"]);
}

let connected = 0;

/** Makes a network namespace. Addresses are not used twice. */
export async function connectPod(key: string) {
  const number = 256 + ++connected;
  const address = POD_RANGE.replace("0.0/16", `${number >> 8}.${number & 255}`);
  const link = `veth${number}`;
  await ip([
    `netns add ${key}`,
    `link add name ${link} up type veth peer name eth0 netns ${key}`,
    `address add ${NODE_IP} peer ${address} dev ${link}`,
    // As containerd sets it: a gateway binds port 80 without privileges.
    `netns exec ${key} sysctl -q net.ipv4.ip_unprivileged_port_start=0`,
  ]);
  await ip(
    [
      "link set lo up",
      "link set eth0 up",
      `address add ${address}/32 dev eth0`,
      `route add ${NODE_IP} dev eth0`,
      ...[POD_RANGE, SERVICE_RANGE].map((range) => `route add ${range} via ${NODE_IP}`),
    ],
    "-netns",
    key,
  );
  return { address, disconnect: () => ip([`link delete ${link}`, `netns delete ${key}`]) };
}
