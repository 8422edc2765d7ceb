import { readFileSync, statSync } from "node:fs";
import { UserError } from "../../errors.ts";
import { fileError } from "../../io/text.ts";

const MAX_MIB = 16;

const compiled = new Map<string, WebAssembly.Module>();

function compile(path: string): WebAssembly.Module {
  const stats = statSync(path);
  if (!stats.isFile() || stats.size > MAX_MIB * 2 ** 20) {
    throw new UserError(`${path}: not a file of at most ${MAX_MIB} MiB`);
  }
  const bytes = readFileSync(path);
  const module = WebAssembly.validate(bytes) && new WebAssembly.Module(bytes);
  if (module && WebAssembly.Module.exports(module).some(({ name }) => name === "proxy_on_configure"))
    return module;
  throw new UserError(`${path}: not a build of the filter`);
}

/** The module that a scenario names, compiled once for all its sidecars. */
export function compiledModule(path: string): WebAssembly.Module {
  try {
    if (!compiled.has(path)) compiled.set(path, compile(path));
    return compiled.get(path)!;
  } catch (error) {
    throw fileError(path, error);
  }
}
