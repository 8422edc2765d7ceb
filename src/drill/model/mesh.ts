import type { Sample } from "../../metrics/exposition.ts";
import { getHeader } from "../../host/index.ts";
import { mayBeCut, mayBeDown, nextHop, proxiesOf } from "../scenario/topology.ts";
import type { Service, Sidecar, Variant } from "../scenario/types.ts";
import { IDENTITY_HEADER } from "../workload/identity.ts";
import type { Handler } from "../workload/transport.ts";
import type { Workload } from "../workload/workload.ts";
import { appAsUpstream, type Upstream, upstreamAsHandler } from "./exchange.ts";
import { CuttableLink } from "./link.ts";
import { ModelSidecar, type Surroundings } from "./sidecar.ts";
import { type Wire, wires } from "./wire.ts";

/** The proxies of a variant, wired to each other and to the workload's apps. */
export class ModelMesh {
  /** Where the load goes in. */
  readonly entry: Handler;
  private readonly sidecars: ModelSidecar[] = [];
  /** Where each service, relay or gateway takes requests, by replica. */
  private readonly listeners = new Map<Sidecar, Upstream[]>();
  private readonly links: CuttableLink[] = [];
  private readonly wire: Wire;

  constructor(
    private readonly variant: Variant,
    private readonly workload: Workload,
    private readonly surroundings: Surroundings,
  ) {
    this.wire = wires(surroundings.clock, surroundings.random);
    for (const config of proxiesOf(variant)) {
      const replicas = Array.from({ length: config.replicas }, (_, replica) =>
        this.addReplica(config, replica),
      );
      this.listeners.set(config, replicas);
    }
    this.entry = this.connectLoad();
    workload.onConnectivityChange = () => this.links.forEach((link) => link.update());
  }

  metrics(): Sample[] {
    return this.sidecars.flatMap((sidecar) => sidecar.metrics());
  }

  private addReplica(config: Sidecar, replica: number): Upstream {
    const sidecar = new ModelSidecar(config, this.surroundings);
    this.sidecars.push(sidecar);
    const outbound = sidecar.outbound((dependency) => this.hostsOf(config, replica, dependency));
    const service = this.variant.services.get(config.name);
    if (!service) return outbound;
    return sidecar.inbound(service, this.addApp(service, replica, outbound), (request, stream) => {
      const reason = stream.filterState.get("wasm.buckstop.reason");
      if (reason) this.workload.recordVerdict(service.name, getHeader(request, IDENTITY_HEADER), reason);
    });
  }

  private addApp({ name }: Service, replica: number, outbound: Upstream): Upstream {
    const { variant, workload, wire } = this;
    const app = appAsUpstream(name, workload.app(name, replica, upstreamAsHandler(wire(outbound))));
    return wire(mayBeDown(variant, name) ? this.cuttable(app, () => workload.isDown(name, replica)) : app);
  }

  private hostsOf(caller: Sidecar, replica: number, dependency: string): Upstream[] {
    const { variant, workload, wire } = this;
    return this.listeners.get(nextHop(variant, dependency, caller))!.map((listener, host) => {
      if (!mayBeCut(variant, caller, dependency, host)) return wire(listener);
      return wire(this.cuttable(listener, () => workload.isCut(caller, replica, dependency, host)));
    });
  }

  private cuttable(peer: Upstream, isCut: () => boolean): Upstream {
    const link = new CuttableLink(peer, isCut);
    this.links.push(link);
    return link.send;
  }

  /** Clients call the gateway, or else the replicas of their target in turn. */
  private connectLoad(): Handler {
    const turns = new Map<Sidecar, number>();
    return (request, respond) => {
      const hop = this.variant.gateway ?? nextHop(this.variant, request.service);
      const turn = turns.get(hop) ?? 0;
      turns.set(hop, turn + 1);
      return upstreamAsHandler(this.wire(this.listeners.get(hop)![turn % hop.replicas]!))(request, respond);
    };
  }
}
