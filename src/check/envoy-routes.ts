/** The routes of one Envoy. */
import type { Field } from "../io/field.ts";
import { fromEnvoy } from "../mesh/retry-policy.ts";
import { distinct } from "../io/collections.ts";
import type { EnvoyConfig, Manager } from "../mesh/envoy/config.ts";
import type { RouteReport } from "./report.ts";
import { routeReport } from "./routes.ts";

export interface EnvoyRoute {
  host: Field;
  route: Field;
  /** The `retry_policy` that holds for it. */
  policy: Field;
  report: RouteReport;
}

/** Listeners that name one route table share its virtual hosts. */
export function virtualHostsOf(managers: Manager[]): Field[] {
  return distinct(
    managers.flatMap(({ virtualHosts }) => virtualHosts),
    (host) => host.value,
  );
}

export function routesOf(managers: Manager[], { clusterPolicies }: EnvoyConfig): EnvoyRoute[] {
  const routesIn = (host: Field): Field[] => host.get("routes").items();
  return virtualHostsOf(managers).flatMap((host) =>
    routesIn(host).flatMap((route, index) => {
      const action = route.get("route");
      if (!action.present) return [];
      const weighted = action.get("weighted_clusters", "clusters").items();
      const names = [action.get("cluster"), ...weighted.map((cluster) => cluster.get("name"))];
      const destinations = names.flatMap((name) => name.text() ?? []);
      const candidates: [string, Field | undefined][] = [
        ["cluster", clusterPolicies.get(destinations[0] ?? "")],
        ["route", action.get("retry_policy")],
        ["virtual host", host.get("retry_policy")],
      ];
      const [from, field = action.get("retry_policy")] = candidates.find(([, one]) => one?.present) ?? [
        "nowhere",
      ];
      const name = `${host.get("name").text() ?? ""} ${route.get("name").text() ?? `routes[${index}]`}`;
      const report = routeReport(name, destinations, { policy: fromEnvoy(field), from, field });
      return [{ host, route, policy: field, report }];
    }),
  );
}

/** A filter may be off by default and switched on for a route or its host, or the reverse. */
export function isEnabledOn({ host, route }: EnvoyRoute, filter: Field): boolean {
  const key = ["typed_per_filter_config", filter.get("name").text() ?? ""];
  return !route
    .get(...key)
    .or(host.get(...key))
    .or(filter)
    .get("disabled")
    .isTrue();
}
