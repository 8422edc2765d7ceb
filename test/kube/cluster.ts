/** Starts the cluster, and runs commands in it. Only these need root, which another user gets through sudo. */
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { createRequire } from "node:module";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { STATE } from "./cluster/layout.ts";
import type { Tools } from "./tools.ts";

const COMMAND_SECONDS = 420;
const SYSTEM = ["env", "-i", "PATH=/usr/sbin:/usr/bin"];
const asRoot = (command: string[]) => [
  ...(process.getuid?.() === 0 ? [] : ["sudo", "-n"]),
  ...SYSTEM,
  ...command,
];

export async function startCluster(tools: Tools) {
  const main = fileURLToPath(new URL("cluster/main.ts", import.meta.url));
  const [program, ...args] = asRoot([
    ...["sh", "-c", 'echo $$; exec unshare --net --mount --pid --mount-proc --kill-child "$@"', "sh"],
    // This shell stays as process 1, to reap orphans.
    ...[
      "sh",
      "-c",
      `mount -t tmpfs -o mode=755 tmpfs /run && mkdir /run/tmp && TMPDIR=/run/tmp "$@"; exit`,
      "sh",
    ],
    ...[
      process.execPath,
      "--import",
      createRequire(import.meta.url).resolve("tsx"),
      main,
      JSON.stringify(tools),
    ],
  ]);
  const node = spawn(program!, args);
  let log = "";
  node.stderr.on("data", (text) => (log += text));
  const closed = once(node, "close");
  const lines = createInterface(node.stdout)[Symbol.asyncIterator]();
  const pid = Number((await lines.next()).value);
  if ((await lines.next()).value !== "ready") {
    await closed;
    throw new Error(
      `The cluster did not start. It needs Linux, and root or sudo without a password.\n${log}`,
    );
  }
  return { pid, log: () => log, stop: () => (node.stdin.end(), closed) };
}

export interface Result {
  code: number | null;
  stdout: string;
  stderr: string;
}

/** Runs a command on the node. `enter` exists only in the cluster, so nothing runs if the cluster is gone. */
export function runOnNode(pid: number, command: string[], input = "") {
  const spaces = [
    `--net=/proc/${pid}/ns/net`,
    `--mount=/proc/${pid}/ns/mnt`,
    `--pid=/proc/${pid}/ns/pid_for_children`,
  ];
  const [program, ...args] = asRoot([
    "nsenter",
    ...spaces,
    `${STATE}/enter`,
    "timeout",
    `${COMMAND_SECONDS}`,
    ...command,
  ]);
  return new Promise<Result>((resolve) => {
    const child = execFile(program!, args, { maxBuffer: 2 ** 28 }, (_error, stdout, stderr) =>
      resolve({ code: child.exitCode, stdout, stderr }),
    );
    child.stdin!.on("error", () => {}).end(input);
  });
}
