import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { formatAssessment, parseFailure, readInputs } from "../../src/assess/index.ts";
import { readScenario } from "../../src/drill/scenario/read.ts";
import { buckstop, scratchFolder } from "../support/cli.ts";
import { assessContent, dependencyList, fixture, saved } from "./support.ts";

const STORE = fixture("store.dependencies.json");

test("gzip on standard input gives JSON with the graph's counts", async () => {
  const input = gzipSync(readFileSync(STORE));
  const { code, stdout } = await buckstop(
    ["assess", "-", "--json", "--retries", "2", "--covered", "checkout,fraud"],
    { input },
  );
  expect(code).toBe(0);
  expect(JSON.parse(stdout)).toMatchObject({
    version: 1,
    graph: { services: 10, edges: 13 },
    summary: {
      today: { loadFactor: { max: 81 } },
      covered: { radius: { max: 3 } },
      buckstop: { loadFactor: { max: 3 } },
    },
  });
});

test("one run prints the tables, plays an outage, and writes a report and a drill", async () => {
  const [report, scenario] = ["report.html", "drill.yaml"].map((name) => join(scratchFolder(), name));
  const outputs = ["--report", report, "--scenario", scenario];
  const { code, stdout, stderr } = await buckstop([
    "assess",
    STORE,
    "--fail",
    "accounts",
    "--requests",
    "60",
    ...outputs,
  ]);
  expect(code).toBe(0);
  expect(stdout).toMatch(/^10 services, 13 edges, 1 root\n/);
  expect(stdout).toMatch(/\nweb +4 +1 +16x +2x +accounts\n/);
  expect(stdout).toMatch(/\nplain retries +\+1,500% .*\n.*\nbuckstop +\+100% /);
  expect(stderr).toBe(`Wrote ${scenario}\nWrote ${report}\n`);
  expect(readFileSync(report, "utf8")).toContain("If accounts fails 100%");
  expect((await readScenario(scenario)).variants).toHaveLength(4);
});

test("names cannot steer the terminal", async () => {
  const name = "x\u001b[2J\n\u202ey";
  const result = await assessContent([
    { parent: name, child: `${name}2` },
    { parent: `${name}2`, child: "z" },
  ]);
  const text = formatAssessment(result, 5);
  expect(text).toContain("x\\u001b[2J\\u000a\\u202ey");
  expect([...text].filter((character) => "\u001b\u202e".includes(character))).toEqual([]);
});

test("--fail takes a rate as a share or a percentage, and a name with a colon or without its namespace", async () => {
  const { graph } = await readInputs([
    saved([...dependencyList("a.shop>b.shop a.shop>b.test"), { parent: "a.shop", child: "db:5432" }]),
  ]);
  const parse = (text) => {
    const { service, rate } = parseFailure(graph, text);
    return `${service.name} ${rate}`;
  };
  expect(["a", "a:0.5", "db:5432", "db:5432:25%"].map(parse)).toEqual([
    "a.shop 1",
    "a.shop 0.5",
    "db:5432 1",
    "db:5432 0.25",
  ]);
  expect(() => parse("a:50")).toThrow('got the rate "50"');
  expect(() => parse("b")).toThrow("could be b.shop, b.test");
});
