import { UserError } from "../../errors.ts";
import type { Field } from "../../io/field.ts";
import { ofType } from "./typed-config.ts";

const CONNECTION_MANAGER =
  "envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager";

/** An HTTP connection manager. */
export interface Manager {
  listener: Field;
  filters: Field[];
  virtualHosts: Field[];
  /** Whether some of its routes come by discovery, and are not in the input. */
  lacksRoutes: boolean;
}

/** One Envoy's config, from a bootstrap file or from the admin interface's `/config_dump`. */
export interface EnvoyConfig {
  root: Field;
  isDump: boolean;
  bootstrap: Field;
  managers: Manager[];
  /** What shows that there are listeners besides those in the input. */
  hiddenListeners?: Field;
  /** The filters that came by discovery, by name. */
  extensions: Map<string, Field>;
  /** The retry policies that stand on clusters, by cluster. These override those of routes. */
  clusterPolicies: Map<string, Field>;
  /** The `error_state` of each listener whose last update was rejected. */
  rejections: Field[];
}

export function isEnvoyConfig(document: Field): boolean {
  const isBootstrap = document.get("static_resources").present || document.get("dynamic_resources").present;
  return (
    isBootstrap ||
    document
      .get("configs")
      .items()
      .some((section) => section.get("@type").present)
  );
}

export function readEnvoyConfig(root: Field): EnvoyConfig {
  const isDump = root.get("configs").present;
  const sections = root.get("configs").items();
  const dumped = (list: string, ...within: string[]): Field[] =>
    sections.flatMap((section) => section.get(list).items()).map((item) => item.get(...within));
  const written = (list: string): Field[] => root.get("static_resources", list).items();
  const byName = (fields: Field[]): Map<string, Field> =>
    new Map(fields.map((field) => [field.get("name").text() ?? "", field]));

  const dynamic = dumped("dynamic_listeners");
  const listeners = [
    ...written("listeners"),
    ...dumped("static_listeners", "listener"),
    ...dynamic.map((entry) => entry.get("active_state").or(entry.get("warming_state")).get("listener")),
  ];
  const clusters = [
    ...written("clusters"),
    ...dumped("static_clusters", "cluster"),
    ...dumped("dynamic_active_clusters", "cluster"),
  ];
  const bootstrap = isDump
    ? sections.map((section) => section.get("bootstrap")).find(({ present }) => present)
    : root;
  if (!bootstrap)
    throw new UserError(
      `${root.place.source}: only a part of a config dump. Fetch /config_dump with no query.`,
    );
  const routeTables = byName(dumped("dynamic_route_configs", "route_config"));
  const lds = bootstrap.get("dynamic_resources", "lds_config");
  const dumpsListeners = sections.some((section) =>
    section.get("@type").text()?.endsWith("ListenersConfigDump"),
  );
  const isCut = isDump && !dumpsListeners && listeners.length === 0;
  return {
    root,
    ...((isDump ? isCut : lds.present) && { hiddenListeners: lds.or(root) }),
    isDump,
    bootstrap,
    managers: listeners.flatMap((listener) => managersOf(listener, routeTables)),
    extensions: byName(dumped("ecds_filters", "ecds_filter")),
    clusterPolicies: new Map(clusters.flatMap(retryPolicyOf)),
    rejections: dynamic.map((entry) => entry.get("error_state")).filter(({ present }) => present),
  };
}

function managersOf(listener: Field, routeTables: Map<string, Field>): Manager[] {
  return [...listener.get("filter_chains").items(), listener.get("default_filter_chain")]
    .flatMap((chain) => chain.get("filters").items())
    .flatMap((filter) => ofType(filter.get("typed_config"), CONNECTION_MANAGER) ?? [])
    .map((manager) => {
      const table = routeTables.get(manager.get("rds", "route_config_name").text() ?? "");
      return {
        listener,
        filters: manager.get("http_filters").items(),
        virtualHosts: (table ?? manager.get("route_config")).get("virtual_hosts").items(),
        lacksRoutes: !table && !manager.get("route_config").present,
      };
    });
}

function retryPolicyOf(cluster: Field): [string, Field][] {
  const policies = cluster.get("typed_extension_protocol_options").find("retry_policy");
  return policies.map((policy) => [cluster.get("name").text() ?? "", policy]);
}
