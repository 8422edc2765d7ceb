// What the benchmark compares: buckstop under several configs, and the filters that it is held against.

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import asc from "assemblyscript/asc";
import { httpFilter, type Role } from "../../src/filter/envoy-filter.ts";
import { MODULE_0_2_0 } from "../../test/support/released.ts";

export interface Variant {
  filters: (role: Role) => object[];
  isBuckstop?: boolean;
  envoyArgs?: string[];
}

const READ_REQUEST = "proxy_get_header_map_pairs(0, OUT, OUT + 4);";
const READ_RESPONSE = "proxy_get_header_map_pairs(2, OUT, OUT + 4);";

/** A module with the four callbacks that every request of buckstop's goes through, and none of its logic. */
function emptySource(onRequest: string, onResponse: string): string {
  return `
@external("env", "proxy_get_header_map_pairs")
declare function proxy_get_header_map_pairs(section: u32, address: usize, size: usize): u32;

const OUT = memory.data(8, 8);
const RETURNED = memory.data(4096);

export function proxy_abi_version_0_2_1(): void {}
export function proxy_on_memory_allocate(size: usize): usize { return size > 4096 ? 0 : RETURNED; }
export function proxy_on_context_create(id: u32, plugin: u32): void {}
export function proxy_on_request_headers(id: u32, count: u32, isLast: u32): u32 { ${onRequest} return 0; }
export function proxy_on_response_headers(id: u32, count: u32, isLast: u32): u32 { ${onResponse} return 0; }
export function proxy_on_delete(id: u32): void {}
`;
}

async function emptyFilter(path: string, onRequest = "", onResponse = ""): Promise<Variant> {
  const source = emptySource(onRequest, onResponse);
  const { error, binary, stderr } = await asc.compileString(source, { optimizeLevel: 3, runtime: "stub" });
  if (error || !binary) throw new Error(`The empty filter does not compile:\n${stderr}`);
  writeFileSync(path, binary);
  return { filters: (role) => [httpFilter({ role }, path)] };
}

function buckstop(module: string, config: object = {}): Variant {
  return { filters: (role) => [httpFilter({ role, mode: "enforce", ...config }, module)], isBuckstop: true };
}

export type VariantName =
  "no filter" | "floor" | "reader" | "default" | "whole paths" | "awake" | "0.2.0 awake" | "debug lines on";

export async function buildVariants(module: string, folder: string): Promise<Record<VariantName, Variant>> {
  const awake = buckstop(module, { rest: false });
  return {
    "no filter": { filters: () => [] },
    floor: await emptyFilter(join(folder, "floor.wasm")),
    reader: await emptyFilter(join(folder, "reader.wasm"), READ_REQUEST, READ_RESPONSE),
    default: buckstop(module),
    "whole paths": buckstop(module, { nameByPath: true }),
    awake,
    "0.2.0 awake": buckstop(MODULE_0_2_0, { preset: "adaptive", rest: false }),
    "debug lines on": { ...awake, envoyArgs: ["--component-log-level", "wasm:debug"] },
  };
}
