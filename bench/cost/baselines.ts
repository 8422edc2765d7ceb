// Wasm filters with buckstop's four callbacks and none of its logic: they replay recorded host calls.
// With no calls to replay, that is the floor.

import { writeFileSync } from "node:fs";
import asc from "assemblyscript/asc";
import type { RecordedCall } from "./recording.ts";

/** Each host call, with the names of its arguments. A text takes two: its address and its size. */
const SIGNATURES: Record<string, string> = {
  proxy_get_header_map_pairs: "section out out",
  proxy_add_header_map_value: "section key value",
  proxy_replace_header_map_value: "section key value",
  proxy_remove_header_map_value: "section key",
  proxy_get_property: "key out out",
  proxy_set_property: "key value",
  proxy_get_shared_data: "ownKey out out out",
  proxy_set_shared_data: "ownKey value zero",
  proxy_define_metric: "zero ownKey metricOut",
  proxy_increment_metric: "metric one",
  proxy_record_metric: "metric one",
  clock_time_get: "monotonic one out",
};

function text(bytes: string): string[] {
  return [`memory.data<u8>([${[...Buffer.from(`${bytes}\0`, "latin1")].join()}])`, `${bytes.length}`];
}

/** Every call has a shared key or a metric of its own, so that requests cannot disturb each other. */
function argumentsOf(name: string, call: RecordedCall, index: number): string[] {
  const values: Record<string, string[]> = {
    section: [`${call.section}`],
    key: text(call.key),
    ownKey: text(`baseline_${String(index).padStart(4, "0")}`),
    value: text(call.value),
    metric: [`load<u32>(METRICS + ${4 * index})`],
    metricOut: [`METRICS + ${4 * index}`],
    out: ["OUT"],
    zero: ["0"],
    monotonic: ["1"],
    one: ["<i64>1"],
  };
  const signature = SIGNATURES[name];
  if (signature === undefined) throw new Error(`The baselines cannot replay ${name}.`);
  return signature.split(" ").flatMap((argument) => values[argument]!);
}

function statement(name: string, call: RecordedCall, index: number): string {
  return `${name}(${argumentsOf(name, call, index).join(", ")});`;
}

function preparation(call: RecordedCall, index: number): string {
  if (call.name === "proxy_get_shared_data") return statement("proxy_set_shared_data", call, index);
  return call.name.endsWith("_metric") ? statement("proxy_define_metric", call, index) : "";
}

function declaration([name, signature]: [string, string]): string {
  const types = signature.split(" ").flatMap((argument) => {
    if (/^(key|ownKey|value)$/.test(argument)) return ["usize", "usize"];
    return argument === "one" ? ["i64"] : ["usize"];
  });
  const parameters = types.map((type, index) => `p${index}: ${type}`).join(", ");
  const module = name.startsWith("proxy_") ? "env" : "wasi_snapshot_preview1";
  return `@external("${module}", "${name}") declare function ${name}(${parameters}): u32;`;
}

function source(calls: RecordedCall[]): string {
  const replay = (callback: RecordedCall["callback"]): string => {
    const [inbound, outbound] = ["inbound", "outbound"].map((role) =>
      calls
        .map((call, i) =>
          call.role === role && call.callback === callback ? statement(call.name, call, i) : "",
        )
        .join(""),
    );
    return `if (load<bool>(IS_INBOUND + id % 4096)) { ${inbound} } else { ${outbound} }`;
  };
  return `
${Object.entries(SIGNATURES).map(declaration).join("\n")}

const OUT = memory.data(8, 8);
const METRICS = memory.data(${4 * calls.length + 4}, 4);
const RETURNED = memory.data(4096);
const IS_INBOUND = memory.data(4096);
let inboundPlugin: u32 = 0;

export function proxy_abi_version_0_2_1(): void {}
export function proxy_on_memory_allocate(size: usize): usize { return size > 4096 ? 0 : RETURNED; }
export function proxy_on_configure(id: u32, size: u32): bool { ${calls.map(preparation).join("")} return true; }
export function proxy_on_context_create(id: u32, plugin: u32): void {
  if (inboundPlugin == 0) inboundPlugin = plugin; // The first stream of all is an inbound one.
  store<bool>(IS_INBOUND + id % 4096, plugin == inboundPlugin);
}
export function proxy_on_request_headers(id: u32, count: u32, isLast: u32): u32 { ${replay("request")} return 0; }
export function proxy_on_response_headers(id: u32, count: u32, isLast: u32): u32 { ${replay("response")} return 0; }
export function proxy_on_delete(id: u32): void { ${replay("delete")} }
`;
}

/** Returns the path, for convenience. */
export async function buildBaseline(calls: RecordedCall[], path: string): Promise<string> {
  const { error, binary, stderr } = await asc.compileString(source(calls), {
    optimizeLevel: 3,
    runtime: "stub",
  });
  if (error || !binary) throw new Error(`The baseline does not compile:\n${stderr}`);
  writeFileSync(path, binary);
  return path;
}
