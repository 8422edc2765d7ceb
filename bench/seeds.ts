/** Plays scenarios in the model under many seeds, so that no bound holds by the luck of one. */
import { Command } from "commander";
import { wholeNumber } from "../src/cli/arguments.ts";
import { runDrill } from "../src/drill/drill.ts";
import { modelRunner } from "../src/drill/model/runner.ts";
import type { Check } from "../src/drill/result.ts";
import { readScenario } from "../src/drill/scenario/read.ts";
import { shippedNames, shippedPath } from "../src/drill/scenario/shipped.ts";
import { formatTable } from "../src/io/table.ts";
import { cachingRunner } from "./cache.ts";
import { useModule } from "./module.ts";

const command = new Command("seeds")
  .description(
    "Print the range of each expectation that varies or is missed. Exits with 1 if any seed misses one.",
  )
  .argument("[files...]", "scenarios (default: every shipped one)")
  .option("--seeds <count>", "play the seeds from 1 to this", wholeNumber(1, 10_000), 20)
  .option("--module <file>", "another build of the filter")
  .option("--cache <folder>", "where to keep the results of runs without the filter", "gauntlet/cache")
  .parse();
const { seeds, module, cache } = command.opts<{ seeds: number; module?: string; cache: string }>();
const runner = cachingRunner(modelRunner(), cache);

/** One row for an expectation, from its check under each seed. None if it is always met with one value. */
function rowOf(checks: Check[]): string[][] {
  const sorted = checks.toSorted((a, b) => (a.actual ?? 0) - (b.actual ?? 0));
  const [least, most] = [sorted[0]!, sorted.at(-1)!];
  const missed = checks.flatMap(({ met }, index) => (met ? [] : [index + 1]));
  if (missed.length === 0 && least.found === most.found && seeds > 1) return [];
  const { variant, phase = "", measure, expected } = checks[0]!;
  const verdict = missed.length > 0 ? `MISSED with ${missed.join(" ")}` : "";
  return [[variant, phase, measure, expected, [...new Set([least.found, most.found])].join(" to "), verdict]];
}

for (const file of command.args.length > 0 ? command.args : shippedNames().map(shippedPath)) {
  const scenario = useModule(await readScenario(file), module);
  const runs: Check[][] = [];
  for (let seed = 1; seed <= seeds; seed++) {
    const variants = scenario.variants.map((variant) => ({ ...variant, seed }));
    const { checks, passed } = await runDrill({ ...scenario, variants }, runner);
    runs.push(checks);
    if (!passed) process.exitCode = 1;
  }
  const rows = runs[0]!.flatMap((_, index) => rowOf(runs.map((checks) => checks[index]!)));
  const columns = ["Variant", "Phase", "Measure", "Expected", "Found", ""].map((title) => ({ title }));
  console.log(
    `${file}: ${rows.length > 0 ? `\n${formatTable(columns, rows)}\n` : "the same with every seed"}`,
  );
}
