import { readFileSync } from "node:fs";
import { modulePath } from "../package.ts";

let compiled: WebAssembly.Module | undefined;

/** The built filter, compiled once for all VMs. */
export function filterModule(): WebAssembly.Module {
  compiled ??= new WebAssembly.Module(readFileSync(modulePath()));
  return compiled;
}
