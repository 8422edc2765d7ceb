import { copyFileSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { formatAssessment, parseFailure, readInputs } from "../../src/assess/index.ts";
import { readScenario } from "../../src/drill/scenario/read.ts";
import { buckstop, scratchFolder } from "../support/cli.ts";
import { serve } from "../support/http.ts";
import { assessContent, dependencyList, fixture, saved } from "./support.ts";

const STORE = fixture("store.dependencies.json");

test("gzip on standard input gives JSON with the graph's counts", async () => {
  const input = gzipSync(readFileSync(STORE));
  const { code, stdout } = await buckstop(
    ["assess", "-", "--json", "--retries", "2", "--app-retries", "0", "--covered", "checkout,fraud"],
    { input },
  );
  expect(code).toBe(0);
  expect(JSON.parse(stdout)).toMatchObject({
    version: 1,
    graph: { services: 10, edges: 13 },
    unknown: [],
    summary: {
      today: { loadFactor: { max: 81 } },
      covered: { radius: { max: 3 } },
      buckstop: { loadFactor: { max: 3 } },
      adaptive: { loadFactor: { max: expect.closeTo(1.1) } },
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
  expect(stdout).toMatch(
    /^If accounts fails, 4 layers of retries send it at least 16x .* on every service it gets 1.1x\.\n/,
  );
  expect(stdout).toMatch(
    /\nAssessed on \d{4}-\d\d-\d\d from .*store.dependencies.json.*\n10 services, 13 edges, 1 root/,
  );
  expect(stdout).toMatch(/plain retries serve (99.\d|100.0)% .* and buckstop (9[89].\d|100.0)%/);
  expect(stdout).toMatch(/\nweb +4 +1 +16x +1.1x +accounts\n/);
  expect(stdout).toMatch(/\nplain retries +\+1,500% .*\n.*\npreset ownership +\+100% /);
  expect(stderr).toBe(`Wrote ${scenario}\nWrote ${report}\n`);
  expect(readFileSync(report, "utf8")).toContain("If accounts fails 100%");
  expect((await readScenario(scenario)).variants).toHaveLength(5);
});

test.each([
  ["--report", "named", (file) => file],
  ["--scenario", "found in a folder", dirname],
])("%s does not overwrite an input that is %s", async (option, _, inputOf) => {
  const file = join(scratchFolder(), "calls.json");
  copyFileSync(STORE, file);
  const { code, stderr } = await buckstop(["assess", inputOf(file), option, file]);
  expect([code, stderr]).toEqual([
    2,
    `buckstop: ${file}: is an input, and would be overwritten. Name another file.\n`,
  ]);
  expect(readFileSync(file)).toEqual(readFileSync(STORE));
  expect(readdirSync(dirname(file))).toEqual(["calls.json"]);
});

test("Prometheus gets --header and the window, and its warnings are shown", async () => {
  const metric = { source_workload: "a", destination_workload: "b" };
  const data = { resultType: "vector", result: [{ metric, value: [1, "9"] }] };
  let query;
  const port = await serve(async (request, response) => {
    query = new URLSearchParams(Buffer.concat(await request.toArray()).toString()).get("query");
    if (request.headers["x-scope-orgid"] !== "blue") response.writeHead(401);
    response.end(JSON.stringify({ status: "success", data, warnings: ["one store is away"] }));
  });
  const flags = ["--header", "X-Scope-OrgID: blue", "--window", "1w", "--json"];
  const { code, stdout, stderr } = await buckstop(["assess", `http://127.0.0.1:${port}`, ...flags]);
  expect([code, query]).toEqual([0, expect.stringContaining("[7d]")]);
  expect(JSON.parse(stdout).input.warnings).toEqual([expect.stringContaining("one store is away")]);
  expect(stderr).toContain("one store is away");
  expect(stdout + stderr).not.toContain("blue");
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
