import { execFile } from "node:child_process";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { packagePath } from "../../src/package.ts";
import { buckstop, scratchFolder } from "../support/cli.ts";

function gauntlet(...args: string[]): Promise<{ code: unknown; stdout: string; folder: string }> {
  const folder = scratchFolder();
  const command = ["--import", "tsx", packagePath("bench/gauntlet.ts"), "--out", folder, ...args];
  return new Promise((resolve) =>
    execFile(process.execPath, command, (error, stdout) =>
      resolve({ code: error?.code ?? 0, stdout, folder }),
    ),
  );
}

test("ownership misses the target for outages, and the draw is written as a scenario that plays the same", async () => {
  const { code, stdout, folder } = await gauntlet(
    "--class",
    "outage",
    "--draw",
    "21",
    "--preset",
    "ownership",
  );
  expect(stdout).toMatch(/at most 1\.2x once settled.*MISSED/);
  expect(code).toBe(1);

  const [file] = readdirSync(folder);
  const [, load] = /worst ([\d.]+x)/.exec(stdout)!;
  const replay = await buckstop([
    "drill",
    join(folder, file!),
    "--runner",
    "model",
    "--variant",
    "ownership",
  ]);
  expect(replay.stdout).toMatch(new RegExp(`^load on \\w+ +${load}$`, "m"));
});

test("adaptive meets the targets in the first 15 outages and overloads", async () => {
  const { code, stdout } = await gauntlet(
    "--class",
    "outage",
    "overload",
    "--draws",
    "15",
    "--preset",
    "adaptive",
  );
  expect(code, stdout).toBe(0);
});

test("adaptive meets the targets in the first 100 partial incidents", async () => {
  const { code, stdout } = await gauntlet("--class", "partial", "--draws", "100", "--preset", "adaptive");
  expect(code, stdout).toBe(0);
});
