import { execFile } from "node:child_process";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { packagePath } from "../../src/package.ts";
import { buckstop, scratchFolder } from "../support/cli.ts";
import { MODULE_0_2_0 } from "../support/released.ts";

function gauntlet(args: string[], folder = scratchFolder()): Promise<{ code: unknown; stdout: string }> {
  const folders = ["--out", folder, "--cache", join(folder, "cache")];
  const command = ["--import", "tsx", packagePath("bench/gauntlet.ts"), ...folders, ...args];
  return new Promise((resolve) =>
    execFile(process.execPath, command, (error, stdout) => resolve({ code: error?.code ?? 0, stdout })),
  );
}

test("a module that lets retries in app code through misses the target, from the cache too, and its draw plays", async () => {
  const folder = scratchFolder();
  const args = ["--class", "outage", "--draw", "3", "--module", MODULE_0_2_0];
  const first = await gauntlet(args, folder);
  expect(first).toEqual({ code: 1, stdout: expect.stringMatching(/at most 1\.4x once settled.*MISSED/) });
  expect(readdirSync(join(folder, "cache"))).toHaveLength(2);
  expect(await gauntlet(args, folder)).toEqual(first);

  const replay = await buckstop([
    "drill",
    join(folder, "outage-1-3.yaml"),
    "--runner",
    "model",
    "--variant",
    "plain",
  ]);
  expect(replay).toMatchObject({ code: 0, stdout: expect.stringMatching(/^served +0%$/m) });
});
