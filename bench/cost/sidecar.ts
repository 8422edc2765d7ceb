// The Envoy under measurement: caller -> inbound listener -> outbound listener -> dependency. No app lies between
// the listeners, so all the CPU time is Envoy's.

import { readdirSync, readFileSync } from "node:fs";
import { connect, type Socket } from "node:net";
import { join } from "node:path";
import { connect as connectTls } from "node:tls";
import { findEnvoy } from "../../src/drill/envoy/find.ts";
import { type Envoy, type EnvoyOptions, startEnvoy } from "../../src/drill/envoy/process.ts";
import { type Role, statsTags } from "../../src/filter/envoy-filter.ts";
import {
  fileAccessLog,
  httpListener,
  type ListenerOptions,
  ONLY_HTTP2,
  routeTo,
  socketAddress,
  staticCluster,
  TYPES,
  upstreamProtocol,
} from "../../src/filter/listener.ts";
import { freePort } from "./port.ts";
import type { TrafficName } from "./traffic.ts";
import type { Variant } from "./variants.ts";

/** Every Envoy under measurement shares this core, and so shares its noise. */
export const ENVOY_CORE = "0";
export const LOAD_CORE = "1";

/** The files of a self-signed certificate. */
export interface Certificate {
  certificate: string;
  key: string;
}

export interface Setup {
  /** Makes it a proxy with one listener in this role, instead of a sidecar with two. */
  role?: "edge" | "relay";
  workers?: number;
  /** Default: plain HTTP/1.1 with a trace id. */
  traffic?: TrafficName;
  /** The port of the dependency. */
  dependency?: number;
  /** The port of an HTTP/2 server that holds requests to /hold open. Requests to /fill then fail, at the cluster that their authority names. */
  holder?: number;
  /** Turns on TLS in and out, and access logs on every listener. */
  certificate?: Certificate;
}

function answer(prefix: string, status: number): object {
  return { match: { prefix }, direct_response: { status, body: { inline_string: "ok" } } };
}

const ANSWERS = [answer("/fail", 503), answer("/", 200)];

const FILL_ROUTE = {
  match: { prefix: "/fill" },
  route: { cluster_header: ":authority", prefix_rewrite: "/fail" },
};

/** More names than the filter's tables hold. They are words, since the filter folds digits away. */
export const FILL_NAMES = Array.from(
  { length: 300 },
  (_, number) => `w${[...String(number)].map((digit) => "ghijklmnop"[Number(digit)]).join("")}`,
);

function tls(side: "Upstream" | "Downstream", context: object): object {
  const type = `${TYPES}.extensions.transport_sockets.tls.v3.${side}TlsContext`;
  return { name: "tls", typed_config: { "@type": type, common_tls_context: context } };
}

function serveTls({ certificate, key }: Certificate): object {
  const files = { certificate_chain: { filename: certificate }, private_key: { filename: key } };
  return tls("Downstream", { tls_certificates: [files] });
}

/** `to` is a port on loopback, or an address. */
export function cluster(name: string, to: number | object, more: object = {}): object {
  const limits = ["max_requests", "max_pending_requests", "max_connections", "max_retries"];
  const circuit_breakers = { thresholds: [Object.fromEntries(limits.map((limit) => [limit, 100_000]))] };
  return staticCluster(name, [typeof to === "number" ? socketAddress(to) : to], {
    circuit_breakers,
    ...more,
  });
}

function resources(variant: Variant, setup: Setup, outboundPort: number): object {
  const { dependency, holder, certificate } = setup;
  const listener = (name: string, role: Role, routes: object[], more: Partial<ListenerOptions>): object => {
    const manager = { stream_idle_timeout: "0s", access_log: certificate && [fileAccessLog("/dev/null")] };
    return httpListener({ name, role, routes, filters: variant.filters(role), manager, ...more });
  };
  const front = { transportSocket: certificate && serveTls(certificate) };
  const inward = [...(holder ? [routeTo("holder", "/hold")] : []), routeTo("app")];
  const outward = [...(holder ? [FILL_ROUTE] : []), routeTo("dependency")];
  const protocol = setup.traffic === "grpc" ? upstreamProtocol(ONLY_HTTP2) : {};
  const secured = { transport_socket: certificate && tls("Upstream", {}) };
  return {
    listeners: setup.role
      ? [listener("front", setup.role, outward, front)]
      : [
          listener("front", "inbound", inward, front),
          listener("outbound", "outbound", outward, { address: socketAddress(outboundPort) }),
        ],
    clusters: [
      cluster("app", outboundPort, protocol),
      cluster("dependency", dependency!, { ...secured, ...protocol }),
      ...(holder ? FILL_NAMES.map((name) => cluster(name, dependency!)) : []),
      ...(holder ? [cluster("holder", holder, upstreamProtocol(ONLY_HTTP2))] : []),
    ],
  };
}

/** `more` holds further fields of the bootstrap. */
export async function startPinned(
  core: string,
  static_resources: object,
  options: EnvoyOptions,
  more: object = {},
): Promise<Envoy> {
  const path = await findEnvoy();
  const launcher = {
    name: "Envoy",
    stopSignal: "KILL" as const,
    command: (args: string[], { folder }: { folder: string }) => [
      ...["sh", "-c", 'echo $$ > "$0"; exec "$@"', join(folder, "pid")],
      ...["taskset", "--cpu-list", core, path, ...args],
    ],
  };
  const bootstrap = { node: { id: "bench" }, stats_config: { stats_tags: statsTags() }, static_resources };
  return startEnvoy({ ...bootstrap, ...more }, { ...options, launcher });
}

/** Lends the port of a dependency, which runs on the other core and is not measured. */
export async function withDependency<T>(
  certificate: Certificate | undefined,
  use: (port: number) => Promise<T>,
): Promise<T> {
  const transportSocket = certificate && serveTls(certificate);
  const listeners = [httpListener({ name: "answer", routes: ANSWERS, transportSocket })];
  const envoy = await startPinned(LOAD_CORE, { listeners }, { workers: 1 });
  return use(envoy.port("answer")).finally(() => envoy.stop());
}

export class Sidecar {
  readonly port: number;
  private readonly proc: string;

  private constructor(
    readonly envoy: Envoy,
    readonly variant: Variant,
    private readonly certificate?: Certificate,
  ) {
    this.port = envoy.port("front");
    this.proc = `/proc/${readFileSync(join(envoy.folder, "pid"), "utf8").trim()}`;
  }

  static async start(variant: Variant, setup: Setup): Promise<Sidecar> {
    const options = { workers: setup.workers ?? 1, args: variant.envoyArgs };
    const envoy = await startPinned(ENVOY_CORE, resources(variant, setup, await freePort()), options);
    return new Sidecar(envoy, variant, setup.certificate);
  }

  connect(): Socket {
    const address = { host: "127.0.0.1", port: this.port };
    const ca = this.certificate && readFileSync(this.certificate.certificate);
    return (ca ? connectTls({ ...address, ca, servername: "bench" }) : connect(address)).setNoDelay();
  }

  cpuMicroseconds(): number {
    const threads = readdirSync(`${this.proc}/task`);
    const times = threads.map((id) => parseInt(readFileSync(`${this.proc}/task/${id}/schedstat`, "utf8")));
    return times.reduce((sum, time) => sum + time) / 1000;
  }

  residentMegabytes(): number {
    return (Number(/VmRSS:\s*(\d+)/.exec(readFileSync(`${this.proc}/status`, "utf8"))![1]) * 1024) / 1e6;
  }

  /** The filter's own count of requests. */
  async counts(): Promise<{ requests: number; atRest: number }> {
    const samples = this.variant.isBuckstop ? await this.envoy.metrics() : [];
    const sum = (metric: string): number =>
      samples.reduce((total, { name, value }) => total + (name === metric ? value : 0), 0);
    return { requests: sum("buckstop_requests_total"), atRest: sum("buckstop_requests_at_rest_total") };
  }
}
