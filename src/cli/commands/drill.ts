import type { Command } from "commander";
import { UserError } from "../../errors.ts";
import { wholeNumber } from "../arguments.ts";
import { examples } from "../output.ts";
import { withRunOptions } from "../play-options.ts";
import type { PlayOptions } from "../play-scenario.ts";

async function run(scenario: string | undefined, options: PlayOptions & { list?: boolean }): Promise<void> {
  const { listScenarios, playScenario } = await import("../play-scenario.ts");
  if (options.list && scenario !== undefined) throw new UserError("--list takes no scenario");
  if (options.list) return listScenarios(options);
  if (scenario === undefined)
    throw new UserError('Name a scenario file, or one that "buckstop drill --list" shows.');
  await playScenario(scenario, options);
}

export function addDrillCommand(program: Command): void {
  withRunOptions(program.command("drill"))
    .summary("play an outage of your own services, with and without buckstop")
    .description(
      "Starts an Envoy and a small app for each service of a scenario, sends load, and prints the load on each " +
        "service and the share of requests served. Exits with 1 if an expectation is missed or a run is stopped.",
    )
    .argument("[scenario]", 'a YAML or JSON file, the name of a shipped scenario, or "-" for standard input')
    .option("--list", "list the shipped scenarios")
    .option("--variant <name>", "run only this variant; may be repeated", (name, names: string[] = []) => [
      ...names,
      name,
    ])
    .option("--seed <number>", "in place of the scenario's seed", wholeNumber(0, 0xffffffff))
    .option(
      "--max-requests <count>",
      "stop a variant when its services have received this many (default: 1000000)",
      wholeNumber(1, 1e9),
    )
    .addHelpText(
      "after",
      examples(
        "buckstop drill --list",
        "buckstop drill outage",
        "buckstop drill overload --report overload.html",
        "buckstop drill my-shop.yaml --runner model --variant with --json",
      ),
    )
    .action(run);
}
