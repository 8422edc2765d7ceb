/** How the command ends when it cannot do its work. Only a fault of our own keeps its stack trace. */
import { CommanderError } from "commander";
import { ExitCode, isOutOfAddressSpace, UserError } from "../errors.ts";
import { forTerminal } from "../io/escape.ts";
import { fileError } from "../io/text.ts";
import { printNote } from "./output.ts";

const NO_ADDRESS_SPACE =
  "too little address space to start WebAssembly. Raise `ulimit -v`, or set NODE_OPTIONS=--disable-wasm-trap-handler.";

let hasComplained = false;

/** Once, since what fails next is a consequence. */
function complain(message: string): void {
  if (hasComplained) return;
  hasComplained = true;
  printNote(`buckstop: ${message.split("\n").map(forTerminal).join("\n")}`);
  // At the very end, so that it outranks whatever the command goes on to find.
  process.once("exit", () => (process.exitCode = ExitCode.unusable));
}

export function reportFailure(error: unknown): void {
  if (error instanceof CommanderError)
    process.exitCode = error.exitCode === 0 ? ExitCode.ok : ExitCode.unusable;
  else if (isOutOfAddressSpace(error)) complain(NO_ADDRESS_SPACE);
  else if (error instanceof UserError) complain(error.message);
  else throw error;
}

/** For failures that reach no command's action. */
export function watchForFailures(): void {
  // The command goes on, so that the files it was asked for are still written.
  process.stdout.on("error", (error) => complain(fileError("standard output", error).message));
  // With no place left to say so, notes are lost and results are not.
  process.stderr.on("error", () => {});
  // Node's `fetch` starts WebAssembly too, in a promise that nothing waits for.
  process.on("unhandledRejection", (error) => {
    reportFailure(error);
    process.exit();
  });
}
