import { createServer } from "node:http";
import type { Server } from "node:net";
import { join } from "node:path";
import { UserError } from "../../errors.ts";
import { socketAddress } from "../../filter/listener.ts";
import { RealClock } from "../net/clock.ts";
import { Door, pipeTo } from "../net/door.ts";
import { grpcClient, grpcServer } from "../net/grpc.ts";
import { httpClient, httpServer } from "../net/http.ts";
import type { VariantResult } from "../result.ts";
import type { RunOptions } from "../runner.ts";
import { mayBeCut, mayBeDown, nextHop, proxiesOf } from "../scenario/topology.ts";
import type { Dependency, Protocol, Service, Sidecar, Variant } from "../scenario/types.ts";
import type { Handler } from "../workload/transport.ts";
import { Workload } from "../workload/workload.ts";
import type { AccessLogEntry } from "./access-log.ts";
import { appCluster, cluster, collectorCluster } from "./clusters.ts";
import { outboundListener } from "./listeners.ts";
import type { Envoy } from "./process.ts";
import { Proxy, type ProxyOptions } from "./proxy.ts";
import { waitFor } from "./wait.ts";

export const MAX_ENVOYS = 100;
const SETTLE_MS = 2000;

/** Where a replica's app finds its dependencies. */
export interface AppContext {
  service: Service;
  replica: number;
  /** The port on loopback at which its sidecar takes calls to a dependency. */
  portOf(dependency: string): number;
}

/** Starts an app of your own on a port of loopback. Its calls are as it likes, and its load is read from the log. */
export type StartApp = (context: AppContext) => Promise<{ port: number; stop(): unknown }>;

export interface MeshOptions extends ProxyOptions {
  /** Apps that stand in for the drill's own, by service. */
  apps?: Record<string, StartApp>;
}

/** What may differ from one run on a mesh to the next. `down`, `gone` and `cannotReach` must have been there at its start. */
export type RunChanges = Partial<Pick<Variant, "load" | "faults" | "phases" | "seed">>;

/** Like Promise.all, but lets every promise end first, so that none starts something after the clean-up. */
async function all<T>(promises: Promise<T>[]): Promise<T[]> {
  await Promise.allSettled(promises);
  return Promise.all(promises);
}

/** One Envoy for each replica of each service, with the apps in this process. */
export class Mesh {
  readonly #clock = new RealClock();
  readonly #cleanUps: (() => unknown)[] = [];
  readonly #proxies = new Map<string, Proxy[]>();
  /** Each attaches one app to a workload. */
  readonly #attachments: ((workload: Workload) => void)[] = [];
  /** Each opens or shuts one door, as the faults say. */
  readonly #switches: ((workload: Workload) => void)[] = [];
  #entry!: Handler;

  private constructor(
    private readonly variant: Variant,
    private readonly options: MeshOptions,
  ) {}

  static async start(variant: Variant, options: MeshOptions): Promise<Mesh> {
    const mesh = new Mesh(variant, options);
    try {
      await mesh.#startProxies();
      await all(mesh.#allProxies().map(async (proxy) => proxy.connect(await mesh.#clustersOf(proxy))));
      mesh.#entry = mesh.#connectLoad();
      // So that the apps also answer requests that are no part of a run.
      mesh.#install(new Workload(variant, mesh.#clock));
      return mesh;
    } catch (error) {
      await mesh.close();
      throw error;
    }
  }

  get envoys(): Envoy[] {
    return this.#allProxies().map((proxy) => proxy.envoy);
  }

  /** The Envoy of a service, of "gateway", or of "SERVICE-relay". */
  envoy(service: string, replica = 0): Envoy {
    return this.#proxy(service, replica).envoy;
  }

  accessLog(service: string, replica = 0): Promise<AccessLogEntry[]> {
    return this.#proxy(service, replica).accessLog();
  }

  /** Sends the load, and waits for all that it causes. The metrics of the result are since the mesh began. */
  async run(changes: RunChanges = {}, options?: RunOptions): Promise<VariantResult> {
    const proxies = this.#allProxies();
    await all(proxies.map((proxy) => proxy.readNewEntries(() => {})));
    const workload = new Workload({ ...this.variant, ...changes }, this.#clock, options);
    this.#install(workload);
    this.#clock.worstLagMs = 0;
    await new Promise<void>((resolve) => workload.start(this.#entry, resolve));

    // Envoy ends a stream a little after the app has. A call that hangs with no timeout never ends.
    const deadline = this.#clock.now() + SETTLE_MS;
    const metrics = await all(
      proxies.map(async (proxy) => {
        const { name } = proxy.sidecar;
        await waitFor(
          `${name} to settle`,
          async () => (await proxy.isIdle()) || this.#clock.now() > deadline,
        );
        await proxy.readNewEntries(({ role, identity, reason }) => {
          if (role !== "inbound") return;
          if (this.#ownApp(name)) workload.recordReceived(name, identity);
          if (reason) workload.recordVerdict(name, identity, reason);
        });
        return proxy.envoy.metrics();
      }),
    );
    return { ...workload.result(metrics.flat()), lagMs: Math.round(this.#clock.worstLagMs) };
  }

  async close(): Promise<void> {
    this.#clock.stop();
    await Promise.allSettled(this.#cleanUps.splice(0).map(async (cleanUp) => await cleanUp()));
  }

  #allProxies(): Proxy[] {
    return [...this.#proxies.values()].flat();
  }

  #proxy(service: string, replica: number): Proxy {
    const proxy = this.#proxies.get(service)?.[replica];
    if (!proxy) throw new Error(`The mesh has no replica ${replica} of ${service}`);
    return proxy;
  }

  #ownApp(service: string): StartApp | undefined {
    const { apps = {} } = this.options;
    return Object.hasOwn(apps, service) ? apps[service] : undefined;
  }

  async #startProxies(): Promise<void> {
    const members = proxiesOf(this.variant);
    const count = members.reduce((sum, { replicas }) => sum + replicas, 0);
    if (count > MAX_ENVOYS) {
      throw new UserError(
        `This scenario needs ${count} Envoys, and the limit is ${MAX_ENVOYS}. Use --runner model.`,
      );
    }
    const startReplicas = (sidecar: Sidecar): Promise<Proxy[]> =>
      all(
        Array.from({ length: sidecar.replicas }, async (_, replica) => {
          const proxy = await Proxy.start(sidecar, replica, this.options);
          this.#cleanUps.push(() => proxy.envoy.stop());
          return proxy;
        }),
      );
    for (const proxies of await all(members.map(startReplicas)))
      this.#proxies.set(proxies[0]!.sidecar.name, proxies);
  }

  async #clustersOf(proxy: Proxy): Promise<object[]> {
    const clusters = [...proxy.sidecar.dependencies.values()].map((dependency) =>
      cluster(dependency, this.#addressesOf(dependency, proxy)),
    );
    if (this.options.tracing) clusters.push(collectorCluster(await this.#startCollector()));
    const service = this.variant.services.get(proxy.sidecar.name);
    return service
      ? [...clusters, appCluster(service.protocol, await this.#startApp(service, proxy))]
      : clusters;
  }

  #addressesOf({ name: dependency }: Dependency, caller: Proxy): object[] {
    const { sidecar, replica } = caller;
    return this.#proxies.get(nextHop(this.variant, dependency, sidecar).name)!.map((proxy, host) => {
      const port = proxy.portFor(dependency);
      if (!mayBeCut(this.variant, sidecar, dependency, host)) return socketAddress(port);
      const isCut = (workload: Workload): boolean => workload.isCut(sidecar, replica, dependency, host);
      return this.#switchable(pipeTo(port), caller, isCut);
    });
  }

  async #startApp(service: Service, proxy: Proxy): Promise<object> {
    const { name, protocol } = service;
    const { replica, envoy } = proxy;
    const ownApp = this.#ownApp(name);
    if (ownApp) {
      const app = await ownApp({
        service,
        replica,
        portOf: (callee) => envoy.port(outboundListener(callee)),
      });
      this.#cleanUps.push(() => app.stop());
      return socketAddress(app.port);
    }

    const send = this.#throughOutbound(proxy);
    let handle: Handler;
    this.#attachments.push((workload) => (handle = workload.app(name, replica, send)));
    const server = (protocol === "grpc" ? grpcServer : httpServer)(name, (request, respond) =>
      handle(request, respond),
    );
    if (mayBeDown(this.variant, name)) {
      return this.#switchable(server, proxy, (workload) => workload.isDown(name, replica));
    }
    return socketAddress(await this.#door(server).openPort());
  }

  /** Envoy will not trace without somewhere to send its spans. This takes them and keeps none. */
  async #startCollector(): Promise<object> {
    const server = createServer((request, response) => request.resume().on("end", () => response.end()));
    return socketAddress(await this.#door(server).openPort());
  }

  #door(server: Server): Door {
    const door = new Door(server);
    this.#cleanUps.push(() => door.shut());
    return door;
  }

  #switchable(server: Server, { envoy }: Proxy, isShut: (workload: Workload) => boolean): object {
    const door = this.#door(server);
    const path = join(envoy.folder, `${this.#switches.length}.sock`);
    this.#switches.push((workload) => (isShut(workload) ? door.shut() : door.openPath(path)));
    return { pipe: { path } };
  }

  #client(protocol: Protocol, port: number): Handler {
    const client = (protocol === "grpc" ? grpcClient : httpClient)(port);
    let closed = false;
    this.#cleanUps.push(() => {
      closed = true;
      client.close();
    });
    // Closing fails the calls in flight. The apps must not answer that with new calls to a port that is gone.
    return (request, respond) => (closed ? () => {} : client.send(request, respond));
  }

  #throughOutbound({ sidecar, envoy }: Proxy): Handler {
    const clients = new Map<string, Handler>();
    for (const { name, protocol } of sidecar.dependencies.values()) {
      clients.set(name, this.#client(protocol, envoy.port(outboundListener(name))));
    }
    return (request, respond) => clients.get(request.service)!(request, respond);
  }

  /** Without a gateway, the load goes to the replicas of its target in turn. */
  #connectLoad(): Handler {
    const { gateway, services } = this.variant;
    if (gateway) return this.#throughOutbound(this.#proxy(gateway.name, 0));
    const queues = new Map<string, Handler[]>();
    for (const { name, protocol } of services.values()) {
      queues.set(
        name,
        this.#proxies
          .get(nextHop(this.variant, name).name)!
          .map((proxy) => this.#client(protocol, proxy.portFor(name))),
      );
    }
    return (request, respond) => {
      const queue = queues.get(request.service)!;
      const next = queue.shift()!;
      queue.push(next);
      return next(request, respond);
    };
  }

  #install(workload: Workload): void {
    for (const attach of this.#attachments) attach(workload);
    workload.onConnectivityChange = () => this.#switches.forEach((update) => update(workload));
    workload.onConnectivityChange();
  }
}

/** Starts the Envoys and apps of a variant. They end with `close`, or with this process. */
export function startMesh(variant: Variant, options: MeshOptions = {}): Promise<Mesh> {
  return Mesh.start(variant, options);
}
