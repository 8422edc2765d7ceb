import type { ControlPlane } from "../mesh/control-planes.ts";
import type { Gateways } from "../mesh/gateways.ts";
import { Inventory } from "../mesh/inventory.ts";
import { describeManifest, type Manifest } from "../mesh/manifests.ts";
import { meshRoutes, type MeshRoutes } from "../mesh/mesh-routes.ts";
import { type Installation, installationsIn, type Patch, patchesIn, type Scope } from "./istio-objects.ts";
import { type Pods, type Workload, workloadsIn } from "../mesh/workloads.ts";
import { hasRules } from "./objects.ts";
import { listenersOf, reaches } from "./pods.ts";

/** Kubernetes objects, read together: what they install, and on which pods. */
export class Mesh {
  /** Those that have rules. */
  readonly manifests: Manifest[];
  readonly controlPlanes: ControlPlane[];
  readonly routes: MeshRoutes;
  readonly gateways: Gateways;
  readonly rootNamespace: string;
  readonly patches: Patch[];
  readonly installations: Installation[];
  readonly workloads: Workload[];
  /** The control planes that the manifests show, without the one that is assumed where they show none. */
  readonly shownPlanes: ControlPlane[];
  /** Of an object that is given twice, as rendered and as read from a cluster, the copy that is applied last. */
  private readonly lastCopies: Map<string, Manifest>;

  constructor(readonly all: Manifest[]) {
    const inventory = new Inventory(all);
    const { controlPlanes } = inventory;
    const manifests = all.filter(hasRules);
    this.manifests = manifests;
    this.controlPlanes = controlPlanes;
    this.routes = meshRoutes(inventory);
    this.gateways = inventory.gateways;
    this.rootNamespace = inventory.rootNamespace;
    this.patches = patchesIn(manifests);
    this.installations = installationsIn(manifests, this.patches);
    this.shownPlanes = controlPlanes.filter(({ isAssumed }) => !isAssumed);
    const ofObjects = this.installations.flatMap(({ revision }) => revision ?? []);
    const goesByObjects = this.shownPlanes.length === 0 && ofObjects.length > 0;
    const revisions = goesByObjects ? ofObjects : controlPlanes.map(({ revision }) => revision);
    this.workloads = workloadsIn(manifests, this.gateways, [...new Set(revisions)]);
    this.lastCopies = new Map(manifests.map((manifest) => [describeManifest(manifest), manifest]));
  }

  applying<T extends Scope>(scopes: T[], pods: Pods): T[] {
    return scopes.filter(
      (scope) => reaches(scope, pods, this.rootNamespace) && this.isLastCopy(scope.manifest),
    );
  }

  /** The installations that put a filter on some listener of these pods. */
  running(pods: Pods): Installation[] {
    return this.applying(this.installations, pods).filter(({ listeners }) =>
      listenersOf(pods).some((listener) => listeners.includes(listener)),
    );
  }

  isLastCopy(manifest: Manifest): boolean {
    return this.lastCopies.get(describeManifest(manifest)) === manifest;
  }

  planesOf({ revision }: Pods): ControlPlane[] {
    const { controlPlanes } = this;
    const own = controlPlanes.filter((plane) => plane.revision === revision);
    return own.length > 0 ? own : controlPlanes;
  }
}
