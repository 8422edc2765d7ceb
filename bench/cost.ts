// What the filter costs in Envoy. See docs/performance.md.

import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, rmSync, statSync } from "node:fs";
import { availableParallelism, tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { Argument, program } from "commander";
import { wholeNumber } from "../src/cli/arguments.ts";
import { printJson, printNote, printResult } from "../src/cli/output.ts";
import { findProgram } from "../src/drill/envoy/find.ts";
import { formatTable } from "../src/io/table.ts";
import { modulePath } from "../src/package.ts";
import { CASES } from "./cost/cases.ts";
import { type Figure, misses } from "./cost/figures.ts";
import { LOAD_CORE } from "./cost/sidecar.ts";
import { TARGETS } from "./cost/targets.ts";
import { buildVariants } from "./cost/variants.ts";

function toRow(figure: Figure): string[] {
  const { name, median, quartiles, unit, atMost } = figure;
  const show = (value: number): string => value.toFixed(unit === "x" ? 3 : 1);
  const result = atMost !== undefined ? `at most ${atMost}: ${misses(figure) ? "MISSED" : "met"}` : "";
  return [name, `${show(median)} ${unit}`, quartiles?.map(show).join(" to ") ?? "", result];
}

const listOfCases = formatTable(
  [{ title: "Case" }, { title: "" }],
  Object.entries(CASES).map(([name, { title, isExtra }]) => [
    name,
    isExtra ? `${title} (only by name)` : title,
  ]),
);

program
  .name("npm run bench --")
  .description("Measures the filter's CPU, memory and latency in Envoy. Exits with 1 if a target is missed.")
  .addArgument(new Argument("[cases...]", "which to run").choices(Object.keys(CASES)))
  .option("--rounds <count>", "rounds for each case", wholeNumber(1, 1000), 9)
  .option("--module <path>", "measure this module instead of the built one")
  .option("--json", "print JSON")
  .addHelpText("after", `\n${listOfCases}`)
  .parse();
const options = program.opts<{ rounds: number; module?: string; json?: boolean }>();
const module = resolve(options.module ?? modulePath());
const missing = ["taskset", "openssl"].filter((name) => !findProgram(name));
if (missing.length > 0) program.error(`The benchmark needs Linux, and on PATH: ${missing.join(", ")}`);
if (availableParallelism() < 2) program.error("The benchmark needs two cores.");
if (!existsSync(module)) program.error(`There is no module at ${module}`);

const folder = mkdtempSync(join(tmpdir(), "buckstop-bench-"));
process.on("exit", () => rmSync(folder, { recursive: true, force: true }));
const bench = { module, variants: await buildVariants(module, folder), rounds: options.rounds, folder };
// This process sends the load, so it must keep off the core under measurement.
execFileSync("taskset", ["--all-tasks", "--cpu-list", "--pid", LOAD_CORE, String(process.pid)]);

const results: Record<string, Figure[]> = {};
function report(name: string, title: string, figures: Figure[]): void {
  results[name] = figures;
  const columns = [title, "median", "middle half", "target"].map((text) => ({ title: text }));
  if (!options.json) printResult(`${formatTable(columns, figures.map(toRow))}\n\n`);
}

const kilobytes = statSync(module).size / 1000;
report("module", "Module", [
  { name: "size", unit: "KB", median: kilobytes, atMost: TARGETS.moduleKilobytes },
]);
const usual = Object.keys(CASES).filter((name) => !CASES[name]!.isExtra);
for (const name of program.args.length > 0 ? program.args : usual) {
  printNote(`Measuring ${name}`);
  report(name, CASES[name]!.title, await CASES[name]!.run(bench));
}
if (options.json) printJson(results);
process.exitCode = Object.values(results).flat().some(misses) ? 1 : 0;
