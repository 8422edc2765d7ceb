import { writeFileSync } from "node:fs";
import { join } from "node:path";
import binaryen from "assemblyscript/binaryen";
import { scratchFolder } from "../support/cli.ts";

/** The path of a filter that loads, and traps in this callback. */
export function trappingModule(callback: "request_headers" | "response_headers") {
  const module = binaryen.parseText(`(module
    (memory (export "memory") 1)
    (func (export "proxy_abi_version_0_2_1"))
    (func (export "proxy_on_memory_allocate") (param i32) (result i32) (i32.const 1024))
    (func (export "proxy_on_${callback}") (param i32 i32 i32) (result i32) (unreachable)))`);
  const path = join(scratchFolder(), "trap.wasm");
  writeFileSync(path, module.emitBinary());
  module.dispose();
  return path;
}
