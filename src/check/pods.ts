import type { Role } from "../filter/envoy-filter.ts";
import type { Field } from "../io/field.ts";
import { formatLabels, type Labels, selects } from "../mesh/labels.ts";
import { describeManifest, type Manifest } from "../mesh/manifests.ts";
import { GATEWAY_NAME_LABEL, type Installation, type Scope } from "./istio-objects.ts";

/** Pods that get the same config from Istio. */
export interface Pods {
  name: string;
  namespace?: string;
  labels: Labels;
  isGateway: boolean;
}

/** Pods whose template is in the manifests. */
export interface Workload extends Pods {
  /** The template's `metadata`. */
  metadata: Field;
}

const TEMPLATES = new Map([
  ["Pod", []],
  ["CronJob", ["spec", "jobTemplate", "spec", "template"]],
  ...["Deployment", "StatefulSet", "DaemonSet", "Job", "Rollout"].map((kind): [string, string[]] => [
    kind,
    ["spec", "template"],
  ]),
]);

export function workloadsIn(manifests: Manifest[]): Workload[] {
  return manifests.flatMap((manifest): Workload[] => {
    const { kind, name, namespace, root } = manifest;
    const common = { name: describeManifest(manifest), namespace };
    if (kind === "Gateway" && root.get("spec", "gatewayClassName").text() === "istio") {
      const metadata = root.get("spec", "infrastructure").or(root.get("metadata"));
      const labels = new Map([...metadata.get("labels").textMap(), [GATEWAY_NAME_LABEL, name]]);
      return [{ ...common, labels, isGateway: true, metadata }];
    }
    const path = TEMPLATES.get(kind);
    if (!path) return [];
    const template = root.get(...path);
    const metadata = template.get("metadata");
    return [
      { ...common, labels: metadata.get("labels").textMap(), isGateway: runsGateway(template), metadata },
    ];
  });
}

function runsGateway(template: Field): boolean {
  if (template.get("metadata", "annotations", "inject.istio.io/templates").text() === "gateway") return true;
  const containers = template.get("spec", "containers").items();
  return containers.some((container) => container.get("args").texts().join(" ").startsWith("proxy router"));
}

/**
 * The pods that the installations ask for, whether or not their templates are at hand: those with just the
 * labels of a selector, in each namespace where two objects could meet.
 */
export function selectedPods(installations: Installation[], scopes: Scope[], rootNamespace: string): Pods[] {
  const namespaces = new Set(scopes.map(({ manifest }) => manifest.namespace));
  const pods = installations.flatMap(({ manifest, selector, plugin, listeners }) => {
    const isGateway = plugin.role === "edge" || listeners.every((listener) => listener === "edge");
    const reached =
      manifest.namespace === rootNamespace ? [rootNamespace, ...namespaces] : [manifest.namespace];
    return reached.map((namespace): Pods => {
      const labelled = selector.size > 0 ? ` with ${formatLabels(selector)}` : "";
      const where = namespace === undefined || namespace === rootNamespace ? "" : ` in ${namespace}`;
      return {
        name: `${isGateway ? "gateways" : "pods"}${labelled}${where}`,
        namespace,
        labels: selector,
        isGateway,
      };
    });
  });
  return [...new Map(pods.map((group) => [group.name, group])).values()];
}

/** Whether an object applies to the pods. One without a namespace is taken to land in theirs. */
export function reaches({ manifest, selector }: Scope, pods: Pods, rootNamespace: string): boolean {
  const { namespace = pods.namespace } = manifest;
  const inReach = namespace === rootNamespace || namespace === (pods.namespace ?? namespace);
  return inReach && selects(selector, pods.labels);
}

/** The kinds of listener that the pods have, each named by the role that belongs there. */
export function listenersOf({ isGateway }: Pods): Role[] {
  return isGateway ? ["edge"] : ["inbound", "outbound"];
}
