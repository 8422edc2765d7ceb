// What the benchmark compares: buckstop under several configs, and the filters that it is held against.

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import asc from "assemblyscript/asc";
import { httpFilter, type Role } from "../../src/filter/envoy-filter.ts";
import { TYPES } from "../../src/filter/listener.ts";
import { MODULE_0_1_0 } from "../../test/support/released.ts";

export interface Variant {
  filters: (role: Role) => object[];
  isBuckstop?: boolean;
  envoyArgs?: string[];
}

const LUA = {
  name: "lua",
  typed_config: {
    "@type": `${TYPES}.extensions.filters.http.lua.v3.Lua`,
    default_source_code: {
      inline_string: `
function envoy_on_request(handle) local id = handle:headers():get("traceparent") end
function envoy_on_response(handle) local status = handle:headers():get(":status") end`,
    },
  },
};

const READ_REQUEST = "proxy_get_header_map_pairs(0, OUT, OUT + 4);";
const READ_RESPONSE = "proxy_get_header_map_pairs(2, OUT, OUT + 4);";
/** Without reading the request, and only from one on its way to the app. */
const REMOVE_MARK = "if (load<bool>(IS_INBOUND + (id & 4095))) proxy_remove_header_map_value(0, MARK, 13);";

/** A module with the four callbacks that every request of buckstop's goes through, and none of its logic. */
function emptySource(onRequest: string, onResponse: string): string {
  const onCreate = onRequest.includes("IS_INBOUND")
    ? "if (firstPlugin == 0) firstPlugin = plugin; store<bool>(IS_INBOUND + (id & 4095), plugin == firstPlugin);"
    : "";
  return `
@external("env", "proxy_remove_header_map_value")
declare function proxy_remove_header_map_value(section: u32, name: usize, size: usize): u32;
@external("env", "proxy_get_header_map_pairs")
declare function proxy_get_header_map_pairs(section: u32, address: usize, size: usize): u32;

const OUT = memory.data(8, 8);
const RETURNED = memory.data(4096);
const MARK = memory.data<u8>([${[...Buffer.from("buckstop-lift")].join()}]);
const IS_INBOUND = memory.data(4096);
let firstPlugin: u32 = 0;

export function proxy_abi_version_0_2_1(): void {}
export function proxy_on_memory_allocate(size: usize): usize { return size > 4096 ? 0 : RETURNED; }
export function proxy_on_context_create(id: u32, plugin: u32): void { ${onCreate} }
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
  | "no filter"
  | "floor"
  | "Lua"
  | "reads responses"
  | "reads responses, removes a mark"
  | "reads both"
  | "0.1.0"
  | "ownership"
  | "adaptive"
  | "adaptive, awake"
  | "debug lines on";

export async function buildVariants(module: string, folder: string): Promise<Record<VariantName, Variant>> {
  const awake = buckstop(module, { preset: "adaptive", rest: false });
  return {
    "no filter": { filters: () => [] },
    floor: await emptyFilter(join(folder, "floor.wasm")),
    Lua: { filters: () => [LUA] },
    "reads responses": await emptyFilter(join(folder, "responses.wasm"), "", READ_RESPONSE),
    "reads responses, removes a mark": await emptyFilter(
      join(folder, "mark.wasm"),
      REMOVE_MARK,
      READ_RESPONSE,
    ),
    "reads both": await emptyFilter(join(folder, "both.wasm"), READ_REQUEST, READ_RESPONSE),
    "0.1.0": buckstop(MODULE_0_1_0),
    ownership: buckstop(module, { preset: "ownership" }),
    adaptive: buckstop(module, { preset: "adaptive" }),
    "adaptive, awake": awake,
    "debug lines on": { ...awake, envoyArgs: ["--component-log-level", "wasm:debug"] },
  };
}
