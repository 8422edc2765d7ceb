/** What the figures rest on, and where buckstop does not help. Every output carries both. */
import { type Link, type Mesh, MIN_SAMPLES } from "./analysis/mesh.ts";
import { policyNotes } from "./analysis/policy-notes.ts";
import { formatCount, formatNames, plural } from "./format.ts";
import { type CallGraph, type Edge, WHOLE_SERVICE } from "./graph.ts";
import { isUnnamed, protocolByName } from "./names.ts";
import type { Evidence } from "./result.ts";
import type { Study } from "./study.ts";

const sumCalls = (edges: Edge[]): number => edges.reduce((sum, edge) => sum + edge.calls, 0);

function pairsOf(edges: Edge[]): string[] {
  return [...new Set(edges.map(({ from, to }) => `${from.service.name} -> ${to.service.name}`))];
}

/** Counts edges between services, as the rest of the output does. */
function count(links: Link[]): string {
  return plural(pairsOf(links.map((link) => link.edge)).length, "edge");
}

function listed(links: Link[]): string {
  return `${count(links)} (${formatNames(pairsOf(links.map((link) => link.edge)), 2)})`;
}

function aboutClasses({ links }: Mesh): string[] {
  const ofClass = (name: Link["observed"]): Link[] => links.filter((link) => link.observed === name);
  const assumed = ofClass(undefined);
  const notes: string[] = [];
  if (assumed.length < links.length) {
    notes.push(
      `Errors in the traces show ${count(ofClass("fail-close"))} to be fail-close and ${count(ofClass("fail-open"))} ` +
        `fail-open; ${count(ofClass("unknown"))} in between count as fail-close.`,
    );
  }
  if (assumed.length > 0) {
    notes.push(
      `Fail-close assumed on ${count(assumed)}: the caller fails when the call does. ` +
        `To tell otherwise takes traces with ${MIN_SAMPLES} failures of the call.`,
    );
  }
  return notes;
}

function aboutGuesses({ graph }: Study): string[] {
  const byName = [
    ...new Set(
      graph.edges
        .filter((edge) => edge.byName)
        .map(
          ({ from, to, protocol }) => (protocolByName(to.service.name) === protocol ? to : from).service.name,
        ),
    ),
  ];
  const unnamed = [...graph.services.keys()].filter(isUnnamed);
  return [
    byName.length > 0 &&
      `Taken for a datastore or a broker by name alone, so not retried: ${formatNames(byName)}.`,
    unnamed.length > 0 &&
      `${formatNames(unnamed)} is what a tracer calls a service without a name. It counts as one service, and may be several.`,
  ].filter((note) => note !== false);
}

export function evidence({ links }: Mesh): Evidence {
  const edges = (some: Link[]): number => pairsOf(some.map((link) => link.edge)).length;
  return {
    edges: edges(links),
    withErrors: edges(links.filter((link) => link.observed !== undefined)),
    withPolicy: edges(links.filter(({ source }) => source !== "assumed" && source !== "--retries")),
  };
}

export function assumptions(study: Study): string[] {
  const { graph, mesh } = study;
  const notes = [...policyNotes(mesh.links), ...aboutGuesses(study), ...aboutClasses(mesh)];
  if (
    mesh.nodes.some(
      ({ endpoint, calls, callers }) =>
        endpoint.name === WHOLE_SERVICE && calls.length > 0 && callers.length > 0,
    )
  ) {
    notes.push(
      "The input names services but no endpoints, so any call may follow any other. That adds paths " +
        "that no request takes, and overstates today's figures. Traces give tighter ones.",
    );
  }
  if (mesh.cut.length > 0) {
    notes.push(
      `Cycles are cut: ${plural(pairsOf(mesh.cut).length, "edge")} that would close one, with ` +
        `${formatCount(sumCalls(mesh.cut))} of ${formatCount(sumCalls(graph.edges))} calls, left out. ` +
        "A request that does go round a cycle storms more.",
    );
  }
  const queues = pairsOf(graph.edges.filter((edge) => edge.protocol === "queue"));
  if (queues.length > 0) {
    notes.push(
      `No error returns through a queue (${plural(queues.length, "edge")}), so each consumer is a root.`,
    );
  }
  return notes;
}

export function notHelped(graph: CallGraph, mesh: Mesh, covered: number | undefined): string[] {
  const retried = mesh.links.filter((link) => link.retries > 0);
  const failOpen = retried.filter((link) => !link.required);
  const unblamed = retried.filter((link) => link.required && !link.blamed);
  const deaf = retried.filter((link) => link.ignoresVeto);
  const uncovered = graph.services.size - (covered ?? Infinity);
  return [
    "Under the preset ownership, the hop next to the failing service keeps its retries; adaptive or a retryBudget caps those.",
    "The figures are those of a settled outage. Under adaptive, each sidecar first spends up to 50 retries that it has saved.",
    "Adaptive lets each hop retry an error from below once in 250 successes. Where few of a hop's calls meet the failure, that is little load but can be a large factor.",
    "The figures count Envoy's retries of errors. Timeouts and retries in app code are not in them.",
    "Above a service without the filter, buckstop steps in only once 10% of the calls to that service fail.",
    failOpen.length > 0 &&
      `Fail-open on ${listed(failOpen)}: the error stops there already, so nothing above gains.`,
    unblamed.length > 0 &&
      `On ${listed(unblamed)} the caller fails with under half of the call's failures, so buckstop claims those errors and they are retried.`,
    deaf.length > 0 &&
      `retryOn lists envoy-ratelimited on ${listed(deaf)}, which turns the veto into a retry. Remove it.`,
    uncovered > 0 &&
      `Without the filter (${formatCount(uncovered)} of ${plural(graph.services.size, "service")}), a service ` +
        "obeys a veto but sends none, so its callers still retry it.",
  ].filter((note) => note !== false);
}
