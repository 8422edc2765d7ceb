import { UserError } from "../../errors.ts";
import type { Field } from "../../io/field.ts";
import { ofType } from "./typed-config.ts";

const CONNECTION_MANAGER =
  "envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager";

/** An HTTP connection manager, or a route table whose manager is not in the input. */
export interface Manager {
  listener: Field;
  filters: Field[];
  /** Its RouteConfiguration. Absent if that comes by discovery, and is not in the input. */
  table: Field;
  virtualHosts: Field[];
  /** Whether some of its routes are not in the input. */
  lacksRoutes: boolean;
}

/** One Envoy's config, or the listeners or routes of one, as `istioctl proxy-config` or an xDS file has them. */
export interface EnvoyConfig {
  root: Field;
  form: "config dump" | "Envoy bootstrap" | "part of an Envoy config";
  bootstrap: Field;
  managers: Manager[];
  /** What shows that there are listeners besides those in the input. */
  hiddenListeners?: Field;
  /** The filters that came by discovery, by name. */
  extensions: Map<string, Field>;
  clusters: Map<string, Field>;
  /** The `error_state` of each listener whose last update was rejected. */
  rejections: Field[];
}

const isTable = (field: Field): boolean => field.get("virtual_hosts").items().length > 0;
const isListener = (field: Field): boolean =>
  field.get("filter_chains").items().length > 0 || field.get("default_filter_chain").present;

/** The listeners and route tables that stand alone: in a list, in a file for xDS, or as the whole document. */
function partsOf(document: Field): Field[] {
  const items = [document, ...document.items(), ...document.get("resources").items()];
  return items
    .map((item) => item.get("resource").or(item))
    .filter((item) => isTable(item) || isListener(item));
}

function isBootstrap(document: Field): boolean {
  return document.get("static_resources").present || document.get("dynamic_resources").present;
}

export function isEnvoyConfig(document: Field): boolean {
  const sections = document.get("configs").items();
  return (
    isBootstrap(document) ||
    sections.some((section) => section.get("@type").present) ||
    partsOf(document).length > 0
  );
}

export function readEnvoyConfig(root: Field): EnvoyConfig {
  const sections = root.get("configs").items();
  const dumped = (list: string, ...within: string[]): Field[] =>
    sections.flatMap((section) => section.get(list).items()).map((item) => item.get(...within));
  const written = (list: string): Field[] => root.get("static_resources", list).items();
  const byName = (fields: Field[]): Map<string, Field> =>
    new Map(fields.map((field) => [field.get("name").text() ?? "", field]));

  const bootstrap = isBootstrap(root)
    ? root
    : sections.map((section) => section.get("bootstrap")).find(({ present }) => present);
  // A dump of one resource, as by /config_dump?resource=dynamic_route_configs, has its items for sections.
  const dynamic = [
    ...dumped("dynamic_listeners"),
    ...sections.filter((one) => one.get("active_state").present),
  ];
  const listeners = [
    ...written("listeners"),
    ...partsOf(root).filter(isListener),
    ...dumped("static_listeners", "listener"),
    ...dynamic.map((entry) => entry.get("active_state").or(entry.get("warming_state")).get("listener")),
  ];
  const tables = [
    ...dumped("dynamic_route_configs", "route_config"),
    ...sections.map((section) => section.get("route_config")).filter(isTable),
    ...partsOf(root).filter(isTable),
  ];
  if (!bootstrap && listeners.length + tables.length === 0)
    throw new UserError(
      `${root.place.source}: only a part of a config dump. Fetch /config_dump with no query.`,
    );

  const tablesByName = byName(tables);
  const attached = listeners.flatMap((listener) => managersOf(listener, tablesByName));
  const named = new Set(attached.map(({ table }) => table));
  const alone = tables
    .filter((table) => !named.has(table))
    .map((table) => managerOf(root.get("listener"), [], table));
  const isDump = sections.length > 0;
  const lds = (bootstrap ?? root).get("dynamic_resources", "lds_config");
  const dumpsListeners = sections.some((section) =>
    section.get("@type").text()?.endsWith("ListenersConfigDump"),
  );
  const isCut = isDump && !dumpsListeners && listeners.length === 0;
  return {
    root,
    form: !bootstrap ? "part of an Envoy config" : isDump ? "config dump" : "Envoy bootstrap",
    ...((isDump ? isCut : lds.present) && { hiddenListeners: lds.or(root) }),
    bootstrap: bootstrap ?? root.get("bootstrap"),
    // Scoped routes name their tables elsewhere. Without them, a table that no listener names is on its way out.
    managers:
      listeners.length === 0 || attached.some(({ lacksRoutes }) => lacksRoutes)
        ? [...attached, ...alone]
        : attached,
    extensions: byName(dumped("ecds_filters", "ecds_filter")),
    clusters: byName([
      ...written("clusters"),
      ...dumped("static_clusters", "cluster"),
      ...dumped("dynamic_active_clusters", "cluster"),
    ]),
    rejections: dynamic.map((entry) => entry.get("error_state")).filter(({ present }) => present),
  };
}

/** Older configs give it another version's type, or only its name. Their routes read the same. */
function connectionManagerIn(filter: Field): Field | undefined {
  const config = filter.get("typed_config").or(filter.get("config"));
  const kind = config.get("@type").or(filter.get("name")).text() ?? "";
  return /http_?connection_?manager$/i.test(kind) ? config : ofType(config, CONNECTION_MANAGER);
}

function managersOf(listener: Field, tables: Map<string, Field>): Manager[] {
  return [...listener.get("filter_chains").items(), listener.get("default_filter_chain")]
    .flatMap((chain) => chain.get("filters").items())
    .flatMap((filter) => connectionManagerIn(filter) ?? [])
    .flatMap((manager) => {
      const name = manager.get("rds", "route_config_name").text();
      const scoped = manager.get("scoped_routes").find("route_configuration");
      const own = (name === undefined ? undefined : tables.get(name)) ?? manager.get("route_config");
      return (scoped.length > 0 ? scoped : [own]).map((table) =>
        managerOf(listener, manager.get("http_filters").items(), table),
      );
    });
}

function managerOf(listener: Field, filters: Field[], table: Field): Manager {
  const lacksRoutes = !table.present || table.get("vhds").present;
  return { listener, filters, table, virtualHosts: table.get("virtual_hosts").items(), lacksRoutes };
}

/** A retry policy on a cluster overrides that of every route to it. */
export function policyOfCluster(cluster: Field | undefined): Field | undefined {
  return cluster?.get("typed_extension_protocol_options").find("retry_policy")[0];
}
