// The Envoy under measurement: client -> inbound listener -> outbound listener -> answer. No app lies between
// the listeners, so all the CPU time is Envoy's.

import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { httpFilter, ROUTER_TYPE, statsTags } from "../../src/filter/envoy-filter.ts";
import { findEnvoy } from "../../src/drill/envoy/find.ts";
import { type Envoy, socketAddress, startEnvoy } from "../../src/drill/envoy/process.ts";
import { freePort } from "./port.ts";

const TYPE = "type.googleapis.com/envoy.extensions";
/** Every Envoy under measurement shares this core, and so shares its noise. */
const ENVOY_CORE = "0";
export const LOAD_CORE = "1";

export type Filter = (role: "inbound" | "outbound") => object[];

export const noFilter: Filter = () => [];

export function wasmFilter(module: string): Filter {
  return (role) => [httpFilter({ role, mode: "enforce" }, module)];
}

const LUA = `
function envoy_on_request(handle) local id = handle:headers():get("traceparent") end
function envoy_on_response(handle) local status = handle:headers():get(":status") end`;

export const luaFilter: Filter = () => [
  {
    name: "lua",
    typed_config: { "@type": `${TYPE}.filters.http.lua.v3.Lua`, default_source_code: { inline_string: LUA } },
  },
];

export interface Certificate {
  certificate_chain: { filename: string };
  private_key: { filename: string };
}

export interface Setup {
  workers?: number;
  /** The port of a dependency. Without one, the outbound listener answers directly. */
  dependency?: number;
  /** The port of an HTTP/2 server that holds requests to /hold open. */
  holder?: number;
  /** Turns on TLS in and out, and access logs on both listeners. */
  certificate?: Certificate;
}

const ANSWERS = [
  { match: { prefix: "/fail" }, direct_response: { status: 503, body: { inline_string: "down" } } },
  { match: { prefix: "/" }, direct_response: { status: 200, body: { inline_string: "ok" } } },
];

function routeTo(cluster: string, prefix = "/"): object {
  return { match: { prefix }, route: { cluster, timeout: "0s" } };
}

function tls(side: "Upstream" | "Downstream", context: object): object {
  const type = `${TYPE}.transport_sockets.tls.v3.${side}TlsContext`;
  return { name: "tls", typed_config: { "@type": type, common_tls_context: context } };
}

interface ListenerOptions {
  port?: number;
  filters?: object[];
  certificate?: Certificate;
  logs?: boolean;
}

function listener(name: string, routes: object[], options: ListenerOptions): object {
  const log = { "@type": `${TYPE}.access_loggers.file.v3.FileAccessLog`, path: "/dev/null" };
  const manager = {
    "@type": `${TYPE}.filters.network.http_connection_manager.v3.HttpConnectionManager`,
    stat_prefix: name,
    stream_idle_timeout: "0s",
    access_log: options.logs ? [{ name: "log", typed_config: log }] : [],
    route_config: { virtual_hosts: [{ name, domains: ["*"], routes }] },
    http_filters: [...(options.filters ?? []), { name: "router", typed_config: { "@type": ROUTER_TYPE } }],
  };
  return {
    name,
    address: socketAddress(options.port ?? 0),
    enable_reuse_port: false,
    connection_balance_config: { exact_balance: {} },
    filter_chains: [
      {
        filters: [{ name: "http", typed_config: manager }],
        transport_socket:
          options.certificate && tls("Downstream", { tls_certificates: [options.certificate] }),
      },
    ],
  };
}

function cluster(name: string, port: number, more: object = {}): object {
  const endpoints = [{ lb_endpoints: [{ endpoint: { address: socketAddress(port) } }] }];
  return {
    name,
    circuit_breakers: { thresholds: [{ max_requests: 100_000, max_pending_requests: 100_000 }] },
    load_assignment: { cluster_name: name, endpoints },
    ...more,
  };
}

const HTTP2 = {
  typed_extension_protocol_options: {
    "envoy.extensions.upstreams.http.v3.HttpProtocolOptions": {
      "@type": `${TYPE}.upstreams.http.v3.HttpProtocolOptions`,
      explicit_http_config: { http2_protocol_options: {} },
    },
  },
};

async function startPinned(core: string, resources: object, workers = 1): Promise<Envoy> {
  const path = await findEnvoy();
  const launcher = {
    name: "Envoy",
    stopSignal: "KILL" as const,
    command: (args: string[], { folder }: { folder: string }) => [
      ...["sh", "-c", 'echo $$ > "$0"; exec "$@"', join(folder, "pid")],
      ...["taskset", "--cpu-list", core, path, ...args],
    ],
  };
  return startEnvoy(
    { node: { id: "bench" }, stats_config: { stats_tags: statsTags() }, static_resources: resources },
    { launcher, workers },
  );
}

/** A dependency that runs on the other core and is not measured. */
export function startDependency(certificate?: Certificate): Promise<Envoy> {
  return startPinned(LOAD_CORE, { listeners: [listener("answer", ANSWERS, { certificate })] });
}

export class Sidecar {
  private constructor(
    readonly envoy: Envoy,
    readonly url: string,
    private readonly proc: string,
  ) {}

  static async start(filter: Filter, { workers, dependency, holder, certificate }: Setup): Promise<Sidecar> {
    const port = await freePort();
    const logs = certificate !== undefined;
    const inbound = [...(holder ? [routeTo("holder", "/hold")] : []), routeTo("app")];
    const outbound = dependency ? [routeTo("dependency")] : ANSWERS;
    const secured = { transport_socket: certificate && tls("Upstream", {}) };
    const resources = {
      listeners: [
        listener("inbound", inbound, { filters: filter("inbound"), certificate, logs }),
        listener("outbound", outbound, { filters: filter("outbound"), port, logs }),
      ],
      clusters: [
        cluster("app", port),
        ...(dependency ? [cluster("dependency", dependency, secured)] : []),
        ...(holder ? [cluster("holder", holder, HTTP2)] : []),
      ],
    };
    const envoy = await startPinned(ENVOY_CORE, resources, workers);
    const url = `${certificate ? "https" : "http"}://127.0.0.1:${envoy.port("inbound")}`;
    return new Sidecar(envoy, url, `/proc/${readFileSync(join(envoy.folder, "pid"), "utf8").trim()}`);
  }

  cpuMicroseconds(): number {
    const threads = readdirSync(`${this.proc}/task`);
    const times = threads.map((id) => parseInt(readFileSync(`${this.proc}/task/${id}/schedstat`, "utf8")));
    return times.reduce((sum, time) => sum + time) / 1000;
  }

  residentMegabytes(): number {
    return (Number(/VmRSS:\s*(\d+)/.exec(readFileSync(`${this.proc}/status`, "utf8"))![1]) * 1024) / 1e6;
  }

  async metric(name: string): Promise<number[]> {
    return (await this.envoy.metrics()).filter((sample) => sample.name === name).map(({ value }) => value);
  }
}
