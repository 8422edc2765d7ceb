import { printJson, printNote, printResult } from "./output.ts";
import { ExitCode, UserError } from "../errors.ts";
import { forTerminal } from "../io/escape.ts";
import { refuseToOverwrite, writeWhole } from "../io/files.ts";
import { formatTable } from "../io/table.ts";
import { modulePath } from "../package.ts";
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
import { findScenario, shippedNames, shippedPath } from "../drill/scenario/shipped.ts";
import { proxiesOf } from "../drill/scenario/topology.ts";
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

export async function listScenarios({ json }: Pick<PlayOptions, "json">): Promise<void> {
  const scenarios = await Promise.all(
    shippedNames().map(async (name) => {
      const path = shippedPath(name);
      const { name: title, description } = await readScenario(path);
      return { name, title, description, path };
    }),
  );
  if (json) return printJson({ version: 1, scenarios });
  printResult(
    formatTable(
      [{ title: "Name" }, { title: "Plays" }],
      scenarios.map(({ name, title }) => [name, title]),
    ),
  );
}

/** `buckstop drill` and `buckstop demo`. */
export async function playScenario(pathOrName: string, options: PlayOptions): Promise<void> {
  const path = findScenario(pathOrName);
  const whole = await readScenario(path);
  const modules = whole.variants.flatMap(proxiesOf).map(({ module }) => module);
  refuseToOverwrite([options.report], [path, options.envoy, modulePath(), ...new Set(modules)]);
  const scenario = narrow(whole, options);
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
    await writeWhole(options.report, renderReport(scenario, result));
    printNote(`Wrote ${forTerminal(options.report)}`);
  }
  if (!result.passed) process.exitCode = ExitCode.failed;
}
