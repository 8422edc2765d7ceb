import { execFile } from "node:child_process";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { draw, type IncidentClass, PLAIN } from "../../bench/gauntlet/draw.ts";
import { play, type Played } from "../../bench/gauntlet/play.ts";
import { judge } from "../../bench/gauntlet/targets.ts";
import { modelRunner } from "../../src/drill/model/runner.ts";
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

function playDraw(incidentClass: IncidentClass, number: number, others = {}): Promise<Played> {
  return play(
    draw({ incidentClass, seed: 1, number, contenders: { adaptive: {}, ...others } }),
    modelRunner(),
  );
}

test.each<[IncidentClass, number[]]>([
  ["partial", [1, 2, 3, 4, 5, 6, 7, 8, 9, 10]],
  ["outage", [1, 2, 3, 4, 5, 26, 28]],
  ["overload", [1, 22, 40]],
  ["short", [1, 3, 6, 8]],
])("%s draws %j meet every target", async (incidentClass, numbers) => {
  const all: Played[] = [];
  for (const number of numbers) all.push(await playDraw(incidentClass, number));
  const verdicts = judge(incidentClass, all, "adaptive");
  expect(verdicts.map(({ met }) => met)).toContain(true);
  expect(verdicts.filter(({ met }) => met === false)).toEqual([]);
});

// These fall short, as docs/results.md says. They must get no worse.
test.each([
  [100, 18.5],
  [219, 4],
  [58, 14.5],
  [152, 4.5],
])("partial draw %d loses at most %d points, and recovers", async (number, points) => {
  const { lost, failedAfterwards } = (await playDraw("partial", number)).figures.adaptive;
  expect(lost).toBeLessThanOrEqual(points);
  expect(failedAfterwards).toBe(0);
});

test.each<[IncidentClass, number, number]>([
  ["outage", 48, 1.25],
  ["overload", 16, 4.5],
])("%s draw %d gets at most %dx", async (incidentClass, number, load) => {
  const withoutTheStorm = { [PLAIN]: { filter: false, load: { requests: 1 } } };
  const { figures } = await playDraw(incidentClass, number, withoutTheStorm);
  expect(figures.adaptive.load).toBeLessThanOrEqual(load);
});
