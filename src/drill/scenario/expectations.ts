import { LABELS } from "../../filter/envoy-filter.ts";
import { parseSample } from "../../metrics/exposition.ts";
import type { Reason } from "../result.ts";
import { troubleEnds } from "./faults.ts";
import type { BoundFile, ExpectationFile } from "./format.ts";
import { lookUp, reject, requireKnown, type Path } from "./problem.ts";
import type { Bound, Expectation, Measure, Variant } from "./types.ts";
import { toFraction, toMs } from "./units.ts";

/** Uber's classes of an edge, as bounds on P. */
const EDGE_CLASSES = {
  "fail-close": { min: 0.8 },
  "fail-open": { max: 0.2 },
  unknown: { min: 0.2, max: 0.8 },
};

/** A misspelt metric would read as 0, and could pass. */
export const METRICS = [
  "buckstop_info",
  "buckstop_config_errors_total",
  "buckstop_requests_total",
  "buckstop_verdicts_total",
  "buckstop_calls_total",
  "buckstop_attempts_total",
  "buckstop_retries_removed_total",
  "buckstop_app_retries_total",
  "buckstop_stop_signals_obeyed_total",
  "buckstop_links_total",
  "buckstop_ledger_open",
  "buckstop_ledger_full_total",
  "buckstop_edge_samples_total",
  "buckstop_edge_failures_total",
  "buckstop_edge_score_permille",
  "buckstop_root_errors_total",
  "buckstop_lifts_total",
  "buckstop_cures_total",
  "buckstop_vetoes_total",
  "buckstop_requests_at_rest_total",
  "buckstop_wakes_total",
  "buckstop_served_by",
  "buckstop_repeats_total",
  "buckstop_refusals_total",
  "buckstop_retried_requests_total",
  "buckstop_refused_requests_total",
  "buckstop_table_full_total",
];

function toSeconds(time: string | number): number {
  return time === "never" ? Infinity : toMs(String(time)) / 1000;
}

function resolveBound(
  bound: BoundFile,
  { kind }: Measure,
  variants: Map<string, Variant>,
  path: Path,
): Bound {
  const toNumber = kind === "recovery" ? toSeconds : toFraction;
  if (typeof bound !== "object") return { min: toNumber(bound), max: toNumber(bound) };
  if ("within" in bound) {
    const { within, ...comparison } = bound;
    const [key, other] = Object.entries(comparison)[0] as ["near" | "atLeast" | "atMost", string];
    const near = lookUp(variants, other, "variant", [...path, key]).name;
    return { near, within: toNumber(within), ...(key !== "near" && { side: key }) };
  }
  const [min, max] = [bound.min, bound.max].map((end) => (end === undefined ? end : toNumber(end)));
  if (min === undefined && max === undefined) reject(path, `needs "min" or "max"`);
  if ((min ?? 0) > (max ?? Infinity)) reject(path, `"min" is above "max"`);
  return { min, max };
}

function resolveFor(
  variant: Variant,
  written: ExpectationFile,
  variants: Map<string, Variant>,
  path: Path,
): Expectation[] {
  const { phase } = written;
  if (phase !== undefined) {
    lookUp(variant.phases, phase, "phase", [...path, "phase"]);
    if (written.metrics ?? written.edges) {
      reject([...path, "phase"], `cannot go with "metrics" or "edges", which are read once, at the end`);
    }
  }

  const found: Expectation[] = [];
  const add = (measure: Measure, bound: BoundFile, ...place: Path): void => {
    if ("service" in measure) lookUp(variant.services, measure.service, "service", [...path, ...place]);
    found.push({
      variant: variant.name,
      phase,
      measure,
      bound: resolveBound(bound, measure, variants, [...path, ...place]),
    });
  };

  if (written.served !== undefined) add({ kind: "served" }, written.served, "served");
  if (written.recovery !== undefined) {
    if (phase !== undefined)
      reject([...path, "phase"], `cannot go with "recovery", which is of the whole run`);
    if (troubleEnds(variant).length === 0) {
      reject([...path, "recovery"], `needs a fault or a change of rate, and an "until" on every fault`);
    }
    add({ kind: "recovery" }, written.recovery, "recovery");
  }
  for (const kind of ["load", "unclaimed"] as const) {
    for (const [service, bound] of Object.entries(written[kind] ?? {}))
      add({ kind, service }, bound, kind, service);
  }
  for (const [service, reasons] of Object.entries(written.verdicts ?? {})) {
    for (const [reason, bound] of Object.entries(reasons)) {
      add({ kind: "verdicts", service, reason: reason as Reason }, bound, "verdicts", service, reason);
    }
  }
  for (const [selector, bound] of Object.entries(written.metrics ?? {})) {
    const place = [...path, "metrics", selector];
    const sample =
      parseSample(`${selector} 0`) ?? reject(place, 'must read like buckstop_links_total{kind="token"}');
    requireKnown(METRICS, sample.name, "metric", place);
    for (const label of Object.keys(sample.labels)) requireKnown(LABELS, label, "label", place);
    add({ kind: "metric", selector, name: sample.name, labels: sample.labels }, bound, "metrics", selector);
  }
  for (const [index, edge] of (written.edges ?? []).entries()) {
    const place = [...path, "edges", index];
    const [service = "", endpoint] = edge.service.split("/");
    const { endpoints, dependencies } = lookUp(variant.services, service, "service", [...place, "service"]);
    if (endpoint !== undefined) {
      requireKnown(
        endpoints.map((one) => one.endpoint),
        endpoint,
        "endpoint",
        [...place, "service"],
      );
    }
    lookUp(dependencies, edge.dependency, `dependency of ${service}`, [...place, "dependency"]);
    add(
      { kind: "edge", service, endpoint, dependency: edge.dependency },
      EDGE_CLASSES[edge.class],
      "edges",
      index,
    );
  }
  return found.length > 0 ? found : reject(path, "expects nothing");
}

export function resolveExpectations(written: ExpectationFile[], variants: Variant[]): Expectation[] {
  const byName = new Map(variants.map((variant) => [variant.name, variant]));
  return written.flatMap((expectation, index) => {
    const path = ["expect", index];
    const name = expectation.variant;
    const chosen = name === undefined ? variants : [lookUp(byName, name, "variant", [...path, "variant"])];
    return chosen.flatMap((variant) => resolveFor(variant, expectation, byName, path));
  });
}
