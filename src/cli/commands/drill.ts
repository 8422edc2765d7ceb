import type { Command } from "commander";
import { wholeNumber } from "../arguments.ts";
import { examples } from "../output.ts";
import { withRunOptions } from "../play-options.ts";
import type { PlayOptions } from "../play-scenario.ts";

async function run(path: string, options: PlayOptions): Promise<void> {
  const { playScenario } = await import("../play-scenario.ts");
  await playScenario(path, options);
}

export function addDrillCommand(program: Command): void {
  withRunOptions(program.command("drill"))
    .summary("play an outage of your own services, with and without buckstop")
    .description(
      "Starts an Envoy and a small app for each service of a scenario, sends load, and prints the load on each " +
        "service and the share of requests served. Exits with 1 if an expectation is missed or a run is stopped.",
    )
    .argument("<scenario>", 'a YAML or JSON file, or "-" for standard input')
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
        "buckstop drill scenarios/chain.yaml",
        "buckstop drill scenarios/overload.yaml --report overload.html",
        "buckstop drill my-shop.yaml --runner model --variant with --json",
      ),
    )
    .action(run);
}
