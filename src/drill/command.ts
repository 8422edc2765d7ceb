import { printJson, printNote, printResult, writeOutput } from "../cli/output.ts";
import { ExitCode, UserError } from "../errors.ts";
import { forTerminal } from "../io/escape.ts";
import { runDrill } from "./drill.ts";
import { dockerLauncher, localLauncher } from "./envoy/launcher.ts";
import { envoyRunner } from "./envoy/runner.ts";
import { modelRunner } from "./model/runner.ts";
import { Progress } from "../cli/progress.ts";
import { renderReport } from "./report/html.ts";
import { formatDrill } from "./report/terminal.ts";
import type { Runner } from "./runner.ts";
import { lookUp } from "./scenario/problem.ts";
import { readScenario } from "./scenario/read.ts";
import type { Scenario } from "./scenario/types.ts";

export interface DrillCommandOptions {
  runner: "envoy" | "docker" | "model";
  envoy?: string;
  variant?: string[];
  seed?: number;
  maxRequests?: number;
  report?: string;
  json?: boolean;
}

async function chooseRunner({ runner, envoy }: DrillCommandOptions): Promise<Runner> {
  if (envoy !== undefined && runner !== "envoy")
    throw new UserError(`--envoy cannot go with --runner ${runner}`);
  if (runner === "model") return modelRunner();
  const launcher = await (runner === "docker" ? dockerLauncher : localLauncher)({
    envoy,
    onFetch: printNote,
  });
  return envoyRunner({ launcher });
}

function narrow(scenario: Scenario, { variant: names, seed }: DrillCommandOptions): Scenario {
  const byName = new Map(scenario.variants.map((variant) => [variant.name, variant]));
  const chosen = [...new Set(names ?? byName.keys())].map((name) =>
    lookUp(byName, name, "variant", ["--variant"]),
  );
  return { ...scenario, variants: chosen.map((variant) => ({ ...variant, seed: seed ?? variant.seed })) };
}

/** `buckstop drill` and `buckstop demo`. Returns the exit code. */
export async function drillCommand(path: string, options: DrillCommandOptions): Promise<number> {
  const scenario = narrow(await readScenario(path), options);
  const runner = await chooseRunner(options);
  if (process.stderr.isTTY && scenario.description) {
    printNote(`${scenario.description.split("\n").map(forTerminal).join("\n")}\n`);
  }

  const progress = new Progress(
    process.stderr,
    scenario.variants.map(({ name }) => name),
  );
  const result = await runDrill(scenario, runner, {
    maxRequests: options.maxRequests,
    onProgress: progress.show,
  }).finally(() => progress.clear());

  // First, so that a report that cannot be written does not cost the run.
  if (options.json) printJson(result);
  else printResult(formatDrill(result));
  if (options.report !== undefined) {
    await writeOutput(options.report, renderReport(scenario, result));
    printNote(`Wrote ${forTerminal(options.report)}`);
  }
  return result.passed ? ExitCode.ok : ExitCode.failed;
}
