import type { Command } from "commander";
import { packagePath } from "../../package.ts";
import { examples } from "../output.ts";
import { withRunOptions } from "../play-options.ts";
import type { PlayOptions } from "../play-scenario.ts";

async function run(options: PlayOptions): Promise<void> {
  const { playScenario } = await import("../play-scenario.ts");
  await playScenario(packagePath("scenarios/demo.yaml"), options);
}

export function addDemoCommand(program: Command): void {
  withRunOptions(program.command("demo"))
    .summary("watch real Envoy sidecars turn an 8x retry storm into 2x")
    .description(
      "Runs a chain of seven services, A to G, in which D fails: with plain retries, with a retry budget, " +
        "with error ownership, and with both.",
    )
    .addHelpText("after", examples("buckstop demo", "buckstop demo --runner model"))
    .action(run);
}
