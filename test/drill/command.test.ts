import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { PassThrough } from "node:stream";
import { expect, test } from "vitest";
import { Progress } from "../../src/cli/progress.ts";
import { findScenario } from "../../src/drill/scenario/shipped.ts";
import { packagePath } from "../../src/package.ts";
import { buckstop, scratchFolder } from "../support/cli.ts";

const SCENARIO = `
name: "shop\\e[2J"
defaults: { retries: 1 }
filter: { preset: ownership }
services: { A: { calls: [B] }, B: { calls: [C] }, C: }
faults: [{ service: C, errors: 100% }]
load: { requests: 10 }
`;

const drill = (input: string | Buffer, ...args: string[]) =>
  buckstop(["drill", "-", "--runner", "model", ...args], { input });

test("demo shows a flaky service and an outage under retries in app code, without and with buckstop", async () => {
  const { code, stdout, stderr } = await buckstop(["demo", "--runner", "model"]);
  const [, flaky, outage] = stdout.split(/^(?:flaky|outage, settled) +without buckstop +with buckstop$/m);
  expect(flaky).toMatch(/served +100% +100%\n/);
  expect(outage).toMatch(/load on db +27\.00x +1\.[01]\dx\n/);
  expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
});

test("--list names the shipped scenarios, and a name runs one", async () => {
  const [list, run] = await Promise.all([
    buckstop(["drill", "--list"]),
    buckstop(["drill", "chain", "--runner", "model"]),
  ]);
  expect(list.stdout).toMatch(/^chain +Uber's chain$/m);
  expect(run).toMatchObject({ code: 0, stdout: expect.stringContaining("Uber's chain (the model") });
});

test("a name is the user's own file if there is one, else a shipped scenario, else a mistake", () => {
  expect(findScenario("LICENSE")).toBe("LICENSE");
  expect(findScenario("hang")).toBe(packagePath("scenarios/hang.yaml"));
  expect(findScenario("mine/hang.yaml")).toBe("mine/hang.yaml");
  expect(() => findScenario("overlaod")).toThrow('no shipped scenario; did you mean "overload"?');
});

test("--report refuses to overwrite the scenario", async () => {
  const path = join(scratchFolder(), "shop.yaml");
  writeFileSync(path, SCENARIO);
  const { code, stdout, stderr } = await buckstop(["drill", path, "--runner", "model", "--report", path]);
  expect({ code, stdout }).toEqual({ code: 2, stdout: "" });
  expect(stderr).toContain("is an input, and would be overwritten");
  expect(readFileSync(path, "utf8")).toBe(SCENARIO);
});

test("a missed expectation is printed under the table, and the exit code is 1", async () => {
  const { code, stdout } = await drill(`${SCENARIO}expect: [{ load: { C: { max: 3 } } }]`);
  expect(stdout).toBe(String.raw`shop\u001b[2J (the model, seed 1)

               without   with
load on A        1.00x  1.00x
load on B        2.00x  1.00x
load on C        4.00x  2.00x
served              0%     0%
requests sent       10     10

Load is requests received per request sent.
1 of 2 expectations met.
  missed: without: load on C: expected at most 3, found 4
`);
  expect(code).toBe(1);
});

test("--json gives the chosen variant and seed, from a file as PowerShell saves it", async () => {
  const saved = Buffer.from(`\ufeff${SCENARIO.replaceAll("\n", "\r\n")}`, "utf16le");
  const { code, stdout } = await drill(saved, "--json", "--variant", "with", "--seed", "7");
  expect(JSON.parse(stdout)).toMatchObject({
    version: 1,
    seed: 7,
    passed: true,
    variants: [
      { name: "with", overall: { services: { C: { received: 20, load: 2, verdicts: { own: 20 } } } } },
    ],
  });
  expect(code).toBe(0);
});

test("a run that is stopped at the cap says so, and fails", async () => {
  const { code, stdout } = await drill(SCENARIO, "--max-requests", "50");
  expect(stdout).toContain('"without" was stopped when its services had received 50 requests');
  expect(code).toBe(1);
});

test("a report that cannot be written does not cost the results", async () => {
  const path = join(scratchFolder(), "missing", "report.html");
  const { code, stdout, stderr } = await drill(SCENARIO, "--report", path);
  expect(stdout).toContain("load on C");
  expect({ code, stderr }).toEqual({ code: 2, stderr: `buckstop: ${path}: no such file or folder\n` });
});

test("a mistake gets one line and the exit code 2", async () => {
  expect(await drill(SCENARIO, "--variant", "wiht")).toEqual({
    code: 2,
    stdout: "",
    stderr: 'buckstop: --variant: no variant named "wiht"; did you mean "with"?\n',
  });
});

test("progress is written to a terminal when it changes", () => {
  const terminal: any = Object.assign(new PassThrough(), {
    isTTY: true,
    clearLine() {},
    cursorTo: () => terminal.write("\r"),
  });
  const progress = new Progress(terminal, ["without", "with"]);
  for (const share of [0, 0.5, 0.501]) progress.show("with", share);
  progress.clear();
  expect(String(terminal.read())).toBe("\r2/2 with: starting\r2/2 with: [##########..........] 50%\r");
});
