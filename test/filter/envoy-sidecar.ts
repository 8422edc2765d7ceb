/**
 * One real Envoy with two workers, between an app and a dependency that the test scripts:
 *
 *     sidecar.dependency = answer(503);
 *     sidecar.app = async (request, response) => answer((await sidecar.callFor(request)).status)(request, response);
 *     await sidecar.send("inbound");
 */
import type { IncomingMessage } from "node:http";
import { join } from "node:path";
import { type AccessLogEntry, AccessLogReader } from "../../src/drill/envoy/access-log.ts";
import { type Envoy, type EnvoyOptions, startEnvoy } from "../../src/drill/envoy/process.ts";
import { waitFor } from "../../src/drill/envoy/wait.ts";
import { Door } from "../../src/drill/net/door.ts";
import { socketAddress } from "../../src/filter/listener.ts";
import type { Role } from "../../src/filter/envoy-filter.ts";
import {
  ATTEMPTS,
  bootstrap,
  type BootstrapOptions,
  DEPENDENCIES,
  IDENTITY,
  publishFilters,
} from "./envoy-bootstrap.ts";
import {
  answerWithoutBody,
  dualServer,
  endToEnd,
  type Fields,
  type Handler,
  linesOf,
  type Message,
  type Reply,
  send,
} from "./wire.ts";

export interface EnvoySidecarOptions extends BootstrapOptions {
  /** How many hosts each dependency has. Default: 1. */
  pods?: number;
  envoy?: EnvoyOptions;
}

type LogLine = Omit<AccessLogEntry, "role" | "path" | "cluster"> & { details?: string };

export interface Answer extends Reply {
  /** How often Envoy's router tried a call. */
  attempts: number;
  /** Waits for this exchange's line in the access log. */
  logged(): Promise<LogLine>;
}

export function answer(status: number, headers: Fields = {}, body = ""): Handler {
  return (_, response) => response.writeHead(status, headers).end(body);
}

const FORWARDED = ["baggage", "traceparent", "x-request-id"];

const podPath = (folder: string, index: number) => join(folder, `pod-${index}.sock`);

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
  /** The dependency's hosts. One that is shut refuses connections until `reset`. */
  pods: Door[] = [];

  private readonly appDoor = new Door(dualServer((request, response) => this.app(request, response)));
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
    const app = socketAddress(await this.appDoor.openPort());
    const receive: Handler = (request, response) => {
      this.attempts.push(request);
      return this.dependency(request, response);
    };
    this.pods = Array.from({ length: options.pods ?? 1 }, () => new Door(dualServer(receive)));
    this.envoy = await startEnvoy((folder) => {
      const pods = this.pods.map((_, index) => ({ pipe: { path: podPath(folder, index) } }));
      if (options.isLive) publishFilters(options, folder);
      return bootstrap(options, { folder, app, pods });
    }, options.envoy);
    this.openPods();
    this.reader = new AccessLogReader(join(this.envoy.folder, "access.log"));
  }

  /** Moves on to a dependency of which the filter knows nothing yet, so that cases can share an Envoy. */
  reset(): void {
    if (++this.resets === DEPENDENCIES) throw new Error("This sidecar has no fresh dependency left.");
    this.dependencyName = `dependency-${this.resets}`;
    this.attempts = [];
    this.app = this.dependency = answer(200);
    this.openPods();
  }

  async send(listener: Role, message: Message = {}): Promise<Answer> {
    const identity = String(++this.sent);
    const reply = await send(this.envoy.port(listener), {
      authority: this.dependencyName,
      ...message,
      headers: { [IDENTITY]: identity, ...message.headers },
    });
    const attempts = Number(reply.headers[ATTEMPTS] ?? 0);
    return { ...reply, attempts, logged: () => this.logged(identity) };
  }

  /** A call by an app that forwards the trace context, baggage and id of its request. */
  callFor({ headers }: IncomingMessage, message: Message = {}): Promise<Answer> {
    const forwarded = Object.fromEntries(FORWARDED.map((name) => [name, headers[name]]));
    return this.send("outbound", { ...message, headers: { ...forwarded, ...message.headers } });
  }

  /** Sends a request, runs `work` as the app, and responds with the status that it returns. */
  serve(work: (request: IncomingMessage) => Promise<number>, message: Message = {}): Promise<Answer> {
    this.app = async (request, response) => response.writeHead(await work(request)).end();
    return this.send("inbound", message);
  }

  /** A handler that passes each request on to a listener, as the network between two pods does. */
  behind(listener: Role): Handler {
    return async (request, response) => {
      const headers = endToEnd(linesOf(request));
      const protocol = request.httpVersionMajor === 2 ? "HTTP/2" : "HTTP/1.1";
      const reply = await this.send(listener, {
        protocol,
        method: request.method,
        path: request.url,
        headers,
      });
      if ("grpc-status" in reply.headers)
        return answerWithoutBody(request, reply.status, endToEnd(reply.headers));
      response.writeHead(reply.status, endToEnd(reply.headers)).addTrailers(reply.trailers);
      response.end(reply.body);
    };
  }

  /** An app that makes one call, and answers with its status. */
  proxy(call: Message = {}): Handler {
    return async (request, response) => response.writeHead((await this.callFor(request, call)).status).end();
  }

  /** Gives every role another module or config, in a sidecar that `isLive`. Resolves once Envoy has taken them. */
  async swap(options: BootstrapOptions): Promise<void> {
    const loads = async () =>
      Object.values(await this.envoy.stats("^extension_config_discovery.*config_reload$"));
    const before = await loads();
    publishFilters(options, this.envoy.folder);
    await waitFor("Envoy to swap the filters", async () =>
      (await loads()).every((count, at) => count > before[at]!),
    );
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

  /** The debug lines so far, each as its keys and values and the `decision` that it is about. */
  decisions(): Record<string, string>[] {
    return [...this.envoy.log().matchAll(/buckstop: (\w+) (request=.*)/g)].map(([, decision, pairs]) =>
      Object.fromEntries([["decision", decision], ...pairs!.split(" ").map((pair) => pair.split("="))]),
    );
  }

  /** For a count that Envoy makes when it tears a stream down, a little after the client has left. */
  async untilCounted(count: number, name: string, labels: Record<string, string> = {}): Promise<void> {
    await waitFor(`${count} in ${name}`, async () => (await this.metric(name, labels)) >= count);
  }

  async stop(): Promise<void> {
    for (const door of [this.appDoor, ...this.pods]) door.shut();
    await this.envoy.stop();
  }

  private openPods(): void {
    this.pods.forEach((pod, index) => pod.openPath(podPath(this.envoy.folder, index)));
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
