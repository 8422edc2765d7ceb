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

// The targets for partial faults are missed, as docs/results.md says. This keeps the misses from growing.
test("adaptive loses no more than it is known to in the first 50 partial incidents", async () => {
  const { stdout } = await gauntlet("--class", "partial", "--draws", "50", "--preset", "adaptive");
  const found = (target: string) => Number(new RegExp(`${target} points +([\\d.]+)`).exec(stdout)?.[1]);
  expect(found("at most 0.3"), stdout).toBeLessThanOrEqual(0.55);
  expect(found("draws over 2"), stdout).toBeLessThanOrEqual(3);
  expect(found("none over 5"), stdout).toBeLessThanOrEqual(1);
});
