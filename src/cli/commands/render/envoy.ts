import type { Command } from "commander";
import { formatEnvoyPieces, renderEnvoy } from "../../../deploy/render-envoy.ts";
import { readModule } from "../../../filter/module-file.ts";
import { modulePath } from "../../../package.ts";
import { examples, printJson, printResult } from "../../output.ts";
import { addTarget, type ConfigFlags, configOf, LIBRARY_CLAIMS } from "./flags.ts";

const JSON_VERSION = 1;

async function printEnvoy(flags: ConfigFlags): Promise<void> {
  const path = flags.module ?? modulePath();
  // The path is Envoy's, and may be on another machine. The module there is then taken to be this package's.
  const module = await readModule(path).catch(() => readModule());
  const pieces = renderEnvoy({
    config: await configOf(flags, module),
    modulePath: path,
    libraryClaims: flags.libraryClaims,
  });
  if (flags.json) printJson({ version: JSON_VERSION, ...pieces });
  else printResult(formatEnvoyPieces(pieces));
}

export function addRenderEnvoy(render: Command): void {
  addTarget(render, "envoy")
    .description("print the filter entries and stats tags for plain Envoy")
    .option("--service <name>", "the name in claims and metrics (default: from Envoy's node)")
    .option("--module <path>", "where Envoy finds the module (default: in this package)")
    .option(...LIBRARY_CLAIMS)
    .addHelpText("after", examples("buckstop render envoy --mode enforce --module /etc/envoy/buckstop.wasm"))
    .action(printEnvoy);
}
