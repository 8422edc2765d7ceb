/** What a Sidecar object lets a proxy see of the mesh. */
import { hostMatches, mayShareNamespace } from "../hosts.ts";
import type { Manifest } from "../manifests.ts";
import { unknownIn } from "../unknown.ts";
import type { Viewpoint } from "./viewpoint.ts";

/** Whether the proxy imports a host from the objects of a namespace. */
export type Imports = (host: string, from: string | undefined) => boolean;

export interface Scope {
  imports: Imports;
  sidecar?: Manifest;
}

const selectorOf = ({ root }: Manifest): Map<string, string> =>
  root.get("spec", "workloadSelector", "labels").textMap();

export function scopeOf(view: Viewpoint, port: number | undefined): Scope {
  const sidecar = sidecarOf(view);
  const listeners = sidecar?.root.get("spec", "egress").items() ?? [];
  if (!sidecar || listeners.length === 0) return { imports: () => true };
  const onPort = listeners.filter(
    (one) => port === undefined || port === (one.get("port", "number").number() ?? port),
  );
  if (onPort.length === 0) return { sidecar, imports: () => false };
  const reason = "what it imports differs by port, and the inputs do not show the call's";
  const listener =
    port === undefined
      ? view.choose(onPort, unknownIn(sidecar, "missing", sidecar.root, reason))
      : onPort[0]!;
  const entries = listener
    .get("hosts")
    .texts()
    .map((entry) => {
      const [, excludes, written = "", pattern = ""] = /^(~?)([^/]*)\/(.*)$/.exec(entry) ?? [];
      const namespace = written === "." ? view.namespace : /^\*?$/.test(written) ? undefined : written;
      return { excludes: excludes === "~", namespace, pattern };
    });
  return {
    sidecar,
    imports: (host, from) => {
      const local = entries.filter((entry) => mayShareNamespace(entry, { namespace: from }));
      return (
        local.some(
          ({ excludes, pattern }) => !excludes && (hostMatches(pattern, host) || hostMatches(host, pattern)),
        ) && !local.some(({ excludes, pattern }) => excludes && hostMatches(pattern, host))
      );
    },
  };
}

/** The one that selects the caller's pods, else that of its namespace, else that of the root namespace. */
function sidecarOf(view: Viewpoint): Manifest | undefined {
  const { sidecars, rootNamespace } = view.inventory;
  const local = [...new Set([view.namespace, undefined])].flatMap(
    (namespace) => sidecars.get(namespace) ?? [],
  );
  const selective = local.filter((sidecar) => selectorOf(sidecar).size > 0);
  const plain = (all: Manifest[]): Manifest[] => all.filter((sidecar) => selectorOf(sidecar).size === 0);
  const known = selective.filter((one) =>
    [...selectorOf(one)].every(([key, value]) => view.knowsLabel(key, value)),
  );
  const levels = [
    known.length > 0 ? known : selective.filter((sidecar) => view.hasLabels(selectorOf(sidecar), sidecar)),
    plain(local),
    plain(sidecars.get(rootNamespace) ?? []),
  ];
  return levels
    .find(({ length }) => length > 0)
    ?.reduce((oldest, next) => (view.isOlder(next, oldest) ? next : oldest));
}
