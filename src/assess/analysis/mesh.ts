import { classOf, type EdgeClass } from "../../metrics/edge-class.ts";
import type { CallGraph, Edge, Endpoint, Service } from "../graph.ts";
import { type AppPolicy, appPolicyOf } from "./app-retries.ts";
import { cutCycles } from "./cycles.ts";
import type { EdgePolicy, PolicyOf } from "./policies.ts";

/** With fewer failures than this in the traces, an edge is taken for fail-close. */
export const MIN_SAMPLES = 5;
/** The filter's default `blameAbove`. */
const BLAME_ABOVE = 0.5;

/** An endpoint, ready for analysis. */
export interface Node {
  /** Its position in `Mesh.nodes`. */
  index: number;
  endpoint: Endpoint;
  service: Service;
  requests: number;
  /** Requests that start here. More than 0 makes it a root. */
  entries: number;
  calls: Link[];
  callers: Link[];
}

/** An edge, with all that decides whether errors and retries cross it. */
export interface Link extends EdgePolicy, AppPolicy {
  edge: Edge;
  from: Node;
  to: Node;
  callsPerRequest: number;
  /** The share of the caller's requests that make this call. */
  share: number;
  /** What the traces' errors show. Undefined where they show too few. */
  observed?: EdgeClass;
  /** The caller fails when this call does. */
  required: boolean;
  /** The filter would lay the caller's failure on this call. */
  blamed: boolean;
}

/** The call graph without cycles and queues, and with retry policies. */
export interface Mesh {
  /** Callers before callees. */
  nodes: Node[];
  links: Link[];
  roots: Node[];
  nodesOf: Map<Service, Node[]>;
  /** The edges that were left out because they close a cycle. */
  cut: Edge[];
}

function sumByCallee(edges: Edge[]): Map<Endpoint, number> {
  const sums = new Map<Endpoint, number>();
  for (const { to, calls } of edges) sums.set(to, (sums.get(to) ?? 0) + calls);
  return sums;
}

function linkOf(edge: Edge, from: Node, to: Node, policy: EdgePolicy, appRetries?: number): Link {
  const { samples = 0, failures = 0 } = edge.from.evidence.get(edge.to.service) ?? {};
  const p = samples >= MIN_SAMPLES ? failures / samples : undefined;
  const observed = p === undefined ? undefined : classOf(p);
  return {
    edge,
    from,
    to,
    ...policy,
    ...appPolicyOf(edge, policy.retries + policy.uncounted, appRetries),
    callsPerRequest: edge.calls / from.requests,
    share: Math.min(1, (edge.callingRequests ?? edge.calls) / from.requests),
    observed,
    required: observed !== "fail-open",
    blamed: (p ?? 1) >= BLAME_ABOVE,
  };
}

/** `appRetries` holds where the traces do not show what app code does. */
export function buildMesh(graph: CallGraph, policyOf: PolicyOf, appRetries?: number): Mesh {
  const endpoints = graph.endpoints;
  const direct = graph.edges.filter((edge) => edge.protocol !== "queue");
  const called = sumByCallee(direct);
  // No error travels back through a queue, so a consumer starts a call tree of its own.
  const consumed = sumByCallee(graph.edges.filter((edge) => edge.protocol === "queue"));
  const started = (endpoint: Endpoint): number => endpoint.entries + (consumed.get(endpoint) ?? 0);
  const entries = endpoints.filter((endpoint) => started(endpoint) > 0 || !called.has(endpoint));
  const { order, kept, cut } = cutCycles(endpoints, direct, entries);

  const nodes = order.map((endpoint, index): Node => {
    const received = started(endpoint) + endpoint.orphans + (called.get(endpoint) ?? 0);
    // A list of dependencies does not say how many requests a root had: take it to make its busiest call once.
    const busiest = [...endpoint.edges.values()].reduce((most, edge) => Math.max(most, edge.calls), 0);
    const requests = Math.max(received, endpoint.traced) || busiest;
    return {
      index,
      endpoint,
      service: endpoint.service,
      requests,
      entries: started(endpoint),
      calls: [],
      callers: [],
    };
  });
  const nodeOf = new Map(nodes.map((node) => [node.endpoint, node]));
  const links = kept.map((edge) =>
    linkOf(edge, nodeOf.get(edge.from)!, nodeOf.get(edge.to)!, policyOf(edge), appRetries),
  );
  for (const link of links) {
    link.from.calls.push(link);
    link.to.callers.push(link);
  }

  const nodesOf = new Map<Service, Node[]>();
  for (const node of nodes) {
    if (node.callers.length === 0) node.entries = node.requests;
    if (!nodesOf.get(node.service)?.push(node)) nodesOf.set(node.service, [node]);
  }
  const roots = nodes.filter((node) => node.entries > 0 && node.calls.length > 0);
  return { nodes, links, roots, nodesOf, cut };
}

/** Makes these the only roots, and leaves the rest of the mesh without traffic. */
export function startAt(mesh: Mesh, roots: Node[]): Mesh {
  const chosen = new Set(roots);
  for (const node of mesh.nodes) node.entries = chosen.has(node) ? node.requests : 0;
  return { ...mesh, roots };
}
