import { readdir, stat } from "node:fs/promises";
import { join } from "node:path";
import { UserError } from "../errors.ts";
import { displayName, fileError, readText } from "../io/text.ts";
import { MAX_INPUT_MIB, parseDocuments } from "../io/documents.ts";
import type { Field } from "../io/field.ts";

/** A Kubernetes object. */
export interface Manifest {
  kind: string;
  /** Of `apiVersion`: `networking.istio.io`, or empty for the core group. */
  group: string;
  name: string;
  /** Absent when it is left to `kubectl -n` or Helm. */
  namespace?: string;
  root: Field;
}

/** The Kubernetes objects in a document: itself, or the items of a list as `kubectl get` prints it. */
export function manifestsIn(document: Field, kindOfItems?: string): Manifest[] {
  if (Array.isArray(document.value))
    return document.items().flatMap((item) => manifestsIn(item, kindOfItems));
  const kind = document.get("kind").text() ?? kindOfItems;
  if (!kind) return [];
  if (kind.endsWith("List")) return manifestsIn(document.get("items"), kind.slice(0, -"List".length));
  const apiVersion = document.get("apiVersion").text() ?? "";
  return [
    {
      kind,
      group: apiVersion.slice(0, Math.max(0, apiVersion.indexOf("/"))),
      name: document.get("metadata", "name").text() ?? "",
      namespace: document.get("metadata", "namespace").text(),
      root: document,
    },
  ];
}

export function parseManifests(text: string, source: string): Manifest[] {
  return parseDocuments(text, source).flatMap((document) => manifestsIn(document));
}

/** The path itself, or for a folder the YAML and JSON files in it and below. */
export async function inputFiles(path: string): Promise<string[]> {
  try {
    if (path === "-" || !(await stat(path)).isDirectory()) return [path];
    const names = await readdir(path, { recursive: true });
    const wanted = names.filter((name) => /\.(ya?ml|json)$/i.test(name) && !/(^|[\\/])\./.test(name));
    if (wanted.length === 0) throw new UserError(`${path}: holds no .yaml, .yml or .json file`);
    return wanted.sort().map((name) => join(path, name));
  } catch (error) {
    throw fileError(path, error);
  }
}

/** Reads files, folders and "-" for standard input. Each must hold a Kubernetes object. */
export async function readManifests(paths: string[]): Promise<Manifest[]> {
  const all: Manifest[][] = [];
  for (const path of paths) {
    const found: Manifest[][] = [];
    for (const file of await inputFiles(path)) {
      found.push(parseManifests(await readText(file, MAX_INPUT_MIB), displayName(file)));
    }
    if (found.flat().length === 0) throw new UserError(`${displayName(path)}: holds no Kubernetes object`);
    all.push(found.flat());
  }
  return all.flat();
}

/** As `kubectl` would name it: `VirtualService shop/cart`. */
export function describeManifest({ kind, namespace, name }: Manifest): string {
  return `${kind} ${namespace ? `${namespace}/` : ""}${name}`;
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
