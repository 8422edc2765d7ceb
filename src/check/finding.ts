import type { Field, Place } from "../io/field.ts";

/** Errors and warnings matter, and set the exit code. */
export const SEVERITIES = ["error", "warning", "info"] as const;
export type Severity = (typeof SEVERITIES)[number];

/** Each has a row in docs/check.md. */
export const RULES = [
  "bad-config",
  "not-installed",
  "missing-role",
  "wrong-role",
  "duplicate-role",
  "no-edge-filter",
  "vm-id-mismatch",
  "not-first",
  "fail-closed",
  "no-default-config",
  "duplicate-ecds-name",
  "filter-not-loaded",
  "corrupt-module",
  "local-module",
  "listener-rejected",
  "duplicate-upstream-filters",
  "object-too-large",
  "retry-on-ratelimited",
  "hedging",
  "timeout-guard-off",
  "header-prefix",
  "no-attempt-count",
  "labels-not-extracted",
  "no-wasm-runtime",
  "live-install-crash",
  "ambient",
] as const;
export type Rule = (typeof RULES)[number];

export interface Finding {
  rule: Rule;
  severity: Severity;
  place: Place;
  message: string;
  fix: string;
}

export function finding(severity: Severity, rule: Rule, at: Field, message: string, fix: string): Finding {
  return { rule, severity, place: at.place, message, fix };
}

export function matters({ severity }: Finding): boolean {
  return severity !== "info";
}
