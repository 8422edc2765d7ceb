import { type ControlPlane, meshSetting } from "../mesh/control-planes.ts";
import { Gateways } from "../mesh/gateways.ts";
import { DEFAULT_ROOT_NAMESPACE } from "../mesh/istio.ts";
import { describeManifest, type Manifest } from "../mesh/manifests.ts";
import { meshRoutes, type MeshRoutes } from "../mesh/mesh-routes.ts";
import { type Installation, installationsIn, type Patch, patchesIn, type Scope } from "./istio-objects.ts";
import { listenersOf, type Pods, reaches, type Workload, workloadsIn } from "./pods.ts";

/** Kubernetes objects, read together: what they install, and on which pods. */
export class Mesh {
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

  constructor(readonly manifests: Manifest[]) {
    this.routes = meshRoutes(manifests);
    this.gateways = new Gateways(manifests);
    const { controlPlanes } = this.routes;
    const roots = controlPlanes.flatMap((plane) => meshSetting(plane, "rootNamespace")?.text() ?? []);
    this.rootNamespace = roots[0] ?? DEFAULT_ROOT_NAMESPACE;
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
    const { controlPlanes } = this.routes;
    const own = controlPlanes.filter((plane) => plane.revision === revision);
    return own.length > 0 ? own : controlPlanes;
  }
}
