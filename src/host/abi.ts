/** The numbers of the proxy-wasm ABI, version 0.2.1, and of Envoy's response flags. */

export const Status = {
  ok: 0,
  notFound: 1,
  badArgument: 2,
  invalidMemoryAccess: 6,
  casMismatch: 8,
  internalFailure: 10,
} as const;

export const Errno = { success: 0, fault: 21, notSupported: 58 } as const;

export const MapType = { requestHeaders: 0, responseHeaders: 2, responseTrailers: 3 } as const;

export const MetricType = { counter: 0, gauge: 1, histogram: 2 } as const;

export const PLUGIN_CONFIGURATION = 7;

export const CONTINUE = 0;

export const LOG_LEVELS = ["trace", "debug", "info", "warn", "error", "critical"] as const;

/** The bits of `response.flags`, under their names in Envoy's access log. */
export const Flag = {
  /** No healthy upstream. */
  UH: 0x2,
  /** Upstream timeout. */
  UT: 0x4,
  /** Upstream reset the stream. */
  UR: 0x10,
  /** Upstream connection failure. */
  UF: 0x20,
  /** Upstream closed the connection. */
  UC: 0x40,
  /** A circuit breaker refused the request or its retry. */
  UO: 0x80,
  /** No route. */
  NR: 0x100,
  /** Downstream closed the connection (HTTP/1). */
  DC: 0x4000,
  /** Retry limit exceeded. */
  URX: 0x8000,
  /** Upstream protocol error. */
  UPE: 0x800000,
  /** Downstream reset the stream (HTTP/2). */
  DR: 0x10000000,
} as const;

/** What the module exports. */
export interface Callbacks {
  memory: { buffer: ArrayBuffer };
  _initialize(): void;
  proxy_on_memory_allocate(size: number): number;
  proxy_on_context_create(context: number, parent: number): void;
  proxy_on_configure(context: number, size: number): number;
  proxy_on_request_headers(context: number, count: number, endOfStream: number): number;
  proxy_on_response_headers(context: number, count: number, endOfStream: number): number;
  proxy_on_response_trailers(context: number, count: number): number;
  proxy_on_delete(context: number): void;
}
