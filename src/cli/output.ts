import { fstatSync, writeFileSync } from "node:fs";

/** Results go to standard output. */
export function printResult(text: string): void {
  const lines = text.endsWith("\n") ? text : `${text}\n`;
  if (!fstatSync(process.stdout.fd).isFile()) return void process.stdout.write(lines);
  // When a disk fills up in the middle of a write, process.stdout drops the rest without a word.
  try {
    writeFileSync(process.stdout.fd, lines);
  } catch (error) {
    process.stdout.emit("error", error);
  }
}

export function printJson(value: unknown): void {
  printResult(JSON.stringify(value, null, 2));
}

/** Progress, hints and warnings go to standard error. */
export function printNote(text: string): void {
  process.stderr.write(`${text}\n`);
}

/** The closing section of a command's help. */
export function examples(...commands: string[]): string {
  return `\nExamples:\n${commands.map((command) => `  $ ${command}`).join("\n")}`;
}
