import { groupBy } from "../io/collections.ts";
import { CallGraph, callsOf } from "./call-graph.ts";
import { type Fleet, type Selection, sum } from "./metrics.ts";
import { countOf, type RootErrors } from "./root-errors.ts";
import { type Cost, costAlong } from "./savings.ts";

/** What there is to say of the worst owner. */
export interface Conclusion {
  owner: string;
  symptom: "errors" | "timeouts" | "unreachable";
  /** Failed calls to it, or its failed requests if no caller is among the sources. */
  failures: number;
  rootErrors: number;
  abandoned: number;
  /** The root endpoints, the worst first. */
  endpoints: string[];
  /** Whether more than one hop retries most of its errors; null if no caller is among the sources. */
  multiplying: boolean | null;
  /** The requests that it gets for each that fails. */
  load: number | null;
}

/** A service, with the failures that began there by their kind. */
export interface Suspect {
  owner: { owner: string; timeouts: number; abandoned: number };
  errors: RootErrors[];
  caused: Record<Conclusion["symptom"], number>;
  /** Its failures, less those that callers did without. */
  harm: number;
}

export function conclude({ owner, errors, caused }: Suspect, graph: CallGraph): Conclusion {
  const symptoms = Object.keys(caused) as Conclusion["symptom"][];
  const symptom = symptoms.reduce((worst, next) => (caused[next] > caused[worst] ? next : worst));
  const path = graph.failingPathTo(owner.owner);
  const unrooted = { mode: "", hops: path.length, layers: undefined };
  const costs =
    errors.length > 0 ? errors : path.length > 0 ? [{ count: 1, cost: costAlong(path, unrooted) }] : [];
  const mean = (valueOf: (cost: Cost) => number): number =>
    sum(costs, ({ count, cost }) => count * valueOf(cost)) / sum(costs, ({ count }) => count);
  const failedCalls = callsOf(graph.into(owner.owner), "failure", "unreached") + owner.timeouts;
  return {
    owner: owner.owner,
    symptom,
    failures: failedCalls || Math.round(caused.errors),
    rootErrors: countOf(errors),
    abandoned: owner.abandoned,
    endpoints: [...groupBy(errors, ({ endpoint }) => endpoint)]
      .sort(([, a], [, b]) => countOf(b) - countOf(a))
      .map(([endpoint]) => endpoint),
    multiplying: costs.length > 0 ? mean((cost) => Number(cost.layers > 1)) >= 0.5 : null,
    load: costs.length > 0 ? Math.round(10 * mean((cost) => cost.load)) / 10 : null,
  };
}

/** The counter whose growth shows when an owner's trouble began. */
export function troubleOf({ owner, symptom }: Conclusion, fleet: Fleet): Selection {
  const dependency = new CallGraph(fleet).into(owner).map((hop) => hop.dependency);
  const outcome = { errors: ["failure"], timeouts: ["timeout", "cancelled"], unreachable: ["unreached"] }[
    symptom
  ];
  if (fleet.calls.where({ dependency, outcome }).total > 0)
    return { key: "calls", labels: { dependency, outcome } };
  if (fleet.verdicts.where({ workload: owner }).total > 0)
    return { key: "verdicts", labels: { workload: [owner] } };
  return { key: "rootErrors", labels: { owner: [owner] } };
}
