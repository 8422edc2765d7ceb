import { Target } from "../http/target";
import { endpointNames, Standing } from "../state/names";
import { Plugin } from "./plugin";

/** The endpoint's index in the table of names. */
export function endpointOf(target: Target, isRetry: bool, plugin: Plugin): i32 {
  const name = target.endpoint(plugin.config.endpoints, plugin.config.nameByPath);
  if (target.isNamedByConfig) return endpointNames.indexOf(name, Standing.Trusted);
  return endpointNames.indexOf(name, isRetry ? Standing.SeenAgain : Standing.Seen);
}
