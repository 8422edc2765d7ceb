/** Findings about a proxy's own settings, which both a config dump and manifests can show. */
import { LABELS } from "../filter/envoy-filter.ts";
import type { Field } from "../io/field.ts";
import { type Finding, finding, type Severity } from "./finding.ts";
import { headerPrefixOf, type Plugin } from "./plugin.ts";

/** The Istio release that ships each Envoy release with the crash. */
export const CRASHING_VERSIONS = [
  { envoy: "1.36", istio: "1.28" },
  { envoy: "1.37", istio: "1.29" },
];

export function liveInstallCrash(severity: Severity, version: string, at: Field): Finding {
  return finding(
    severity,
    "live-install-crash",
    at,
    `${version} can crash when its first Wasm filter arrives after it has started.`,
    "Select the filter by a label that only new pods carry, and restart them. Or use Envoy 1.39 (Istio 1.31).",
  );
}

export function ambient(what: string, at: Field): Finding {
  return finding(
    "warning",
    "ambient",
    at,
    `${what}. A waypoint sees the calls to a service but not the calls from it, so buckstop cannot work there.`,
    "Keep sidecars on the services that should run buckstop.",
  );
}

export function checkHeaderPrefix(severity: Severity, plugins: Plugin[], envoyPrefix: string): Finding[] {
  return plugins
    .filter((plugin) => headerPrefixOf(plugin) !== envoyPrefix)
    .map((plugin) =>
      finding(
        severity,
        "header-prefix",
        plugin.config.get("headerPrefix").or(plugin.config),
        `${plugin.name} writes ${headerPrefixOf(plugin)}-* headers, but Envoy reads ${envoyPrefix}-* and ignores them.`,
        `Set "headerPrefix": "${envoyPrefix}" in the filter's config.`,
      ),
    );
}

export function noAttemptCount(who: string, at: Field, fix: string): Finding {
  const message = `${who} sends no attempt count, so callees take its retries for first attempts and learn from them.`;
  return finding("warning", "no-attempt-count", at, message, fix);
}

export function checkLabels(
  who: string,
  at: Field,
  extracts: (label: string) => boolean,
  fix: string,
): Finding[] {
  const missing = LABELS.filter((label) => !extracts(label));
  if (missing.length === 0) return [];
  const which = missing.length === LABELS.length ? "their labels" : `the labels ${missing.join(", ")}`;
  const message = `In ${who}, the filter's metrics lack ${which}. Status, blame, edges and the alerts need them.`;
  return [finding("warning", "labels-not-extracted", at, message, fix)];
}
