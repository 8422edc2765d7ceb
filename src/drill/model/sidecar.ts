import type { Sample } from "../../metrics/exposition.ts";
import { getHeader, type Plugin, ProxyHost, type Vm } from "../../host/index.ts";
import type { Dependency, Sidecar } from "../scenario/types.ts";
import { hex, ROUTE_HEADER } from "../workload/identity.ts";
import type { Clock } from "../workload/transport.ts";
import { Cluster } from "./cluster.ts";
import { type Chain, listener, type Upstream } from "./exchange.ts";
import { type AccessLog, withFilter } from "./filter.ts";
import { inboundRouter, outboundRouter } from "./router.ts";

type Role = "inbound" | "outbound" | "edge";

export interface Surroundings {
  clock: Clock;
  random: () => number;
}

/** One Envoy with one worker. It starts its VM on first use, since most of a large mesh stays idle. */
export class ModelSidecar {
  private readonly proxy: ProxyHost;
  private readonly plugins = new Map<Role, Plugin>();
  private vm: Vm | undefined;

  constructor(
    private readonly config: Sidecar,
    private readonly surroundings: Surroundings,
  ) {
    const { clock, random } = surroundings;
    this.proxy = new ProxyHost({
      node: { id: config.name, cluster: config.name },
      clock: () => clock.now(),
      seed: random() * 2 ** 32,
    });
  }

  inbound(app: Upstream, log: AccessLog): Upstream {
    return this.listen(lazily(() => this.filtered("inbound", "app", inboundRouter(app), log)));
  }

  /** Routes by `:authority`. `hostsOf` gives the ways to the replicas of a dependency. */
  outbound(role: "outbound" | "edge", hostsOf: (dependency: string) => Upstream[]): Upstream {
    const routesTo = (dependency: Dependency): Chain[] => {
      const cluster = new Cluster(dependency, hostsOf(dependency.name), this.surroundings.clock);
      return dependency.routes.map((policy) =>
        this.filtered(role, dependency.name, outboundRouter({ ...this.surroundings, cluster, policy })),
      );
    };
    const table = new Map<string, Chain[]>();
    return this.listen((request, info, respond) => {
      const name = getHeader(request, ":authority") ?? "";
      const dependency = this.config.dependencies.get(name);
      if (dependency && !table.has(name)) table.set(name, routesTo(dependency));
      const route = table.get(name)?.[Number(getHeader(request, ROUTE_HEADER) ?? 0)];
      if (!route) throw new Error(`${this.config.name} has no route to ${name}`);
      return route(request, info, respond);
    });
  }

  metrics(): Sample[] {
    return this.proxy.metrics.select().map(({ name, labels, value }) => ({ name, labels, value }));
  }

  /** Envoy gives an id to a request that has none. */
  private listen(chain: Chain): Upstream {
    return listener((request, info, respond) => {
      if (getHeader(request, "x-request-id") !== undefined) return chain(request, info, respond);
      return chain([...request, ["x-request-id", newUuid(this.surroundings.random)]], info, respond);
    });
  }

  private filtered(role: Role, cluster: string, router: Chain, log?: AccessLog): Chain {
    if (!this.config.filter) return router;
    this.vm ??= this.proxy.createVm();
    const plugin =
      this.plugins.get(role) ?? this.vm.createPlugin({ ...this.config.filter, role }, `buckstop.${role}`);
    this.plugins.set(role, plugin);
    return withFilter(plugin, cluster, router, log);
  }
}

function lazily(build: () => Chain): Chain {
  let chain: Chain | undefined;
  return (request, info, respond) => (chain ??= build())(request, info, respond);
}

function newUuid(random: () => number): string {
  const digits = hex(4, () => Math.floor(random() * 2 ** 32));
  const part = (from: number, to: number): string => digits.slice(from, to);
  return `${part(0, 8)}-${part(8, 12)}-4${part(13, 16)}-8${part(17, 20)}-${part(20, 32)}`;
}
