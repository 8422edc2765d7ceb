/** What the figures rest on, and where buckstop does not help. Every output carries both. */
import { type Link, type Mesh, MIN_SAMPLES } from "./analysis/mesh.ts";
import { policyNotes } from "./analysis/policy-notes.ts";
import { countEdges, listEdges, pairsOf } from "./edge-names.ts";
import { formatCount, formatNames, plural } from "./format.ts";
import { type CallGraph, type Edge, isOpaque, WHOLE_SERVICE } from "./graph.ts";
import { isUnnamed, protocolByName } from "./names.ts";
import type { Evidence } from "./result.ts";
import type { Study } from "./study.ts";

const sumCalls = (edges: Edge[]): number => edges.reduce((sum, edge) => sum + edge.calls, 0);

function aboutApps({ links }: Mesh): string[] {
  const from = (source: Link["appSource"]): Link[] => links.filter((link) => link.appSource === source);
  const retried = [...from("traces"), ...from("datastore")].filter((link) => link.appRetries > 0);
  const never = from("traces").filter((link) => link.appRetries === 0);
  const stated = from("--app-retries");
  const most = (some: Link[]): number => some.reduce((count, link) => Math.max(count, link.appRetries), 0);
  return [
    retried.length > 0 &&
      `The traces show retries in app code on ${listEdges(retried)}: up to ${most(retried)} of one call.`,
    never.length > 0 && `The traces show that app code does not retry on ${countEdges(never)}.`,
    stated.length > 0 && `--app-retries sets the retries in app code on ${countEdges(stated)}.`,
  ].filter((note) => note !== false);
}

function aboutClasses({ links }: Mesh): string[] {
  const ofClass = (name: Link["observed"]): Link[] => links.filter((link) => link.observed === name);
  const assumed = ofClass(undefined);
  const notes: string[] = [];
  if (assumed.length < links.length) {
    notes.push(
      `Errors in the traces show ${countEdges(ofClass("fail-close"))} to be fail-close and ${countEdges(ofClass("fail-open"))} ` +
        `fail-open; ${countEdges(ofClass("unknown"))} in between count as fail-close.`,
    );
  }
  if (assumed.length > 0) {
    notes.push(
      `Fail-close assumed on ${countEdges(assumed)}: the caller fails when the call does. ` +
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
  const isOpen = ({ source, unknown }: Link): boolean =>
    source === "assumed" || source === "--retries" || unknown.length > 0;
  const edges = (some: Link[]): number => pairsOf(some.map((link) => link.edge)).length;
  return {
    edges: edges(links),
    withErrors: edges(links.filter((link) => link.observed !== undefined)),
    withPolicy: edges(links) - edges(links.filter(isOpen)),
  };
}

export function assumptions(study: Study): string[] {
  const { graph, mesh } = study;
  const notes = [
    ...policyNotes(mesh.links),
    ...aboutApps(mesh),
    ...aboutGuesses(study),
    ...aboutClasses(mesh),
  ];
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

export function notHelped(graph: CallGraph, { links }: Mesh, covered: number | undefined): string[] {
  const retried = links.filter((link) => link.retries + link.appRetries > 0);
  const failOpen = retried.filter((link) => !link.required);
  const deaf = retried.filter((link) => link.ignoresVeto);
  const overTcp = retried.filter((link) => isOpaque(link.edge));
  const ambient = links.filter((link) => link.edge.waypoint);
  const uncovered = graph.services.size - (covered ?? Infinity);
  return [
    "The figures are those of an outage that lasts. At its start, each sidecar spends the retries that it has saved.",
    "The figures count the retries of errors by Envoy and app code. Timeouts, overload and end clients are not in them.",
    failOpen.length > 0 &&
      `Fail-open on ${listEdges(failOpen)}: the error stops there already, so nothing above gains.`,
    deaf.length > 0 &&
      `retryOn lists envoy-ratelimited on ${listEdges(deaf)}, which turns the veto into a retry. Remove it.`,
    overTcp.length > 0 &&
      `App code retries on ${listEdges(overTcp)}, to a datastore or over TLS. The filter cannot read those calls.`,
    ambient.length > 0 &&
      `On ${listEdges(ambient)} the filter would run in a waypoint, as a relay. It cannot tell which request a call ` +
        "was made for, so each hop keeps a bucket of retries of its own.",
    uncovered > 0 &&
      `Without the filter (${formatCount(uncovered)} of ${plural(graph.services.size, "service")}), a service ` +
        "does not pass on that a request is a retry. Above it, the figures as covered are rough.",
  ].filter((note) => note !== false);
}
