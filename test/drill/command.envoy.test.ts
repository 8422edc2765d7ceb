import { execFileSync, spawn } from "node:child_process";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { findEnvoy } from "../../src/drill/envoy/find.ts";
import { modulePath } from "../../src/package.ts";
import { buckstop, COMMAND, scratchFolder } from "../support/cli.ts";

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

test("--runner docker gives the image the same arguments, with the module and its folder mounted", async () => {
  // A stand-in for docker, which notes its arguments and runs the local Envoy with those after the image.
  const folder = scratchFolder();
  const script = `#!/bin/sh
    [ "$1" = run ] || exit 0
    echo "$@" >> "$NOTES"
    until [ "$1" = "$BUCKSTOP_ENVOY_IMAGE" ]; do shift; done; shift
    exec "$LOCAL_ENVOY" "$@"`;
  writeFileSync(join(folder, "docker"), script, { mode: 0o755 });
  const env = {
    PATH: folder + delimiter + process.env.PATH,
    NOTES: join(folder, "notes"),
    LOCAL_ENVOY: await findEnvoy(),
    BUCKSTOP_ENVOY_IMAGE: "envoy:test",
  };

  const input = `${PAIR}load: { requests: 10 }`;
  const { code, stdout } = await buckstop(["drill", "-", "--runner", "docker"], { input, env });

  expect(stdout).toContain("(envoy:test in Docker, seed 1)");
  expect(stdout).toMatch(/load on B +2\.00x/);
  expect(code).toBe(0);
  const [run] = readFileSync(env.NOTES, "utf8").split("\n");
  expect(run).toMatch(
    /^run --rm --init --network=host .*--volume=(\S+):\1 .*--config-path \1\/bootstrap.json/,
  );
  expect(run).toContain(`--volume=${modulePath()}:${modulePath()}:ro`);
});
