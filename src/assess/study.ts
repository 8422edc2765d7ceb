import { UserError } from "../errors.ts";
import { buildMesh, type Mesh, startAt } from "./analysis/mesh.ts";
import { listOutages, type Outage } from "./analysis/outage.ts";
import { retryPolicies } from "./analysis/policies.ts";
import { plural } from "./format.ts";
import type { Service } from "./graph.ts";
import type { Inputs } from "./read/inputs.ts";
import { findRoots, findServices } from "./select.ts";

export interface StudyOptions {
  /** Retries on every call for which no manifest sets a policy. */
  retries?: number;
  /** Retries in app code, on every call for which the traces do not show them. */
  appRetries?: number;
  /** The services that have the filter, by name or pattern. */
  covered?: string[];
  /** Only the traffic of these roots, by name or pattern. */
  roots?: string[];
}

/** The inputs and the user's choices, in the form that the analysis and the model work on. */
export interface Study extends Inputs {
  mesh: Mesh;
  outages: Outage[];
  covered?: Set<Service>;
}

function noCalls({ graph, summary }: Inputs): UserError {
  const skipped = summary.skipped.map(
    ({ count, reason, first }) => `\nSkipped ${count}: ${reason}${first ? ` (${first})` : ""}`,
  );
  return new UserError(
    `The input shows no call from one service to another (${plural(summary.spans, "span")}, ` +
      `${plural(graph.services.size, "service")}). Give whole traces, a dependency list or Istio's metrics.${skipped.join("")}`,
  );
}

export function prepareStudy(
  inputs: Inputs,
  { retries, appRetries, covered, roots }: StudyOptions = {},
): Study {
  const { graph, meshSources } = inputs;
  if (graph.edges.length === 0) throw noCalls(inputs);
  const whole = buildMesh(graph, retryPolicies(meshSources, retries), appRetries);
  const mesh = roots ? startAt(whole, [...new Set(roots.flatMap((root) => findRoots(whole, root)))]) : whole;
  return {
    ...inputs,
    mesh,
    outages: listOutages(mesh),
    covered: covered && new Set(covered.flatMap((name) => findServices(graph, name, "--covered"))),
  };
}
