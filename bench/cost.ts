// What the filter costs in Envoy. See docs/performance.md.

import { mkdtempSync, rmSync, statSync } from "node:fs";
import { availableParallelism, tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { Argument, program } from "commander";
import { printJson, printNote, printResult } from "../src/cli/output.ts";
import { findProgram } from "../src/drill/envoy/find.ts";
import { formatTable } from "../src/io/table.ts";
import { modulePath } from "../src/package.ts";
import { buildBaseline } from "./cost/baselines.ts";
import type { Figure } from "./cost/bench.ts";
import { CASES } from "./cost/cases.ts";
import { luaFilter, noFilter, wasmFilter } from "./cost/sidecar.ts";

function misses({ median, atMost }: Figure): boolean {
  return atMost !== undefined && median > atMost;
}

function toRow(figure: Figure): string[] {
  const { name, median, quartiles, unit, atMost } = figure;
  const show = (value: number): string => value.toFixed(unit === "x" ? 3 : 1);
  const target = atMost === undefined ? "" : `at most ${atMost}: ${misses(figure) ? "MISSED" : "met"}`;
  return [name, `${show(median)} ${unit}`, quartiles?.map(show).join(" to ") ?? "", target];
}

program
  .name("npm run bench --")
  .description("Measures the filter's CPU, latency and memory in Envoy. Exits with 1 if a target is missed.")
  .addArgument(new Argument("[cases...]", "default: all").choices(Object.keys(CASES)))
  .option("--rounds <count>", "rounds of 2 s for each case", "9")
  .option("--module <path>", "measure this module instead of the built one")
  .option("--json", "print JSON")
  .parse();
const options = program.opts<{ rounds: string; module?: string; json?: boolean }>();
const rounds = Number(options.rounds);
const missing = ["wrk", "taskset", "openssl"].filter((name) => !findProgram(name));
if (missing.length > 0) program.error(`The benchmark needs Linux, and on PATH: ${missing.join(", ")}`);
if (availableParallelism() < 2) program.error("The benchmark needs two cores.");
if (!Number.isInteger(rounds) || rounds < 1) program.error("--rounds takes a whole number from 1.");

const folder = mkdtempSync(join(tmpdir(), "buckstop-bench-"));
process.on("exit", () => rmSync(folder, { recursive: true, force: true }));
const module = resolve(options.module ?? modulePath());
const floor = wasmFilter(await buildBaseline([], join(folder, "floor.wasm")));
const filters = { none: noFilter, floor, lua: luaFilter, buckstop: wasmFilter(module) };

const results: Record<string, Figure[]> = {};
function report(name: string, title: string, figures: Figure[]): void {
  results[name] = figures;
  const columns = [title, "median", "middle half", "target"].map((text) => ({ title: text }));
  if (!options.json) printResult(`${formatTable(columns, figures.map(toRow))}\n\n`);
}

report("module", "Module", [{ name: "size", unit: "KB", median: statSync(module).size / 1000, atMost: 64 }]);
for (const name of program.args.length > 0 ? program.args : Object.keys(CASES)) {
  printNote(`Measuring ${name}`);
  report(name, CASES[name]!.title, await CASES[name]!.run({ filters, module, rounds, folder }));
}
if (options.json) printJson(results);
process.exitCode = Object.values(results).flat().some(misses) ? 1 : 0;
