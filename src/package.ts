import { existsSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { UserError } from "./errors.ts";

/** The path of a file that ships with the package. src/ and dist/ lie at the same depth. */
export function packagePath(relative: string): string {
  return fileURLToPath(new URL(`../${relative}`, import.meta.url));
}

export const VERSION = (JSON.parse(readFileSync(packagePath("package.json"), "utf8")) as { version: string })
  .version;

/** The path of the built filter. */
export function modulePath(): string {
  const path = packagePath("dist/buckstop.wasm");
  if (!existsSync(path)) throw new UserError(`${path} is missing. Run "npm run build" first.`);
  return path;
}
