/** Findings about a proxy's own settings, which both a config dump and manifests can show. */
import { LABELS } from "../filter/envoy-filter.ts";
import type { Field } from "../io/field.ts";
import { FIRST_WASM_CRASH } from "../mesh/versions.ts";
import { type Finding, finding, type Severity } from "./finding.ts";
import { headerPrefixOf, type Plugin } from "./plugin.ts";

export function crashesOnFirstWasm(envoyMinor: number): boolean {
  return envoyMinor >= FIRST_WASM_CRASH.from && envoyMinor <= FIRST_WASM_CRASH.to;
}

const SAFE_ENVOY = `Envoy 1.${FIRST_WASM_CRASH.firstSafe}`;
const WITH_NEW_PODS = `Select the filter by a label that only new pods carry, and restart them. Or use ${SAFE_ENVOY} (Istio 1.31).`;
export const WITH_NEW_GATEWAY = `A policy reaches every proxy at once. First upgrade to Envoy Gateway 1.9, which ships ${SAFE_ENVOY}.`;

export function liveInstallCrash(
  severity: Severity,
  version: string,
  at: Field,
  fix = WITH_NEW_PODS,
): Finding {
  const message = `${version} can crash when its first Wasm filter arrives after it has started.`;
  return finding(severity, "live-install-crash", at, message, fix);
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

export function noAttemptCount(severity: Severity, who: string, at: Field, fix: string): Finding {
  const message = `${who} sends no attempt count, so callees take its retries for first attempts and learn from them.`;
  return finding(severity, "no-attempt-count", at, message, fix);
}

/** The labels that the stats tags in this part of a bootstrap extract. */
export function labelsExtractedIn(config: Field): string[] {
  const tags = config.find("stats_tags").flatMap((list) => list.items());
  return tags.flatMap(labelExtractedBy);
}

export function labelExtractedBy(tag: Field): string[] {
  const name = tag.get("tag_name").text();
  return name !== undefined && tag.get("regex").text()?.includes(`${name}=`) ? [name] : [];
}

export function checkLabels(who: string, at: Field, extracted: string[], fix: string): Finding[] {
  const missing = LABELS.filter((label) => !extracted.includes(label));
  if (missing.length === 0) return [];
  const which = missing.length === LABELS.length ? "their labels" : `the labels ${missing.join(", ")}`;
  const message = `In ${who}, the filter's metrics lack ${which}. Status, blame, edges and the alerts need them.`;
  return [finding("warning", "labels-not-extracted", at, message, fix)];
}

/** Only a config dump says which build runs. */
export function checkBuild(node: Field, installed: boolean, isOfEnvoyGateway: boolean): Finding[] {
  const findings: Finding[] = [];
  const version = node.get("user_agent_build_version", "version");
  const minor = version.get("minor_number").number() ?? Infinity;
  if (isOfEnvoyGateway ? minor < FIRST_WASM_CRASH.firstSafe : crashesOnFirstWasm(minor)) {
    // One that already runs the filter is past the danger.
    const fix = isOfEnvoyGateway ? WITH_NEW_GATEWAY : WITH_NEW_PODS;
    findings.push(liveInstallCrash(installed ? "info" : "warning", `Envoy 1.${minor}`, version, fix));
  }
  const extensions = node.get("extensions");
  const names = extensions.items().map((extension) => extension.get("name").text());
  if (names.length > 0 && !names.includes("envoy.wasm.runtime.v8")) {
    const message = "This Envoy lists no V8 runtime, and cannot run the filter.";
    findings.push(
      finding("error", "no-wasm-runtime", extensions, message, "Use an official build of Envoy."),
    );
  }
  return findings;
}
