/** The proxy that makes a call, as far as it decides which routes Istio gives it. */
import type { Caller } from "../call.ts";
import { type ControlPlane, meshSetting, VERSION_NOT_SHOWN } from "../control-planes.ts";
import { serviceNamed, type ServiceName } from "../hosts.ts";
import { exportsOf, type Inventory, isExported } from "../inventory.ts";
import { CANONICAL_NAME_LABEL, canonicalName, type Labels } from "../labels.ts";
import { createdAt, describeManifest, type Manifest } from "../manifests.ts";
import type { Match } from "../matches.ts";
import { type IstioDefaults, isOfGatewayApi, type RouteTable } from "../route.ts";
import { type Choose, type Unknown, unknownIn } from "../unknown.ts";
import type { Workload } from "../workloads.ts";

/** Stands for every namespace that no object names. */
const ELSEWHERE = "";
const NAME_LABELS = [CANONICAL_NAME_LABEL, "app.kubernetes.io/name", "app"];

/** Each name of the caller, with the namespace that any of them tells. */
export function namesOfCaller({ name, namespace, aliases = [] }: Caller): ServiceName[] {
  const names = [name, ...aliases].map((one) => serviceNamed(one) ?? { name: one });
  const told = namespace ?? names.find((one) => one.namespace !== undefined)?.namespace;
  return names.map((one) => ({ name: one.name, namespace: told }));
}

/** One way in which things may stand. Whatever the inputs leave open is asked of `choose`. */
export class Viewpoint {
  readonly workload?: Workload;
  readonly plane: ControlPlane;
  /** Undefined until a choice needs it, if the inputs do not tell. */
  namespace?: string;

  constructor(
    readonly inventory: Inventory,
    readonly names: ServiceName[],
    readonly choose: Choose,
  ) {
    const workloads = [...new Set(names.flatMap((name) => inventory.workloadsNamed(name)))];
    const revisions: Unknown = {
      cause: "version",
      what: "Istio's control planes",
      reason: "they differ, and the inputs do not show which one serves the caller",
    };
    const several: Unknown = {
      cause: "conflict",
      what: `The workloads of ${names[0]?.name}`,
      reason: "they do not all get the same routes",
    };
    const isOneObject = workloads.every(({ manifest }) => manifest === workloads[0]?.manifest);
    this.workload =
      workloads.length > 0 ? choose(workloads, isOneObject ? revisions : several, "workload") : undefined;
    this.namespace = names[0]?.namespace ?? this.workload?.namespace;
    const planes = inventory.controlPlanes.filter(
      ({ revision }) => revision === (this.workload?.revision ?? revision),
    );
    this.plane = choose(planes, revisions);
  }

  get defaults(): IstioDefaults {
    const { retries503, version } = this.plane;
    return {
      meshDefault: meshSetting(this.plane, "defaultHttpRetryPolicy"),
      retries503: retries503 || (!version && this.choose([false, true], VERSION_NOT_SHOWN)),
    };
  }

  /** Settles an open namespace, as one of those that these objects treat apart, or as none of them. */
  settleNamespace(tables: RouteTable[], others: (string | undefined)[] = []): void {
    if (this.namespace !== undefined) return;
    const named = tables.flatMap((table) => [
      ...(exportsOf(table.manifest, this.plane) ?? []),
      ...(isOfGatewayApi(table) ? [table.manifest.namespace] : []),
      ...table.rules.flatMap(({ matches }) => matches.map(({ sourceNamespace }) => sourceNamespace)),
    ]);
    const options = new Set([...named, ...others, ELSEWHERE].filter((one) => one !== undefined));
    const reason = "routes depend on it, and the inputs do not show it. Add the caller's Deployment";
    this.namespace = this.choose([...options], { cause: "missing", what: "The caller's namespace", reason });
  }

  sees({ manifest }: RouteTable): boolean {
    return isExported(exportsOf(manifest, this.plane), this.namespace);
  }

  /** Undefined if the inputs do not tell. Without its workload, only the caller's name is known. */
  knowsLabel(key: string, value: string): boolean | undefined {
    const labels = this.workload?.labels;
    if (!labels)
      return NAME_LABELS.includes(key) && this.names.some(({ name }) => name === value) ? true : undefined;
    if (key === CANONICAL_NAME_LABEL)
      return (canonicalName(labels) ?? this.workload?.manifest.name) === value;
    // Istio adds labels of its own to a pod.
    return labels.has(key) || !key.includes("istio.io/") ? labels.get(key) === value : undefined;
  }

  hasLabels(selector: Labels, of: Manifest): boolean {
    const reason = "it selects callers by labels that the inputs do not show. Add the caller's Deployment";
    const doubt = unknownIn(of, "missing", of.root, reason);
    return [...selector].every(
      ([key, value]) =>
        this.knowsLabel(key, value) ?? this.choose([false, true], doubt, `label ${key}=${value}`),
    );
  }

  /** Whether Istio gives this proxy a route for the match. One that names gateways is not asked about its source. */
  isSourceOf({ gateways, sourceNamespace, sourceLabels }: Match, table: RouteTable): boolean {
    if (gateways) return gateways.includes(table.binding.key);
    if (sourceNamespace !== undefined && sourceNamespace !== this.namespace) return false;
    return !sourceLabels || this.hasLabels(sourceLabels, table.manifest);
  }

  /** Where two objects compete, Istio takes the older. */
  isOlder(one: Manifest, other: Manifest): boolean {
    const [born, otherBorn] = [createdAt(one), createdAt(other)];
    if (born && otherBorn && born !== otherBorn) return born < otherBorn;
    const [at, otherAt] = [one, other].map((manifest) => this.inventory.positionOf(manifest)) as [
      number,
      number,
    ];
    if (at > otherAt) return !this.isOlder(other, one);
    const reason = `${describeManifest(other)} competes with it, and the inputs do not show which is older`;
    return this.choose([true, false], unknownIn(one, "conflict", one.root, reason), `older ${at} ${otherAt}`);
  }
}
