#!/usr/bin/env node
import { Command, CommanderError } from "commander";
import { ExitCode, UserError } from "../errors.ts";
import { forTerminal } from "../io/escape.ts";
import { VERSION } from "../package.ts";
import { addAssessCommand } from "./commands/assess.ts";
import { addBlameCommand } from "./commands/blame.ts";
import { addCheckCommand } from "./commands/check.ts";
import { addDemoCommand } from "./commands/demo.ts";
import { addDrillCommand } from "./commands/drill.ts";
import { addEdgesCommand } from "./commands/edges.ts";
import { addImageCommand } from "./commands/image.ts";
import { addRenderCommand } from "./commands/render.ts";
import { addStatusCommand } from "./commands/status.ts";
import { examples, printNote } from "./output.ts";

// A reader that has seen enough, such as `head`, is no error.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE") throw error;
  process.exit();
});

const program = new Command("buckstop")
  .description("Stops retry storms in a service mesh: only the caller next to the fault retries.")
  .version(VERSION)
  .showHelpAfterError("(add --help for usage)")
  .addHelpText(
    "after",
    examples("buckstop demo", "buckstop assess traces.json", "buckstop render istio | kubectl apply -f -"),
  )
  .exitOverride();

addDemoCommand(program);
addDrillCommand(program);
addAssessCommand(program);
addRenderCommand(program);
addImageCommand(program);
addCheckCommand(program);
addStatusCommand(program);
addBlameCommand(program);
addEdgesCommand(program);

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? ExitCode.ok : ExitCode.unusable;
  } else if (error instanceof UserError) {
    printNote(`buckstop: ${error.message.split("\n").map(forTerminal).join("\n")}`);
    process.exitCode = ExitCode.unusable;
  } else {
    throw error;
  }
}
