// Applies the config's `endpoints`, `exempt` and `pins` to a request.

import { Bytes, matchesPattern } from "../bytes";
import { Config, Rule } from "../config/config";
import { Target } from "../http/target";
import { endpointNames, Standing } from "../state/names";

/** The index of the endpoint's label in the table of names. */
export function labelOf(config: Config, target: Target, isRetry: bool): i32 {
  const label = target.label(config.naming);
  if (target.isNamedByConfig) return endpointNames.indexOf(label, Standing.Trusted);
  return endpointNames.indexOf(label, isRetry ? Standing.SeenAgain : Standing.Seen);
}

export function exemptsRequest(config: Config, target: Target): bool {
  for (let i = 0; i < config.exempt.length; i++) {
    const rule = config.exempt[i];
    if (!rule.namesDependency && matchesRequest(config, rule, target)) return true;
  }
  return false;
}

/** The rule that fixes an edge's class, if any does. An exempt edge is fail-open. */
export function ruleForEdge(config: Config, target: Target, dependency: Bytes): Rule | null {
  const exemption = firstMatch(config, config.exempt, target, dependency);
  return exemption != null ? exemption : firstMatch(config, config.pins, target, dependency);
}

function firstMatch(config: Config, rules: Rule[], target: Target, dependency: Bytes): Rule | null {
  for (let i = 0; i < rules.length; i++) {
    if (rules[i].matchesDependency(dependency) && matchesRequest(config, rules[i], target)) return rules[i];
  }
  return null;
}

function matchesRequest(config: Config, rule: Rule, target: Target): bool {
  if (rule.method != "" && rule.method != target.method) return false;
  if (rule.path != "" && !matchesPattern(rule.path, target.path)) return false;
  if (rule.endpoint == "" || matchesPattern(rule.endpoint, target.endpoint(config.naming))) return true;
  // `buckstop edges --pins` knows an endpoint by its label.
  return matchesPattern(rule.endpoint, target.label(config.naming));
}
