import { judgeConfig } from "../../host/judge-config.ts";
import { ScenarioError } from "./problem.ts";
import type { Scenario } from "./types.ts";

/** Has the filter's own parser judge each config: with a bad one it goes inert, and a drill would measure nothing. */
export function checkFilters(scenario: Scenario): void {
  const judged = new Set<string>();
  for (const { name: variant, services, gateway } of scenario.variants) {
    for (const { name, filter } of [...services.values(), ...(gateway ? [gateway] : [])]) {
      if (!filter) continue;
      // Most configs differ only in the name that the drill gave them.
      const config = JSON.stringify({
        ...filter,
        ...(filter.service === name && { service: "any" }),
        role: "inbound",
      });
      const complaint =
        "role" in filter
          ? "role: is set by the drill"
          : judged.has(config)
            ? undefined
            : judgeConfig(config)[0];
      judged.add(config);
      if (complaint === undefined) continue;

      const [, place = "", message = complaint] =
        /^(?:buckstop: bad config: )?(.*?): (.*)$/.exec(complaint) ?? [];
      const keys = (place.match(/[^.[\]]+/g) ?? []).map((key) => (/^\d+$/.test(key) ? Number(key) : key));
      const path = ["filter", ...keys];
      throw new ScenarioError([{ path, overriddenAt: ["services", name, ...path], message, variant }]);
    }
  }
}
