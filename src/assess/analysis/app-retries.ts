/** Retries in app code: from the traces where they hold errors, and else from the user. */
import type { Edge, RetriesSeen } from "../graph.ts";

export interface AppPolicy {
  /** How often the app repeats a call that fails. Each repeat gets Envoy's retries anew. */
  appRetries: number;
  /** With `unknown`, `appRetries` is only as many as were seen. A gateway has `no app`. */
  appSource: "traces" | "--app-retries" | "no app" | "datastore" | "unknown";
}

interface Shown {
  retries: number;
  /** The caller was seen to give up, so it makes no more. */
  isAll: boolean;
}

function shownBy({ repeats, counted, attempts, isLooped, gaveUp }: RetriesSeen, envoyRetries: number): Shown {
  // A loop goes on after a failure too, so there only a counter proves a retry.
  const proven = isLooped ? counted : repeats;
  // Attempts that Envoy's policy does not explain were made by a library, below the tracer.
  const belowTracer = Math.ceil(attempts / (1 + envoyRetries));
  return { retries: (1 + proven) * belowTracer - 1, isAll: gaveUp && proven === repeats };
}

/** A call that fails may never reach an endpoint of its callee, so the caller's other calls to it speak too. */
function evidenceFor({ from, to, seen }: Edge): RetriesSeen[] {
  if (seen?.gaveUp) return [seen];
  const untraced = [...to.service.endpoints.values()].filter(({ traced }) => traced === 0);
  return [seen, ...untraced.map((endpoint) => from.edges.get(endpoint)?.seen)].filter(
    (one) => one !== undefined,
  );
}

export function appPolicyOf(edge: Edge, envoyRetries: number, stated: number | undefined): AppPolicy {
  if (edge.from.service.proxy === "gateway") return { appRetries: 0, appSource: "no app" };
  const shown = evidenceFor(edge).map((seen) => shownBy(seen, envoyRetries));
  const appRetries = Math.max(0, ...shown.map(({ retries }) => retries));
  if (shown.some(({ isAll, retries }) => isAll && retries === appRetries))
    return { appRetries, appSource: "traces" };
  // Few drivers retry, so a datastore is left out unless its calls were seen to be repeated.
  if (edge.protocol === "datastore" && !edge.seen?.repeats) return { appRetries, appSource: "datastore" };
  if (stated === undefined) return { appRetries, appSource: "unknown" };
  return { appRetries: Math.max(appRetries, stated), appSource: "--app-retries" };
}
