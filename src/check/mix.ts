/** Configs that are each right, but do not work together. */
import { DEFAULT_CLAIM_HEADER } from "../filter/envoy-filter.ts";
import { distinct } from "../io/collections.ts";
import { type Finding, finding } from "./finding.ts";
import { modeOf, type Plugin, presetOf } from "./plugin.ts";

/** The outbound role records what the inbound role decides by. */
export function checkSidecarMix(inbound: Plugin, outbound: Plugin[]): Finding[] {
  const differences = (other: Plugin): [key: string, message: string][] => {
    if ((modeOf(inbound) === "off") !== (modeOf(other) === "off")) {
      return [["mode", "is off, so no call is linked to a request and no error is unclaimed"]];
    }
    if (presetOf(inbound) === presetOf(other)) return [];
    return [
      ["preset", `has the preset ${presetOf(inbound)} and the other ${presetOf(other)}, so neither holds`],
    ];
  };
  return outbound.flatMap((other) =>
    differences(other).map(([key, message]) =>
      finding(
        "warning",
        "mixed-configs",
        other.config.get(key).or(other.config),
        `Of ${inbound.name} and ${other.name}, which share a sidecar, one ${message}.`,
        `Give both roles the same ${key}.`,
      ),
    ),
  );
}

/** Takes the plugins of proxies that may call each other. */
export function checkFleetMix(all: Plugin[]): Finding[] {
  const plugins = all.filter((plugin) => modeOf(plugin) !== "off");
  const findings: Finding[] = [];
  const [first, second] = distinct(plugins, claimHeaderOf);
  if (first && second) {
    const message =
      `${first.name} has the claim in ${claimHeaderOf(first)}, and ${second.name} in ${claimHeaderOf(second)}. ` +
      `Between them an unclaimed error is claimed again, and retried.`;
    const at = second.config.get("claimHeader").or(first.config.get("claimHeader"));
    findings.push(finding("warning", "mixed-configs", at, message, "Use one claimHeader in the whole mesh."));
  }
  const adaptive = plugins.find((plugin) => presetOf(plugin) === "adaptive" && plugin.role !== "inbound");
  const callee = plugins.find((plugin) => presetOf(plugin) !== "adaptive" && plugin.role === "inbound");
  if (adaptive && callee) {
    const message =
      `${adaptive.name} has the preset adaptive, and ${callee.name} ${presetOf(callee)}. That is safe, but the ` +
      `latter ignores lifts, so its callers still lose retries that would have cured.`;
    findings.push(finding("info", "mixed-configs", callee.config, message, "Finish the move to one preset."));
  }
  return findings;
}

function claimHeaderOf({ config }: Plugin): string {
  return config.get("claimHeader").text()?.toLowerCase() ?? DEFAULT_CLAIM_HEADER;
}
