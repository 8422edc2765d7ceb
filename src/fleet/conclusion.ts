import { groupBy } from "../io/collections.ts";
import { type Amplification, findAmplification, loadPerFailure } from "./amplification.ts";
import { CallGraph } from "./call-graph.ts";
import { callsOf } from "./hop.ts";
import { type Fleet, type Selection } from "./metrics.ts";
import { countOf, type RootErrors } from "./root-errors.ts";
import { layersAlong } from "./savings.ts";
import { STORM_FROM, type Traffic } from "./traffic.ts";

/** Below this multiple of its first attempts, taking more retries away would hardly relieve a service. */
export const LITTLE_BELOW = 1.5;
/** An overloaded service fails at least this share of its requests. One that answers all with errors is down. */
const OVERLOADED_FROM = 0.1;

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
  /** Whether it is in a retry storm, or more than one hop retries most of its errors; null as `load` is. */
  multiplying: boolean | null;
  /** The requests that it gets for each that fails; null if no caller is among the sources. */
  load: number | null;
  /** Of all its requests in the window. */
  amplification: Amplification | null;
  /** Whether it looks overloaded though retries add little, so that its first attempts alone may be too many. */
  overloadedWithoutRetries: boolean;
}

/** A service, with the failures that began there by their kind. */
export interface Suspect {
  owner: { owner: string; timeouts: number; abandoned: number };
  errors: RootErrors[];
  caused: Record<Conclusion["symptom"], number>;
  /** Its failures, less those that callers did without. */
  harm: number;
}

function isOverloadedWithoutRetries(
  symptom: Conclusion["symptom"],
  { factor, failing }: Amplification,
): boolean {
  const isStruggling = symptom === "timeouts" || (symptom === "errors" && failing < 1);
  return isStruggling && failing >= OVERLOADED_FROM && factor < LITTLE_BELOW;
}

export function conclude({ owner, errors, caused }: Suspect, traffic: Traffic): Conclusion {
  const { graph } = traffic;
  const symptoms = Object.keys(caused) as Conclusion["symptom"][];
  const symptom = symptoms.reduce((worst, next) => (caused[next] > caused[worst] ? next : worst));
  const amplification = findAmplification(owner.owner, traffic);
  const load = loadPerFailure(owner.owner, traffic);
  const isStacked =
    errors.length > 0
      ? countOf(errors.filter(({ cost }) => cost.layers > 1)) >= countOf(errors) / 2
      : layersAlong(graph.failingPathTo(owner.owner), traffic) > 1;
  const isStorm = (amplification?.factor ?? 1) >= STORM_FROM;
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
    multiplying: isStorm || isStacked || (load === null ? null : false),
    load,
    amplification,
    overloadedWithoutRetries: amplification !== null && isOverloadedWithoutRetries(symptom, amplification),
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
