import { total } from "../metrics/exposition.ts";
import type { Check, VariantResult } from "./result.ts";
import type { Bound, Expectation, Measure, Variant } from "./scenario/types.ts";

/** Forgives the rounding of doubles, and nothing more. */
const EPSILON = 1e-9;

function ratio(part: number, whole: number): number | undefined {
  return whole === 0 ? undefined : part / whole;
}

/** The endpoint as the filter names it. */
function endpointLabel(variant: Variant, service: string, name: string): string {
  const { protocol, method, path } = variant.services
    .get(service)!
    .endpoints.find((one) => one.endpoint === name)!;
  return protocol === "grpc" ? path.slice(1) : `${method} ${path}`;
}

/** Infinity for never, and undefined where there was nothing to recover from. */
export function recoverySeconds({ recoveryMs }: VariantResult): number | undefined {
  return recoveryMs === null ? Infinity : recoveryMs && recoveryMs / 1000;
}

export function formatRecovery(seconds: number): string {
  return seconds === Infinity ? "never" : `${seconds} s`;
}

/** Undefined where there is nothing to measure. */
export function measureOf(
  { measure, phase }: Pick<Expectation, "measure" | "phase">,
  result: VariantResult,
  variant: Variant,
): number | undefined {
  const tally = phase === undefined ? result.overall : result.phases[phase];
  if (!tally?.sent) return undefined;
  if (measure.kind === "served") return tally.served;
  if (measure.kind === "recovery") return recoverySeconds(result);
  if (measure.kind === "metric") {
    // Envoy leaves out a counter that is still 0. With no metric at all, the filter did not run.
    return result.metrics.length === 0 ? undefined : total(result.metrics, measure.name, measure.labels);
  }
  const service = tally.services[measure.service];
  if (!service) return undefined;
  switch (measure.kind) {
    case "load":
      return service.load;
    case "verdicts":
      return service.verdicts[measure.reason] ?? 0;
    case "unclaimed": {
      const all = Object.values(service.verdicts).reduce((sum, count) => sum + count, 0);
      return ratio(service.verdicts.passed ?? 0, all);
    }
    case "edge": {
      const labels = {
        workload: measure.service,
        dependency: measure.dependency,
        ...(measure.endpoint && { endpoint: endpointLabel(variant, measure.service, measure.endpoint) }),
      };
      const sum = (name: string): number => total(result.metrics, name, labels);
      return ratio(sum("buckstop_edge_failures_total"), sum("buckstop_edge_samples_total"));
    }
  }
}

function describeMeasure(measure: Measure): string {
  switch (measure.kind) {
    case "served":
      return "served";
    case "recovery":
      return "time to recover";
    case "load":
      return `load on ${measure.service}`;
    case "unclaimed":
      return `unclaimed at ${measure.service}`;
    case "verdicts":
      return `"${measure.reason}" verdicts at ${measure.service}`;
    case "metric":
      return measure.selector;
    case "edge":
      return `P of ${measure.service}${measure.endpoint ? `/${measure.endpoint}` : ""} -> ${measure.dependency}`;
  }
}

function formatValue(value: number | undefined, { kind }: Measure): string {
  if (value === undefined) return "nothing to measure";
  if (kind === "recovery") return formatRecovery(value);
  const isShare = kind === "served" || kind === "unclaimed";
  return isShare ? `${Number((value * 100).toFixed(3))}%` : String(Number(value.toFixed(4)));
}

function describeBound(bound: Bound, reference: number | undefined, measure: Measure): string {
  const show = (value: number | undefined): string => formatValue(value, measure);
  if ("near" in bound) {
    const [within, other] = [show(bound.within), `"${bound.near}" (${show(reference)})`];
    if (bound.side === undefined) return `within ${within} of ${other}`;
    return `at most ${within} ${bound.side === "atLeast" ? "below" : "above"} ${other}`;
  }
  if (bound.min === undefined) return `at most ${show(bound.max)}`;
  if (bound.max === undefined) return `at least ${show(bound.min)}`;
  return bound.min === bound.max ? show(bound.min) : `${show(bound.min)} to ${show(bound.max)}`;
}

/** With nothing to compare with, no value is in the range. */
function rangeOf(bound: Bound, reference = NaN): { min?: number; max?: number } {
  if (!("near" in bound)) return bound;
  return {
    min: bound.side === "atMost" ? undefined : reference - bound.within,
    max: bound.side === "atLeast" ? undefined : reference + bound.within,
  };
}

export interface Run {
  variant: Variant;
  result: VariantResult;
}

/** Judges the expectations whose variants have been run. */
export function checkAll(expectations: Expectation[], runs: Map<string, Run>): Check[] {
  return expectations.flatMap((expectation) => {
    const { variant, phase, measure, bound } = expectation;
    if (!runs.has(variant) || ("near" in bound && !runs.has(bound.near))) return [];
    const measureIn = (name: string): number | undefined =>
      measureOf(expectation, runs.get(name)!.result, runs.get(name)!.variant);

    const actual = measureIn(variant);
    const reference = "near" in bound ? measureIn(bound.near) : undefined;
    const { min = -Infinity, max = Infinity } = rangeOf(bound, reference);
    return {
      variant,
      phase,
      measure: describeMeasure(measure),
      expected: describeBound(bound, reference, measure),
      found: formatValue(actual, measure),
      actual: actual ?? null,
      met: actual !== undefined && actual >= min - EPSILON && actual <= max + EPSILON,
    };
  });
}

export function describeCheck({ variant, phase, measure, expected, found }: Check): string {
  return `${variant}${phase === undefined ? "" : `, ${phase}`}: ${measure}: expected ${expected}, found ${found}`;
}
