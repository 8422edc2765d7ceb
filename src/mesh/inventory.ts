/** Kubernetes objects, read together as one mesh, and indexed for the questions that each call asks of them. */
import { groupBy } from "../io/collections.ts";
import { type ControlPlane, controlPlanesIn, meshSetting } from "./control-planes.ts";
import { gatewayApiTables } from "./gateway-routes.ts";
import { classOf, Gateways } from "./gateways.ts";
import { HostIndex, mayShareNamespace, serviceNamed, type ServiceName } from "./hosts.ts";
import { DEFAULT_ROOT_NAMESPACE } from "./istio.ts";
import { isKnownKind } from "./kinds.ts";
import { canonicalName } from "./labels.ts";
import type { Manifest } from "./manifests.ts";
import { IN_MESH, type RouteTable } from "./route.ts";
import type { Unknown } from "./unknown.ts";
import { virtualServiceTables } from "./virtual-services.ts";
import { type Workload, workloadsIn } from "./workloads.ts";

export class Inventory {
  readonly controlPlanes: ControlPlane[];
  readonly rootNamespace: string;
  readonly gateways: Gateways;
  readonly tables: RouteTable[];
  /** Delegates that nothing names. */
  readonly unused: Unknown[];
  /** The tables of sidecars and waypoints, by their hosts. */
  readonly forHost: HostIndex<RouteTable>;
  /** All tables, by the hosts that they send to. A rule that cannot be seen may send anywhere. */
  readonly leadingTo: HostIndex<RouteTable>;
  readonly atGateways: Map<string, RouteTable[]>;
  readonly serviceEntries: HostIndex<Manifest>;
  readonly sidecars: Map<string | undefined, Manifest[]>;
  private readonly byKind: Map<string, Manifest[]>;
  private readonly byName: Map<string, Manifest[]>;
  private readonly workloads: Map<string | undefined, { workload: Workload }[]>;
  private readonly positions: Map<Manifest, number>;

  constructor(readonly all: Manifest[]) {
    const manifests = all.filter(isKnownKind);
    this.byKind = groupBy(manifests, ({ kind }) => kind);
    this.byName = groupBy(manifests, ({ kind, name }) => `${kind} ${name}`);
    this.positions = new Map(all.map((manifest, index) => [manifest, index]));
    this.controlPlanes = controlPlanesIn(all);
    const roots = this.controlPlanes.flatMap((plane) => meshSetting(plane, "rootNamespace")?.text() ?? []);
    this.rootNamespace = roots[0] ?? DEFAULT_ROOT_NAMESPACE;
    this.gateways = new Gateways(manifests);

    const services = virtualServiceTables(manifests, (delegate, namespace) =>
      this.controlPlanes.some((plane) => isExported(exportsOf(delegate, plane), namespace)),
    );
    this.tables = [...services.tables, ...gatewayApiTables(manifests, this.gateways)];
    this.unused = services.unused;
    const inMesh = this.tables.filter(({ binding }) => binding === IN_MESH);
    this.forHost = new HostIndex(inMesh, ({ hosts }) => hosts);
    this.leadingTo = new HostIndex(this.tables, ({ rules, binding }) =>
      rules.flatMap(({ destinations, unknown }) =>
        unknown && destinations.length === 0 && binding !== IN_MESH
          ? "*"
          : destinations.map(({ host }) => host),
      ),
    );
    this.atGateways = groupBy(
      this.tables.filter(({ binding }) => binding !== IN_MESH),
      ({ binding }) => binding.key,
    );
    this.serviceEntries = new HostIndex(this.ofKind("ServiceEntry"), ({ root }) =>
      root.get("spec", "hosts").texts(),
    );
    this.sidecars = groupBy(this.ofKind("Sidecar"), ({ namespace }) => namespace);

    const revisions = [...new Set(this.controlPlanes.map(({ revision }) => revision))];
    const named = workloadsIn(manifests, this.gateways, revisions).flatMap((workload) =>
      [...new Set(namesOf(workload))].map((name) => ({ name, workload })),
    );
    this.workloads = groupBy(named, ({ name }) => name);
  }

  ofKind(kind: string): Manifest[] {
    return this.byKind.get(kind) ?? [];
  }

  namespaceNamed(name: string | undefined): Manifest | undefined {
    return name === undefined ? undefined : this.byName.get(`Namespace ${name}`)?.at(-1);
  }

  /** The Service behind a host, or else a ServiceEntry for it. */
  serviceAt(host: string): Manifest | undefined {
    const service = serviceNamed(host);
    const named = service && this.byName.get(`Service ${service.name}`);
    return named?.find((one) => mayShareNamespace(one, service!)) ?? this.serviceEntries.matching(host)[0];
  }

  workloadsNamed(wanted: ServiceName): Workload[] {
    return (this.workloads.get(wanted.name) ?? [])
      .map(({ workload }) => workload)
      .filter((workload) => mayShareNamespace(workload, wanted));
  }

  /** Tells apart two objects, even of one name. */
  positionOf(manifest: Manifest): number {
    return this.positions.get(manifest) ?? -1;
  }
}

function namesOf({ manifest, labels }: Workload): (string | undefined)[] {
  const className = classOf(manifest);
  if (className === undefined) return [manifest.name, canonicalName(labels)];
  const override = manifest.root.get("metadata", "annotations", "gateway.istio.io/name-override").text();
  return [override ?? `${manifest.name}-${className}`];
}

/** The namespaces whose proxies see a VirtualService or a route of the Gateway API. Undefined when all do. */
export function exportsOf(manifest: Manifest, plane: ControlPlane): string[] | undefined {
  const own = manifest.root.get("spec", "exportTo").texts();
  const listed = own.length > 0 ? own : meshSetting(plane, "defaultVirtualServiceExportTo")?.texts();
  return namespacesIn(listed ?? [], manifest);
}

/** Of an `exportTo`. A dot is the object's own namespace, and stays a dot where that is not written. */
export function namespacesIn(
  exportTo: string[],
  { namespace }: { namespace?: string },
): string[] | undefined {
  if (exportTo.length === 0 || exportTo.includes("*")) return undefined;
  return exportTo.map((to) => (to === "." ? (namespace ?? to) : to));
}

export function isExported(exports: string[] | undefined, namespace: string | undefined): boolean {
  return !exports || namespace === undefined || exports.includes(namespace) || exports.includes(".");
}
