import { statSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { filterModule } from "../../src/host/index.ts";
import { modulePath, VERSION } from "../../src/package.ts";
import { Sidecar } from "./sidecar.ts";

describe("the module", () => {
  it("imports only what Envoy provides: no env.abort, and nothing that reaches the network", () => {
    const imports = WebAssembly.Module.imports(filterModule()).map(({ module, name }) => `${module}.${name}`);
    expect(imports.sort()).toEqual([
      "env.proxy_add_header_map_value",
      "env.proxy_define_metric",
      "env.proxy_get_buffer_bytes",
      "env.proxy_get_header_map_pairs",
      "env.proxy_get_log_level",
      "env.proxy_get_property",
      "env.proxy_get_shared_data",
      "env.proxy_increment_metric",
      "env.proxy_log",
      "env.proxy_record_metric",
      "env.proxy_remove_header_map_value",
      "env.proxy_replace_header_map_value",
      "env.proxy_send_local_response",
      "env.proxy_set_property",
      "env.proxy_set_shared_data",
      "wasi_snapshot_preview1.clock_time_get",
      "wasi_snapshot_preview1.random_get",
    ]);
  });

  it("exports no body callback, so Envoy never shows it a body", () => {
    const exports = WebAssembly.Module.exports(filterModule()).map(({ name }) => name);
    expect(exports.sort()).toEqual([
      "_initialize",
      "memory",
      "proxy_abi_version_0_2_1",
      "proxy_on_configure",
      "proxy_on_context_create",
      "proxy_on_delete",
      "proxy_on_memory_allocate",
      "proxy_on_request_headers",
      "proxy_on_response_headers",
      "proxy_on_response_trailers",
    ]);
  });

  it("is at most 80,000 bytes", () => {
    expect(statSync(modulePath()).size).toBeLessThanOrEqual(80_000);
  });

  it("reports the package's version", () => {
    const { metrics, proxy } = new Sidecar();
    expect(metrics.sumBy("buckstop_info", "version")).toEqual({ [VERSION]: 2 });
    expect(proxy.log[0]).toEqual({
      level: "info",
      message: `buckstop: version ${VERSION}, role inbound, mode enforce`,
    });
  });
});
