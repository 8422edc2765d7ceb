// Wasm filters with buckstop's four callbacks and none of its logic.

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import asc from "assemblyscript/asc";

const READ_HEADERS = "getPairs(section, OUT, OUT + 4);";
const ADD_TOKEN = "if (section == 0 && isInbound(id)) replace(0, BAGGAGE, 7, BAGGAGE, 7);";

/** What each does in the two header callbacks. */
const BODIES = {
  /** The least that a Wasm filter can cost. */
  floor: "",
  /** The least that any filter can cost which sees headers both ways and passes a token on. */
  headers: READ_HEADERS + ADD_TOKEN,
};

function source(body: string): string {
  return `
@external("env", "proxy_get_header_map_pairs")
declare function getPairs(section: u32, address: usize, size: usize): u32;
@external("env", "proxy_replace_header_map_value")
declare function replace(section: u32, name: usize, nameSize: usize, value: usize, valueSize: usize): u32;

const OUT = memory.data(8);
const BAGGAGE = memory.data<u8>([${[...Buffer.from("baggage")].join()}]);
const PAIRS = memory.data(4096);
const INBOUND_STREAMS = memory.data(4096);
let inboundPlugin: u32 = 0;

function isInbound(id: u32): bool { return load<bool>(INBOUND_STREAMS + id % 4096); }
function onHeaders(id: u32, section: u32): u32 { ${body} return 0; }

export function proxy_abi_version_0_2_1(): void {}
export function proxy_on_memory_allocate(size: usize): usize { return size > 4096 ? 0 : PAIRS; }
export function proxy_on_context_create(id: u32, plugin: u32): void {
  if (inboundPlugin == 0) inboundPlugin = plugin; // The first stream of all is an inbound one.
  store<bool>(INBOUND_STREAMS + id % 4096, plugin == inboundPlugin);
}
export function proxy_on_request_headers(id: u32, count: u32, isLast: u32): u32 { return onHeaders(id, 0); }
export function proxy_on_response_headers(id: u32, count: u32, isLast: u32): u32 { return onHeaders(id, 2); }
export function proxy_on_delete(id: u32): void {}
`;
}

/** Returns the module's path. */
export async function buildBaseline(name: keyof typeof BODIES, folder: string): Promise<string> {
  const { error, binary } = await asc.compileString(source(BODIES[name]), {
    optimizeLevel: 3,
    runtime: "stub",
  });
  if (error || !binary) throw error;
  const path = join(folder, `${name}.wasm`);
  writeFileSync(path, binary);
  return path;
}
