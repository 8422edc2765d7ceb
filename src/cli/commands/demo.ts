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
    .summary("watch real Envoy sidecars turn a 27x retry storm into 1.1x")
    .description(
      "Runs a chain of four services whose apps retry, without and with buckstop. " +
        "The last service is first flaky and then down.",
    )
    .addHelpText("after", examples("buckstop demo", "buckstop demo --runner model"))
    .action(run);
}
