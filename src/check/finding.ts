import type { Field, Place } from "../io/field.ts";

/** Errors and warnings matter, and set the exit code. */
export const SEVERITIES = ["error", "warning", "info"] as const;
export type Severity = (typeof SEVERITIES)[number];

/** Each has a row in docs/check.md. */
export const RULES = [
  "unreadable",
  "unknown-kind",
  "listeners-not-seen",
  "bad-config",
  "module-too-old",
  "mixed-configs",
  "not-installed",
  "no-pod-selected",
  "no-sidecar",
  "revision-not-covered",
  "listener-not-covered",
  "missing-role",
  "wrong-role",
  "duplicate-role",
  "no-edge-filter",
  "no-relay",
  "gateway-metadata-shadowed",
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
  "policy-refused",
  "retry-on-ratelimited",
  "inbound-retries",
  "baggage-route",
  "hedging",
  "budget-interval",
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
  /** How many places have this cause. `place` and `message` are of the first. */
  count: number;
  otherPlaces: Place[];
}

/** Under these rules one fix serves many causes, which the message tells apart. */
const TOLD_BY_MESSAGE: Rule[] = [
  "unreadable",
  "bad-config",
  "listener-rejected",
  "live-install-crash",
  "mixed-configs",
];

export function finding(severity: Severity, rule: Rule, at: Field, message: string, fix: string): Finding {
  return { rule, severity, place: at.place, message, fix, count: 1, otherPlaces: [] };
}

export function matters({ severity }: Finding): boolean {
  return severity !== "info";
}

/** One finding for each cause, the gravest first. A place counts once, however many proxies it reaches. */
export function byCause(findings: Finding[]): Finding[] {
  const causes = new Map<string, { first: Finding; places: Map<string, Place> }>();
  for (const found of findings) {
    const { rule, severity, message, fix, place } = found;
    const key = JSON.stringify([rule, severity, fix, TOLD_BY_MESSAGE.includes(rule) && message]);
    const cause = causes.get(key) ?? { first: found, places: new Map<string, Place>() };
    causes.set(key, cause);
    cause.places.set(JSON.stringify(place), place);
  }
  return [...causes.values()]
    .map(({ first, places }) => ({
      ...first,
      count: places.size,
      otherPlaces: [...places.values()].slice(1),
    }))
    .sort((one, other) => SEVERITIES.indexOf(one.severity) - SEVERITIES.indexOf(other.severity));
}
