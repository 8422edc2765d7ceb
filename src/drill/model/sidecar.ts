import type { Sample } from "../../metrics/exposition.ts";
import { getHeader, type Plugin, ProxyHost, type Route, type Vm } from "../../host/index.ts";
import { compiledModule } from "../scenario/modules.ts";
import { clusterPolicy } from "../scenario/policy.ts";
import type { Dependency, Service, Sidecar } from "../scenario/types.ts";
import { hash, ROUTE_HEADER } from "../workload/identity.ts";
import type { Clock } from "../workload/transport.ts";
import { arriveAtGateway, arriveInMesh, sourceAddress } from "./arrival.ts";
import { Cluster } from "./cluster.ts";
import { type Chain, listener, type Upstream } from "./exchange.ts";
import { type AccessLog, withFilter } from "./filter.ts";
import { directRouter, retryingRouter } from "./router.ts";

/** As a drill's real Envoys have. It matters, since each worker decides by itself whether it is busy enough to rest. */
const WORKERS = 2;
const INBOUND_ROUTE = { cluster: "app", name: "default" };

interface Worker {
  vm: Vm;
  /** By role. */
  plugins: Map<string, Plugin>;
}

export interface Surroundings {
  clock: Clock;
  random: () => number;
}

/** One Envoy. It starts each VM on first use, since most of a large mesh stays idle. */
export class ModelSidecar {
  private readonly proxy: ProxyHost;
  private readonly workers: (Worker | undefined)[] = [];
  private streams = 0;

  constructor(
    private readonly config: Sidecar,
    private readonly surroundings: Surroundings,
  ) {
    const { clock, random } = surroundings;
    this.proxy = new ProxyHost({
      node: { id: config.name, cluster: config.name },
      clock: () => clock.now(),
      seed: random() * 2 ** 32,
      module: config.filter && config.module !== undefined ? compiledModule(config.module) : undefined,
    });
  }

  inbound({ inbound: policy, protocol }: Service, app: Upstream, log: AccessLog): Upstream {
    const retrying = (): Chain => {
      const cluster = new Cluster({ protocol, cluster: clusterPolicy({}) }, [app], this.surroundings.clock);
      return retryingRouter({ ...this.surroundings, cluster, policy, inbound: true });
    };
    const hasPolicy = policy.retries > 0 || policy.perTryTimeoutMs !== undefined;
    return this.listen(
      this.filtered("inbound", INBOUND_ROUTE, hasPolicy ? retrying() : directRouter(app), log),
    );
  }

  /** Routes by `:authority`. `hostsOf` gives the ways to the replicas of a dependency. */
  outbound(hostsOf: (dependency: string) => Upstream[]): Upstream {
    const role = this.config.role ?? "outbound";
    const routesTo = (dependency: Dependency): Chain[] => {
      const cluster = new Cluster(dependency, hostsOf(dependency.name), this.surroundings.clock);
      return dependency.routes.map((policy) =>
        this.filtered(
          role,
          { cluster: dependency.name },
          retryingRouter({ ...this.surroundings, cluster, policy }),
        ),
      );
    };
    const table = new Map<string, Chain[]>();
    return this.listen((request, info, respond) => {
      const name = getHeader(request, ":authority") ?? "";
      const dependency = this.config.dependencies.get(name);
      if (dependency && !table.has(name)) table.set(name, routesTo(dependency));
      const routes = table.get(name);
      if (!routes) throw new Error(`${this.config.name} has no route to ${name}`);
      const route = routes[Number(getHeader(request, ROUTE_HEADER) ?? 0)] ?? routes[0]!;
      return route(request, info, respond);
    });
  }

  metrics(): Sample[] {
    return this.proxy.metrics.select().map(({ name, labels, value }) => ({ name, labels, value }));
  }

  private listen(chain: Chain): Upstream {
    const arrive = this.config.role === "edge" ? arriveAtGateway : arriveInMesh;
    return listener((request, info, respond) =>
      chain(arrive(request, this.surroundings.random), info, respond),
    );
  }

  private filtered(role: string, { cluster, name }: Route, router: Chain, log?: AccessLog): Chain {
    return this.config.filter
      ? withFilter(
          (request) =>
            this.nextPlugin(role).createStream({
              cluster,
              name,
              source: sourceAddress(request, role === "edge"),
            }),
          router,
          log,
        )
      : router;
  }

  /** A request and its calls come on different connections, and so to any worker. */
  private nextPlugin(role: string): Plugin {
    const index = hash(this.streams++) % WORKERS;
    const { vm, plugins } = (this.workers[index] ??= {
      vm: this.proxy.createVm(),
      plugins: new Map<string, Plugin>(),
    });
    if (!plugins.has(role))
      plugins.set(role, vm.createPlugin({ ...this.config.filter, role }, `buckstop.${role}`));
    return plugins.get(role)!;
  }
}
