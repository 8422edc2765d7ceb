// The floor: the least that a Wasm filter with these four callbacks can cost.

import { join } from "node:path";
import { writeFileSync } from "node:fs";
import asc from "assemblyscript/asc";

const SOURCE = `
export function proxy_abi_version_0_2_1(): void {}
export function proxy_on_memory_allocate(size: usize): usize { return 0; }
export function proxy_on_context_create(id: u32, parent: u32): void {}
export function proxy_on_request_headers(id: u32, count: u32, isLast: u32): u32 { return 0; }
export function proxy_on_response_headers(id: u32, count: u32, isLast: u32): u32 { return 0; }
export function proxy_on_delete(id: u32): void {}
`;

/** Returns the module's path. */
export async function buildFloor(folder: string): Promise<string> {
  const { error, binary } = await asc.compileString(SOURCE, { optimizeLevel: 3, runtime: "stub" });
  if (error || !binary) throw error;
  const path = join(folder, "floor.wasm");
  writeFileSync(path, binary);
  return path;
}
