import type { Sample } from "../../metrics/exposition.ts";
import { getHeader } from "../../host/index.ts";
import type { Service, Sidecar, Variant } from "../scenario/types.ts";
import { IDENTITY_HEADER } from "../workload/identity.ts";
import type { Handler } from "../workload/transport.ts";
import type { Workload } from "../workload/workload.ts";
import { appAsUpstream, NOTHING_TO_CANCEL, type Upstream, upstreamAsHandler } from "./exchange.ts";
import { ModelSidecar, type Surroundings } from "./sidecar.ts";
import { type Wire, wires } from "./wire.ts";

/** The sidecars of a variant, wired to each other and to the workload's apps. */
export class ModelMesh {
  /** Where the load goes in. */
  readonly entry: Handler;
  private readonly sidecars: ModelSidecar[] = [];
  /** The inbound listeners of each service, by replica. */
  private readonly listeners = new Map<string, Upstream[]>();
  private readonly wire: Wire;

  constructor(
    variant: Variant,
    private readonly workload: Workload,
    private readonly surroundings: Surroundings,
  ) {
    this.wire = wires(surroundings.clock, surroundings.random);
    for (const service of variant.services.values()) {
      const replicas = Array.from({ length: service.replicas }, (_, replica) =>
        this.addReplica(service, replica),
      );
      this.listeners.set(service.name, replicas);
    }
    this.entry = variant.gateway ? this.addGateway(variant.gateway) : this.directEntry();
  }

  metrics(): Sample[] {
    return this.sidecars.flatMap((sidecar) => sidecar.metrics());
  }

  private addReplica(service: Service, replica: number): Upstream {
    const { workload, wire } = this;
    const { name } = service;
    const sidecar = this.addSidecar(service);
    const outbound = sidecar.outbound("outbound", (dependency) =>
      this.replicasOf(dependency).map((host) =>
        wire(refusingWhile(() => workload.cannotReach(name, replica, dependency), host)),
      ),
    );
    const app = appAsUpstream(name, workload.app(name, replica, upstreamAsHandler(wire(outbound))));
    return sidecar.inbound(
      wire(refusingWhile(() => workload.isDown(name, replica), app)),
      (request, stream) => {
        const reason = stream.filterState.get("wasm.buckstop.reason");
        if (reason) workload.recordVerdict(name, getHeader(request, IDENTITY_HEADER), reason);
      },
    );
  }

  private addGateway(config: Sidecar): Handler {
    const edge = this.addSidecar(config).outbound("edge", (service) =>
      this.replicasOf(service).map(this.wire),
    );
    return upstreamAsHandler(this.wire(edge));
  }

  /** Without a gateway, clients call the replicas of a service in turn. */
  private directEntry(): Handler {
    const turns = new Map<string, number>();
    return (request, respond) => {
      const replicas = this.replicasOf(request.service);
      const turn = turns.get(request.service) ?? 0;
      turns.set(request.service, turn + 1);
      return upstreamAsHandler(this.wire(replicas[turn % replicas.length]!))(request, respond);
    };
  }

  private addSidecar(config: Sidecar): ModelSidecar {
    const sidecar = new ModelSidecar(config, this.surroundings);
    this.sidecars.push(sidecar);
    return sidecar;
  }

  private replicasOf(service: string): Upstream[] {
    return this.listeners.get(service) ?? [];
  }
}

function refusingWhile(isRefusing: () => boolean, peer: Upstream): Upstream {
  return (request, respond) => {
    if (!isRefusing()) return peer(request, respond);
    respond("connect-failure");
    return NOTHING_TO_CANCEL;
  };
}
