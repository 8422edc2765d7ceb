import { messageOf } from "../../errors.ts";
import { judgeConfig } from "../../host/judge-config.ts";
import { compiledModule } from "./modules.ts";
import { type Path, ScenarioError } from "./problem.ts";
import { proxiesOf } from "./topology.ts";
import type { Scenario, Sidecar, Variant } from "./types.ts";

function moduleOf({ name, module }: Sidecar, variant: string): WebAssembly.Module | undefined {
  try {
    return module === undefined ? undefined : compiledModule(module);
  } catch (error) {
    const overriddenAt = ["services", name, "module"];
    throw new ScenarioError([
      { path: ["defaults", "module"], overriddenAt, message: messageOf(error), variant },
    ]);
  }
}

function placeOf(proxy: Sidecar, { services }: Variant): Path {
  const behind = [...services.values()].find(({ relay }) => relay === proxy);
  return behind ? ["services", behind.name, "relay"] : ["services", proxy.name];
}

/** Has the filter's own parser judge each config: with a bad one it goes inert, and a drill would measure nothing. */
export function checkFilters(scenario: Scenario): void {
  const judged = new Set<string>();
  for (const variant of scenario.variants) {
    for (const proxy of proxiesOf(variant)) {
      const { name, filter, module, role = "inbound" } = proxy;
      if (!filter) continue;
      // Most configs differ only in the name that the drill gave them.
      const config = JSON.stringify({ ...filter, ...(filter.service === name && { service: "any" }), role });
      const key = `${module} ${config}`;
      const complaint =
        "role" in filter
          ? "role: is set by the drill"
          : judged.has(key)
            ? undefined
            : judgeConfig(config, moduleOf(proxy, variant.name))[0];
      judged.add(key);
      if (complaint === undefined) continue;

      const [, place = "", cause = complaint] =
        /^(?:buckstop: bad config: )?(.*?): (.*)$/.exec(complaint) ?? [];
      const message = module === undefined ? cause : `${cause} (in the module that ${name} runs)`;
      const keys = (place.match(/[^.[\]]+/g) ?? []).map((key) => (/^\d+$/.test(key) ? Number(key) : key));
      const path = ["filter", ...keys];
      throw new ScenarioError([
        { path, overriddenAt: [...placeOf(proxy, variant), ...path], message, variant: variant.name },
      ]);
    }
  }
}
