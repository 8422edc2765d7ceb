import type { Command } from "commander";
import { BLAME_METRICS, findBlame } from "../../fleet/blame.ts";
import { troubleOf } from "../../fleet/conclusion.ts";
import { findOnset } from "../../fleet/onset.ts";
import type { Question } from "../../fleet/read.ts";
import { showBlame } from "../../fleet/show-blame.ts";
import { addFleetCommand, type FleetOptions, printReport, readSources, toCount } from "../fleet-sources.ts";
import { examples, printResult } from "../output.ts";

const BLAME: Question = { metrics: BLAME_METRICS, prometheusSeconds: 300, watchSeconds: 10 };

async function blame(sources: string[], options: FleetOptions & { retries?: number }): Promise<void> {
  const reading = await readSources(sources, options, BLAME);
  const report = findBlame(reading.fleet, options.retries);
  const history = report.conclusion && (await reading.history?.(troubleOf(report.conclusion, reading.fleet)));
  const onset = history ? findOnset(history) : undefined;
  if (options.json) printReport(reading, { ...report, since: onset ?? null });
  else printResult(showBlame(report, reading.period, onset));
}

export function addBlameCommand(program: Command): void {
  addFleetCommand(program, "blame", BLAME)
    .description(
      "show who is failing or hanging now, which endpoints that reaches, and how much retries add to its load",
    )
    .option(
      "--retries <count>",
      "retries at each hop, for the estimate of requests prevented (default: as the stats show)",
      toCount(10),
    )
    .addHelpText(
      "after",
      examples(
        "buckstop blame --prometheus http://localhost:9090",
        "buckstop blame --prometheus http://localhost:9090 --at 2026-03-01T03:10:00Z --window 30m",
        "buckstop blame localhost:15000 localhost:15001",
        "buckstop blame after.txt --since before.txt",
      ),
    )
    .action(blame);
}
