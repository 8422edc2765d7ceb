import type { Field } from "../io/field.ts";

/** A Kubernetes object. */
export interface Manifest {
  kind: string;
  /** Of `apiVersion`: `networking.istio.io`, or empty for the core group. */
  group: string;
  name: string;
  /** Absent when it is left to `kubectl -n`, Helm or a placeholder. */
  namespace?: string;
  root: Field;
}

/** The Kubernetes objects in a document: itself, or the items of a list as `kubectl get` prints it. */
export function manifestsIn(document: Field, kindOfItems?: string): Manifest[] {
  if (Array.isArray(document.value))
    return document.items().flatMap((item) => manifestsIn(item, kindOfItems));
  const kind = document.get("kind").text() ?? kindOfItems;
  if (!kind) return [];
  if (kind.endsWith("List") && !document.get("spec").present)
    return manifestsIn(document.get("items"), kind.slice(0, -"List".length));
  const apiVersion = document.get("apiVersion").text() ?? "";
  const namespace = document.get("metadata", "namespace").text();
  return [
    {
      kind,
      group: apiVersion.slice(0, Math.max(0, apiVersion.indexOf("/"))),
      name: document.get("metadata", "name").text() ?? "",
      namespace: /[${]/.test(namespace ?? "") ? undefined : namespace,
      root: document,
    },
  ];
}

/** As `kubectl` would name it: `VirtualService shop/cart`. */
export function describeManifest({ kind, namespace, name }: Manifest): string {
  return `${kind} ${namespace ? `${namespace}/` : ""}${name}`;
}

/** In ISO 8601. Only an object that was read from a cluster has it. */
export function createdAt({ root }: Manifest): string | undefined {
  return root.get("metadata", "creationTimestamp").text();
}

export function labelOf({ root }: Manifest, key: string): Field {
  return root.get("metadata", "labels", key);
}

const TEMPLATES = new Map([
  ["Pod", []],
  ["CronJob", ["spec", "jobTemplate", "spec", "template"]],
  ...["Deployment", "StatefulSet", "DaemonSet", "Job", "Rollout"].map((kind): [string, string[]] => [
    kind,
    ["spec", "template"],
  ]),
]);

/** The `metadata` and `spec` of a workload's pods. Undefined for any other object. */
export function podTemplateOf({ kind, root }: Manifest): Field | undefined {
  const path = TEMPLATES.get(kind);
  return path && root.get(...path);
}

/** With the init containers, among which a native sidecar stands. */
export function containersOf(manifest: Manifest): Field[] {
  const pod = podTemplateOf(manifest)?.get("spec");
  return pod ? [...pod.get("containers").items(), ...pod.get("initContainers").items()] : [];
}
