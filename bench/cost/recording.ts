// The host calls that the filter makes for one request and its call, as seen on the loader host.

import { readFileSync } from "node:fs";
import { newTraceId, traceparent } from "../../src/drill/workload/identity.ts";
import { type HostCall, ProxyHost } from "../../src/host/index.ts";
import type { Traffic } from "./paired.ts";

export const KINDS = ["headers", "properties", "shared data", "counters and clock"] as const;
export type Kind = (typeof KINDS)[number];

export interface RecordedCall {
  name: string;
  kind: Kind;
  role: "inbound" | "outbound";
  callback: "request" | "response" | "delete";
  /** The header map, for a call that has one. */
  section: number;
  /** A header's name, or the path of a property. */
  key: string;
  /** What was written; for a read of shared data, what was found. */
  value: string;
}

/** Until the scores of a new dependency have settled. */
const WARM_UP_REQUESTS = 400;

function kindOf(name: string): Kind {
  if (name.includes("header")) return "headers";
  if (name.includes("property")) return "properties";
  return name.includes("shared_data") ? "shared data" : "counters and clock";
}

function describe({ name, args, vm }: HostCall): Omit<RecordedCall, "role" | "callback"> {
  const kind = kindOf(name);
  const textAt = (index: number): string => vm.memory.read(args[index]!, args[index + 1]!);
  const keyAt = kind === "headers" ? 1 : 0;
  const key = kind === "counters and clock" || name.endsWith("_pairs") ? "" : textAt(keyAt);
  const written = /_(add|replace|set)_/.test(name) ? textAt(keyAt + 2) : "";
  const value = name === "proxy_get_shared_data" ? (vm.proxy.sharedData.entry(key)?.value ?? "") : written;
  return { name, kind, section: args[0]!, key, value };
}

export function recordHostCalls(modulePath: string, path: Traffic): RecordedCall[] {
  const proxy = new ProxyHost({ module: new WebAssembly.Module(readFileSync(modulePath)) });
  const vm = proxy.createVm();
  const inbound = vm.createPlugin({ role: "inbound", mode: "enforce" });
  const outbound = vm.createPlugin({ role: "outbound", mode: "enforce" });
  let calls: RecordedCall[] = [];

  function record<T>(role: RecordedCall["role"], callback: RecordedCall["callback"], run: () => T): T {
    proxy.beforeHostCall = (call) => {
      // One such call serves 128 requests.
      if (call.name !== "random_get") calls.push({ ...describe(call), role, callback });
    };
    return run();
  }

  for (let id = 1; id <= WARM_UP_REQUESTS; id++) {
    calls = [];
    const sent = {
      ":method": "GET",
      ":path": path,
      ":authority": "db",
      traceparent: traceparent(newTraceId(id)),
      "x-request-id": `r${id}`,
    };
    const [request, call] = [inbound.createStream(), outbound.createStream({ cluster: "db" })];
    const { headers } = record("inbound", "request", () => request.requestHeaders(sent));
    record("outbound", "request", () => call.requestHeaders(headers));
    const status = { ":status": path === "/orders" ? "200" : "503" };
    const answer = record("outbound", "response", () => call.responseHeaders(status));
    record("outbound", "delete", () => call.close());
    record("inbound", "response", () => request.responseHeaders(answer));
    record("inbound", "delete", () => request.close());
  }
  return calls;
}
