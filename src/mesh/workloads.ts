/** The pods that manifests describe, and the kind of proxy that Istio gives them. */
import type { Field } from "../io/field.ts";
import { DEFAULT_REVISION } from "./control-planes.ts";
import { classOf, type Gateways, targetOf } from "./gateways.ts";
import { GATEWAY_NAME_LABEL, REVISION_LABEL } from "./istio.ts";
import type { Labels } from "./labels.ts";
import { containersOf, describeManifest, labelOf, type Manifest, podTemplateOf } from "./manifests.ts";

/** Pods that get the same config from Istio. */
export interface Pods {
  name: string;
  namespace?: string;
  labels: Labels;
  proxy: "sidecar" | "gateway" | "waypoint";
  revision?: string;
}

/** Pods whose template is in the manifests. */
export interface Workload extends Pods {
  manifest: Manifest;
  /** Where their labels and annotations are written. */
  labelsAt: Field;
  annotations: Field;
}

/** A workload that does not tell which of the `revisions` serves it is listed once for each. */
export function workloadsIn(manifests: Manifest[], gateways: Gateways, revisions: string[]): Workload[] {
  const namespaces = new Map(
    manifests.filter(({ kind }) => kind === "Namespace").map((one) => [one.name, one]),
  );
  return manifests.flatMap((manifest) => {
    const workload = gatewayPods(manifest, gateways) ?? templatePods(manifest);
    if (!workload) return [];
    const named = revisionOf(workload, namespaces.get(manifest.namespace ?? ""));
    // A name that is not among them may be a tag, which stands for any.
    const possible = named !== undefined && revisions.includes(named) ? [named] : revisions;
    return possible.map((revision) => ({ ...workload, revision }));
  });
}

/** A running pod is annotated with its revision. Before that, its namespace's labels win over its own. */
function revisionOf({ labels, annotations }: Workload, namespace: Manifest | undefined): string | undefined {
  const isInjected = namespace && labelOf(namespace, "istio-injection").text() === "enabled";
  const ofNamespace = isInjected ? DEFAULT_REVISION : namespace && labelOf(namespace, REVISION_LABEL).text();
  return annotations.get(REVISION_LABEL).text() ?? ofNamespace ?? labels.get(REVISION_LABEL);
}

/** Istio gives a Gateway's pods the labels of `spec.infrastructure`, or else its own. Annotations likewise. */
function gatewayPods(manifest: Manifest, gateways: Gateways): Workload | undefined {
  const className = classOf(manifest);
  if (className === undefined || className === "istio-remote") return undefined;
  if (gateways.controllerOf(targetOf(manifest)) !== "Istio") return undefined;
  const { root, name, namespace } = manifest;
  const written = (key: string): Field =>
    root.get("spec", "infrastructure", key).or(root.get("metadata", key));
  return {
    name: describeManifest(manifest),
    namespace,
    labels: new Map([...written("labels").textMap(), [GATEWAY_NAME_LABEL, name]]),
    proxy: className.includes("waypoint") ? "waypoint" : "gateway",
    manifest,
    labelsAt: written("labels").or(root.get("metadata")),
    annotations: written("annotations"),
  };
}

function templatePods(manifest: Manifest): Workload | undefined {
  const metadata = podTemplateOf(manifest)?.get("metadata");
  if (!metadata) return undefined;
  const annotations = metadata.get("annotations");
  const runs = (type: string): boolean =>
    containersOf(manifest).some((container) =>
      container.get("args").texts().join(" ").startsWith(`proxy ${type}`),
    );
  const templates = annotations.get("inject.istio.io/templates").text()?.split(",") ?? [];
  const isGateway = runs("router") || templates.includes("gateway");
  return {
    name: describeManifest(manifest),
    namespace: manifest.namespace,
    labels: metadata.get("labels").textMap(),
    proxy: isGateway ? "gateway" : runs("waypoint") ? "waypoint" : "sidecar",
    manifest,
    labelsAt: metadata.get("labels").or(metadata),
    annotations,
  };
}
