export { writeWhole as writeOutput } from "../io/files.ts";

/** Results go to standard output. */
export function printResult(text: string): void {
  process.stdout.write(text.endsWith("\n") ? text : `${text}\n`);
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
