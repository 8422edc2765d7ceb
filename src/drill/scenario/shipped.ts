/** The scenarios that come with the package, by name. */
import { existsSync, readdirSync, statSync } from "node:fs";
import { parse } from "node:path";
import { UserError } from "../../errors.ts";
import { nearest } from "../../io/nearest.ts";
import { packagePath } from "../../package.ts";

export function shippedNames(): string[] {
  return readdirSync(packagePath("scenarios"))
    .filter((file) => file.endsWith(".yaml"))
    .map((file) => parse(file).name)
    .sort();
}

export function shippedPath(name: string): string {
  return packagePath(`scenarios/${name}.yaml`);
}

/** The file that the user means. One of their own wins over a shipped scenario of the same name. */
export function findScenario(given: string): string {
  if (given === "-" || (existsSync(given) && !statSync(given).isDirectory())) return given;
  // As the docs of the package name them, from any folder.
  const name = /^(?:\.\/)?scenarios\/(.+)\.yaml$/.exec(given)?.[1] ?? given;
  const names = shippedNames();
  if (names.includes(name)) return shippedPath(name);
  if (/[./\\]/.test(given) || existsSync(given)) return given;
  const guess = nearest(given, names);
  const hint = guess === undefined ? '"buckstop drill --list" names those' : `did you mean "${guess}"?`;
  throw new UserError(`${given}: no such file, and no shipped scenario; ${hint}`);
}
