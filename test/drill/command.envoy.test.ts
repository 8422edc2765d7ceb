import { execFileSync, spawn } from "node:child_process";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { COMMAND, scratchFolder } from "../support/cli.ts";

const PAIR = `
services: { A: { calls: [B], retries: 1, backoff: 1ms }, B: }
faults: [{ service: B, errors: 100% }]
variants: { with: { filter: { preset: ownership } } }
`;

/** The command lines of the processes that name this folder. */
function processesUsing(folder: string) {
  const lines = execFileSync("ps", ["-A", "-ww", "-o", "args="], { encoding: "utf8" }).split("\n");
  return lines.filter((line) => line.includes(folder));
}

function envoyFolders(folder: string) {
  return readdirSync(folder).filter((name) => name.startsWith("buckstop-envoy-"));
}

test.each(["SIGINT", "SIGKILL"] as const)("%s leaves no process and no folder behind", async (signal) => {
  const folder = scratchFolder();
  const env = { ...process.env, TMPDIR: folder };
  const drill = spawn(process.execPath, [...COMMAND, "drill", "-"], { env, detached: true });
  onTestFinished(() => void drill.kill("SIGKILL"));
  drill.stdin.end(`${PAIR}load: { rate: 5, duration: 1m }`);

  const started = () =>
    envoyFolders(folder).filter((name) => existsSync(join(folder, name, "admin-address")));
  await expect.poll(started, { timeout: 60_000 }).toHaveLength(2);
  expect(processesUsing(folder)).not.toEqual([]);

  // To the whole group, as a terminal sends Ctrl-C.
  process.kill(-drill.pid!, signal);
  await expect
    .poll(() => [...processesUsing(folder), ...envoyFolders(folder)], { timeout: 30_000 })
    .toEqual([]);
});
