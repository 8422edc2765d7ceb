/**
 * One real Envoy with two workers, between an app and a dependency that the test scripts:
 *
 *     sidecar.dependency = answer(503);
 *     sidecar.app = async (request, response) => answer((await sidecar.callFor(request)).status)(request, response);
 *     await sidecar.send("inbound");
 */
import type { IncomingMessage } from "node:http";
import { join } from "node:path";
import { httpFilter, type Role, ROLES, ROUTER_TYPE, statsTags } from "../../src/filter/envoy-filter.ts";
import { type AccessLogEntry, AccessLogReader } from "../../src/drill/envoy/access-log.ts";
import { TYPES } from "../../src/drill/envoy/clusters.ts";
import { type Envoy, socketAddress, startEnvoy } from "../../src/drill/envoy/process.ts";
import { waitFor } from "../../src/drill/envoy/wait.ts";
import { Door } from "../../src/drill/net/door.ts";
import { modulePath } from "../../src/package.ts";
import { dualServer, type Fields, type Handler, type Message, type Reply, send } from "./wire.ts";

/** Clusters that cannot be reached: one refuses connections, and one has no hosts. */
export const REFUSING = "refusing";
export const HOSTLESS = "hostless";

/** A call is retried once. This header picks another policy: `none`, or `impatient` for a short per-try timeout. */
export const POLICY = "x-test-policy";

/** Finds a line in the access log. A span id may change between attempts, so it does not keep a call from being absorbed. */
const IDENTITY = "x-b3-spanid";

const DEPENDENCIES = 80;

export interface EnvoySidecarOptions {
  /** The filter's config for every role; `enforce` unless it says otherwise. `false` leaves the filter out. */
  config?: object | false;
  /** Further fields of Envoy's bootstrap. */
  bootstrap?: object;
}

type LogLine = Omit<AccessLogEntry, "role" | "path" | "cluster">;

export interface Answer extends Reply {
  /** Waits for this exchange's line in the access log. */
  logged(): Promise<LogLine>;
}

export function answer(status: number, headers: Fields = {}, body = ""): Handler {
  return (_, response) => response.writeHead(status, headers).end(body);
}

export class EnvoySidecar {
  envoy!: Envoy;
  /** Behind the inbound listener. */
  app: Handler = answer(200);
  /** Behind the outbound and edge listeners, under every dependency's name. */
  dependency: Handler = answer(200);
  /** The attempts that reached the dependency since `reset`. */
  attempts: IncomingMessage[] = [];
  /** The cluster that calls go to, unless their `authority` names another. */
  dependencyName = "dependency-0";

  private readonly appDoor = new Door(dualServer((request, response) => this.app(request, response)));
  private readonly dependencyDoor = new Door(
    dualServer((request, response) => {
      this.attempts.push(request);
      return this.dependency(request, response);
    }),
  );
  private readonly log = new Map<string | null | undefined, LogLine>();
  private reader!: AccessLogReader;
  private reading = Promise.resolve();
  private resets = 0;
  private sent = 0;

  static async start(options?: EnvoySidecarOptions): Promise<EnvoySidecar> {
    const sidecar = new EnvoySidecar();
    await sidecar.launch(options);
    return sidecar;
  }

  async launch(options: EnvoySidecarOptions = {}): Promise<void> {
    const ports = { app: await this.appDoor.openPort(), dependency: await this.dependencyDoor.openPort() };
    this.envoy = await startEnvoy((folder) => bootstrap(options, ports, folder));
    this.reader = new AccessLogReader(join(this.envoy.folder, "access.log"));
  }

  /** Moves on to a dependency of which the filter knows nothing yet, so that cases can share an Envoy. */
  reset(): void {
    if (++this.resets === DEPENDENCIES) throw new Error("This sidecar has no fresh dependency left.");
    this.dependencyName = `dependency-${this.resets}`;
    this.attempts = [];
    this.app = this.dependency = answer(200);
  }

  async send(listener: Role, message: Message = {}): Promise<Answer> {
    const identity = String(++this.sent);
    const reply = await send(this.envoy.port(listener), {
      authority: this.dependencyName,
      ...message,
      headers: { [IDENTITY]: identity, ...message.headers },
    });
    return { ...reply, logged: () => this.logged(identity) };
  }

  /** A call by an app that forwards the trace context and baggage of its request. */
  callFor({ headers: { baggage, traceparent } }: IncomingMessage, message: Message = {}): Promise<Answer> {
    return this.send("outbound", { ...message, headers: { baggage, traceparent, ...message.headers } });
  }

  /** Sends a request, runs `work` as the app, and responds with the status that it returns. */
  serve(work: (request: IncomingMessage) => Promise<number>, message: Message = {}): Promise<Answer> {
    this.app = async (request, response) => response.writeHead(await work(request)).end();
    return this.send("inbound", message);
  }

  /** The sum of the filter's series of this name that have these labels. */
  async metric(name: string, labels: Record<string, string> = {}): Promise<number> {
    const wanted = Object.entries(labels);
    return (await this.envoy.metrics())
      .filter(
        (sample) => sample.name === name && wanted.every(([key, value]) => sample.labels[key] === value),
      )
      .reduce((sum, { value }) => sum + value, 0);
  }

  async stop(): Promise<void> {
    await this.envoy.stop();
    this.appDoor.shut();
    this.dependencyDoor.shut();
  }

  private logged(identity: string): Promise<LogLine> {
    return waitFor("a line in the access log", async () => {
      this.reading = this.reading.then(() =>
        this.reader.readOn((entry) => this.log.set(entry.identity, entry)),
      );
      await this.reading;
      return this.log.get(identity);
    });
  }
}

function bootstrap(options: EnvoySidecarOptions, ports: { app: number; dependency: number }, folder: string) {
  const dependencies = Array.from({ length: DEPENDENCIES }, (_, index) => `dependency-${index}`);
  return {
    node: { id: "cart", cluster: "cart" },
    stats_config: { stats_tags: statsTags() },
    static_resources: {
      listeners: ROLES.map((role) => listener(role, options.config ?? {}, join(folder, "access.log"))),
      clusters: [
        cluster("app", [socketAddress(ports.app)]),
        cluster(REFUSING, [{ pipe: { path: join(folder, "nobody.sock") } }]),
        cluster(HOSTLESS, []),
        ...dependencies.map((name) => cluster(name, [socketAddress(ports.dependency)])),
      ],
    },
    ...options.bootstrap,
  };
}

/** Speaks to its hosts in the protocol in which the request came. */
function cluster(name: string, addresses: object[]) {
  const options = "extensions.upstreams.http.v3.HttpProtocolOptions";
  return {
    name,
    connect_timeout: "10s",
    circuit_breakers: { thresholds: [{ max_retries: 1024 }] },
    typed_extension_protocol_options: {
      [`envoy.${options}`]: {
        "@type": `${TYPES}.${options}`,
        use_downstream_protocol_config: { http_protocol_options: {}, http2_protocol_options: {} },
      },
    },
    load_assignment: {
      cluster_name: name,
      endpoints: [{ lb_endpoints: addresses.map((address) => ({ endpoint: { address } })) }],
    },
  };
}

function routes(role: Role) {
  const target = {
    ...(role === "inbound" ? { cluster: "app" } : { cluster_header: ":authority" }),
    timeout: "0s",
  };
  const once = { retry_on: "5xx,unavailable", num_retries: 1, retry_back_off: { base_interval: "0.001s" } };
  const under = (policy: string) => ({
    prefix: "/",
    headers: [{ name: POLICY, string_match: { exact: policy } }],
  });
  return [
    { match: { connect_matcher: {} }, route: { cluster: role === "inbound" ? "app" : "dependency-0" } },
    { match: under("none"), route: target },
    { match: under("impatient"), route: { ...target, retry_policy: { ...once, per_try_timeout: "0.05s" } } },
    { match: { prefix: "/" }, route: { ...target, retry_policy: role === "inbound" ? undefined : once } },
  ];
}

function listener(role: Role, config: object | false, logPath: string) {
  const manager = {
    "@type": `${TYPES}.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager`,
    stat_prefix: role,
    upgrade_configs: [{ upgrade_type: "websocket" }, { upgrade_type: "CONNECT" }],
    route_config: {
      virtual_hosts: [
        {
          name: role,
          domains: ["*"],
          include_request_attempt_count: role !== "inbound",
          routes: routes(role),
        },
      ],
    },
    http_filters: [
      ...(config ? [httpFilter({ mode: "enforce", ...config, role }, modulePath())] : []),
      { name: "envoy.filters.http.router", typed_config: { "@type": ROUTER_TYPE } },
    ],
    access_log: [accessLog(logPath)],
  };
  return {
    name: role,
    address: socketAddress(0),
    enable_reuse_port: false,
    connection_balance_config: { exact_balance: {} },
    filter_chains: [
      { filters: [{ name: "envoy.filters.network.http_connection_manager", typed_config: manager }] },
    ],
  };
}

function accessLog(path: string) {
  const state = (key: string) => `%FILTER_STATE(wasm.buckstop.${key}:PLAIN)%`;
  const json_format = {
    identity: `%REQ(${IDENTITY})%`,
    status: "%RESPONSE_CODE%",
    flags: "%RESPONSE_FLAGS%",
    attempts: "%UPSTREAM_REQUEST_ATTEMPT_COUNT%",
    verdict: state("verdict"),
    reason: state("reason"),
    origin: state("origin"),
  };
  const type = `${TYPES}.extensions.access_loggers.file.v3.FileAccessLog`;
  return { name: "file", typed_config: { "@type": type, path, log_format: { json_format } } };
}
