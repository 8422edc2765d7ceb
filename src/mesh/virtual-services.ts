import type { Field } from "../io/field.ts";
import { completeHost, mayShareNamespace } from "./hosts.ts";
import type { Manifest } from "./manifests.ts";
import { fromIstio } from "./retry-policy.ts";
import type { IstioPolicies, MeshRoute, UnknownRoute } from "./route.ts";

export function virtualServiceRoutes(
  manifests: Manifest[],
  policies: IstioPolicies,
): (MeshRoute | UnknownRoute)[] {
  const services = manifests.filter(({ kind }) => kind === "VirtualService");
  // One without hosts is a delegate, and its routes are listed under the one that names it.
  const roots = services.filter((service) => hostsOf(service).length > 0);
  const delegates = services.filter((service) => hostsOf(service).length === 0);
  const unused = new Set(delegates);

  const routes = roots.flatMap((root) =>
    httpRoutesOf(root).flatMap((route, index): (MeshRoute | UnknownRoute)[] => {
      const reference = route.get("delegate");
      if (!reference.present)
        return toRoutes({ root, manifest: root, route, index, parent: route }, policies);
      const namespace = reference.get("namespace").text() ?? root.namespace;
      const manifest = delegates.find(
        (other) => other.name === reference.get("name").text() && mayShareNamespace(other, { namespace }),
      );
      if (!manifest)
        return [{ manifest: root, field: reference, reason: "its delegate is not among the inputs" }];
      unused.delete(manifest);
      return httpRoutesOf(manifest).flatMap((inner, position) =>
        toRoutes({ root, manifest, route: inner, index: position, parent: route }, policies),
      );
    }),
  );
  const reason = "it has no hosts, and nothing here delegates to it";
  return [...routes, ...[...unused].map((manifest) => ({ manifest, field: manifest.root, reason }))];
}

interface WrittenRoute {
  /** The VirtualService that has the hosts, and its route. For a delegate's route, those that name it. */
  root: Manifest;
  parent: Field;
  manifest: Manifest;
  route: Field;
  index: number;
}

function toRoutes(
  { root, parent, manifest, route, index }: WrittenRoute,
  policies: IstioPolicies,
): MeshRoute[] {
  const targets = route.get("route").items();
  if (targets.length === 0) return [];
  const spec = root.root.get("spec");
  const matches = [...parent.get("match").items(), ...route.get("match").items()];
  const bound = (matches.length > 0 ? matches : [spec]).flatMap((scope) => {
    const named = scope.get("gateways").or(spec.get("gateways")).texts();
    return named.length > 0 ? named : ["mesh"];
  });
  const exported = spec.get("exportTo").texts();
  const retries = route.get("retries").or(parent.get("retries"));
  return policies(
    retries.present ? { field: retries, read: (defaults) => fromIstio(retries, defaults) } : undefined,
  ).map((policy) => ({
    ...policy,
    manifest,
    name: route.get("name").text() ?? `http[${index}]`,
    hosts: hostsOf(root).map((host) => completeHost(host, root.namespace)),
    destinations: targets
      .flatMap((target) => target.get("destination", "host").text() ?? [])
      .map((host) => completeHost(host, manifest.namespace)),
    sidecars: bound.includes("mesh"),
    gateways: [...new Set(bound)].filter((gateway) => gateway !== "mesh"),
    ...(exported.length > 0 &&
      !exported.includes("*") && {
        exportedTo: exported.map((to) => (to === "." ? (root.namespace ?? to) : to)),
      }),
    conditional: matches.length > 0,
  }));
}

function hostsOf({ root }: Manifest): string[] {
  return root.get("spec", "hosts").texts();
}

function httpRoutesOf({ root }: Manifest): Field[] {
  return root.get("spec", "http").items();
}
