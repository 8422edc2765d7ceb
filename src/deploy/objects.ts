/** What all the Kubernetes objects that `render` prints have in common. */
import { UserError } from "../errors.ts";
import type { Role } from "../filter/envoy-filter.ts";
import { APPLY_LIMIT_BYTES } from "../mesh/istio.ts";
import { toYaml } from "./yaml-output.ts";

export interface KubernetesObject {
  apiVersion: string;
  kind: string;
  metadata: { name: string; namespace: string; labels: Record<string, string> };
  spec: object;
}

export interface GatewayName {
  namespace: string;
  name: string;
}

/** A name that Kubernetes takes for a namespace, in an object's name and as a label's value. */
export const NAME = /^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/;
export const NAME_RULE = "up to 63 lower-case letters, digits and dashes";

/** The kill switch deletes by the first of these, so it must stay the same in every release. */
export function labelsOf(installation: string, role: Role, version: string): Record<string, string> {
  return {
    "app.kubernetes.io/name": "buckstop",
    "app.kubernetes.io/instance": installation,
    "app.kubernetes.io/component": role,
    "app.kubernetes.io/version": version,
  };
}

export function gatewayReference(name: string): object {
  return { group: "gateway.networking.k8s.io", kind: "Gateway", name };
}

export function formatObjects(objects: KubernetesObject[]): string {
  return objects.map(toYaml).join("---\n");
}

export function refuseOversized(object: KubernetesObject): void {
  const roomForOtherAnnotations = 1024;
  const size = Buffer.byteLength(JSON.stringify(object)) + roomForOtherAnnotations;
  if (size <= APPLY_LIMIT_BYTES) return;
  throw new UserError(
    `${object.kind} ${object.metadata.name} would take ${Math.ceil(size / 1024)} KiB, and "kubectl apply" ` +
      `stops at ${APPLY_LIMIT_BYTES / 1024} KiB. Shorten the config, or split it among installations (--name).`,
  );
}
