/**
 * A proxy-wasm host that runs the built filter without Envoy.
 *
 *     const proxy = new ProxyHost({ node: { cluster: "cart" } });
 *     const inbound = proxy.createVm().createPlugin({ role: "inbound", mode: "enforce" });
 *     const stream = inbound.createStream();
 *     stream.requestHeaders({ ":method": "GET", ":path": "/" });
 *     const headers = stream.responseHeaders({ ":status": "503" });
 *     stream.close();
 *     proxy.metrics.sum("buckstop_verdicts_total", { reason: "own" });
 */
export { Flag, Status } from "./abi.ts";
export * from "./headers.ts";
export { judgeConfig } from "./judge-config.ts";
export type { Labels, Metric } from "./metrics.ts";
export { filterModule } from "./module.ts";
export type { Plugin } from "./plugin.ts";
export { ProxyHost } from "./proxy.ts";
export type { HostCall, HostCallHook, ProxyOptions } from "./state.ts";
export type { RequestResult, Route, Stream, StreamInfo } from "./stream.ts";
export type { Vm } from "./vm.ts";
