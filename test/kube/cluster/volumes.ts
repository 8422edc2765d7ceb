/** A pod's volumes and the values that it may ask about itself. Volumes are filled once, when the pod starts. */
import { chmodSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { call } from "./api.ts";

type Files = [path: string, content: string | Buffer][];

/** The downward API. Resources have no limits here, so those of the node stand in. */
export function valueOf(pod: any, { fieldRef, resourceFieldRef }: any): string {
  if (resourceFieldRef) return String(resourceFieldRef.resource.endsWith("cpu") ? 2 : 2 ** 32);
  const [path, key] = fieldRef.fieldPath.split(/\['|'\]/);
  const [part, field] = path.replace("podIPs", "podIP").split(".");
  const value = (key ? pod[part][field]?.[key] : pod[part][field]) ?? "";
  if (typeof value === "string") return value;
  return Object.keys(value)
    .map((name) => `${name}=${JSON.stringify(value[name])}`)
    .join("\n");
}

async function storedFiles(url: string, { items, optional }: any, encoding: BufferEncoding): Promise<Files> {
  const object = await call("GET", url);
  if (!object && !optional) throw new Error(`${url} does not exist`);
  const data = object?.data ?? {};
  return Object.keys(data).flatMap((key) => {
    const path = items ? items.find((item: any) => item.key === key)?.path : key;
    return path ? [[path, Buffer.from(data[key], encoding)]] : [];
  });
}

async function filesOf(pod: any, source: any): Promise<Files> {
  const { configMap, secret, downwardAPI, serviceAccountToken: token, projected } = source;
  const base = `/api/v1/namespaces/${pod.metadata.namespace}`;
  if (configMap) return storedFiles(`${base}/configmaps/${configMap.name}`, configMap, "utf8");
  if (secret) return storedFiles(`${base}/secrets/${secret.secretName ?? secret.name}`, secret, "base64");
  if (downwardAPI) return downwardAPI.items.map((item: any) => [item.path, valueOf(pod, item)]);
  if (projected)
    return (await Promise.all<Files>(projected.sources.map((one: any) => filesOf(pod, one)))).flat();
  if (!token) return [];
  const { name, uid } = pod.metadata;
  const { status } = await call("POST", `${base}/serviceaccounts/${pod.spec.serviceAccountName}/token`, {
    spec: {
      audiences: [token.audience ?? []].flat(),
      expirationSeconds: token.expirationSeconds,
      boundObjectRef: { kind: "Pod", name, uid },
    },
  });
  return [[token.path, status.token]];
}

/** Rejects while a ConfigMap or Secret is missing. */
export async function fillVolumes(pod: any, folder: string) {
  for (const volume of pod.spec.volumes ?? []) {
    const root = join(folder, volume.name);
    mkdirSync(root, { recursive: true });
    chmodSync(root, 0o777);
    for (const [path, content] of await filesOf(pod, volume)) {
      mkdirSync(dirname(join(root, path)), { recursive: true });
      writeFileSync(join(root, path), content);
    }
  }
}
