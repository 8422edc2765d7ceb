#!/usr/bin/env node
import { Command } from "commander";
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
import { reportFailure, watchForFailures } from "./failure.ts";
import { examples } from "./output.ts";

watchForFailures();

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

await program.parseAsync().catch(reportFailure);
