import { printJson, printNote, printResult, writeOutput } from "./output.ts";
import { ExitCode, UserError } from "../errors.ts";
import { forTerminal } from "../io/escape.ts";
import { runDrill } from "../drill/drill.ts";
import { dockerLauncher, localLauncher } from "../drill/envoy/launcher.ts";
import { envoyRunner } from "../drill/envoy/runner.ts";
import { modelRunner } from "../drill/model/runner.ts";
import { Progress } from "./progress.ts";
import { renderReport } from "../drill/report/html.ts";
import { formatDrill } from "../drill/report/terminal.ts";
import type { Runner } from "../drill/runner.ts";
import { lookUp } from "../drill/scenario/problem.ts";
import { readScenario } from "../drill/scenario/read.ts";
import type { Scenario } from "../drill/scenario/types.ts";

export interface PlayOptions {
  runner: "envoy" | "docker" | "model";
  envoy?: string;
  variant?: string[];
  seed?: number;
  maxRequests?: number;
  report?: string;
  json?: boolean;
}

async function chooseRunner({ runner, envoy }: PlayOptions): Promise<Runner> {
  if (envoy !== undefined && runner !== "envoy")
    throw new UserError(`--envoy cannot go with --runner ${runner}`);
  if (runner === "model") return modelRunner();
  const launcher = await (runner === "docker" ? dockerLauncher : localLauncher)({
    envoy,
    onFetch: printNote,
  });
  return envoyRunner({ launcher });
}

function narrow(scenario: Scenario, { variant: names, seed }: PlayOptions): Scenario {
  const byName = new Map(scenario.variants.map((variant) => [variant.name, variant]));
  const chosen = [...new Set(names ?? byName.keys())].map((name) =>
    lookUp(byName, name, "variant", ["--variant"]),
  );
  return { ...scenario, variants: chosen.map((variant) => ({ ...variant, seed: seed ?? variant.seed })) };
}

/** `buckstop drill` and `buckstop demo`. */
export async function playScenario(path: string, options: PlayOptions): Promise<void> {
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
  if (!result.passed) process.exitCode = ExitCode.failed;
}
