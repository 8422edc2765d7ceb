import type { Command } from "commander";
import { ExitCode } from "../../errors.ts";
import { findStatus, STATUS_METRICS } from "../../fleet/status.ts";
import type { Question } from "../../fleet/read.ts";
import { showStatus } from "../../fleet/show-status.ts";
import {
  addFleetCommand,
  type FleetOptions,
  ofWorkloads,
  printReport,
  readSources,
  workloadOption,
} from "../fleet-sources.ts";
import { examples, printResult } from "../output.ts";

const STATUS: Question = { metrics: STATUS_METRICS, prometheusSeconds: 3600 };

async function status(sources: string[], options: FleetOptions): Promise<void> {
  const reading = await readSources(sources, options, STATUS);
  const workloads = ofWorkloads(findStatus(reading.fleet), reading, options.workload);
  if (workloads.some(({ modes }) => modes.includes("inert"))) process.exitCode = ExitCode.failed;
  if (options.json)
    printReport(reading, { workloads, podsWithoutFilter: reading.withoutFilter, draining: reading.draining });
  else printResult(showStatus(workloads, reading));
}

export function addStatusCommand(program: Command): void {
  addFleetCommand(program, "status", STATUS)
    .description(
      "show what each workload runs, where retries are made, and what enforcing would save and cost",
    )
    .addOption(workloadOption())
    .addHelpText(
      "after",
      examples(
        "buckstop status --prometheus http://localhost:9090 --window 7d",
        "buckstop status localhost:15000",
        "kubectl exec deploy/cart -c istio-proxy -- pilot-agent request GET stats | buckstop status -",
      ),
    )
    .action(status);
}
