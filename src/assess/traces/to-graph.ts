import { addAlias, type CallGraph, type Edge, type Endpoint, type Service, type Via } from "../graph.ts";
import { protocolByName } from "../names.ts";
import { Callees } from "./callees.ts";
import { foldRepeats, type RetriedCall } from "./repeats.ts";
import { type Call, findRequests, hasClientSpan, type Request } from "./requests.ts";
import { Sidecars } from "./sidecars.ts";
import type { Shape } from "./span.ts";
import type { SpanStore } from "./store.ts";
import { buildTree } from "./tree.ts";

export interface TraceFlaws {
  repeated: number;
  looped: number;
  orphans: number;
  /** HTTP and gRPC calls whose callee has neither a span nor a name. */
  nameless: number;
}

/** The endpoint of a callee that left no span. */
const UNTRACED = "(not traced)";

function describeService(service: Service, shape: Shape): void {
  service.proxy ??= shape.role;
  service.namespace ??= shape.namespace;
  if (shape.proxy && !shape.waypoint) addAlias(service, shape.service);
}

/** Where no tag holds the host, `peer.service` often does. The name of a route does not. */
function viaOf({ protocol, host, peer, port, cluster, waypoint, tls }: Call): Via {
  return { protocol, host: host ?? (cluster === undefined ? peer : undefined), port, cluster, waypoint, tls };
}

function noteRetries(
  edge: Edge,
  { span, handler, repeats, isCounted, isLooped, attempts }: RetriedCall,
): void {
  // Without the app's span, the calls of a waypoint's several attempts lie side by side, and look like repeats.
  if (handler.shape.waypoint && !isCounted) return;
  const seen = (edge.seen ??= { repeats: 0, counted: 0, attempts: 1, isLooped: false, gaveUp: false });
  seen.repeats = Math.max(seen.repeats, repeats);
  seen.counted = Math.max(seen.counted, isCounted ? repeats : 0);
  seen.attempts = Math.max(seen.attempts, attempts);
  seen.isLooped ||= isLooped;
  seen.gaveUp ||= span.failed;
}

/** Some tracers write a datastore's span in the caller, under the datastore's name. It calls nothing further. */
function standsForCallee({ span, protocol }: Call, request: Request): boolean {
  if (span !== request.span || !request.call) return false;
  return protocol === "datastore" || protocolByName(request.service) !== undefined;
}

class TraceFolder {
  readonly #graph: CallGraph;
  readonly #callees: Callees;
  nameless = 0;

  constructor(graph: CallGraph, callees: Callees) {
    this.#graph = graph;
    this.#callees = callees;
  }

  add(request: Request): void {
    const from = this.#graph.endpoint(request.service, request.endpoint);
    from.traced++;
    describeService(from.service, request.span.shape);
    if (!request.call) from[request.isOrphan ? "orphans" : "entries"]++;

    const lastCalls = new Map<Edge, Call>();
    for (const call of foldRepeats(request)) {
      if (hasClientSpan(call)) describeService(from.service, call.span.shape);
      for (const to of this.#calleesOf(call, request)) {
        const edge = this.#graph.addCalls(from, to, 1, viaOf(call));
        noteRetries(edge, call);
        const last = lastCalls.get(edge);
        if (!last || call.span.start >= last.span.start) lastCalls.set(edge, call);
      }
    }

    // Only the last call counts: one that failed and was repeated with success has not failed.
    const failedDependencies = new Set<Service>();
    for (const [edge, call] of lastCalls) {
      edge.callingRequests = (edge.callingRequests ?? 0) + 1;
      if (call.span.failed) failedDependencies.add(edge.to.service);
    }
    for (const dependency of failedDependencies) {
      const { samples, failures } = from.evidence.get(dependency) ?? { samples: 0, failures: 0 };
      from.evidence.set(dependency, {
        samples: samples + 1,
        failures: failures + Number(request.span.failed),
      });
    }
  }

  /** Several answers from one endpoint are the attempts of one call. */
  #calleesOf(call: Call, request: Request): Iterable<Endpoint> {
    const { answers, peer, protocol, isHollow } = call;
    if (answers.length > 0)
      return new Set(answers.map(({ service, endpoint }) => this.#graph.endpoint(service, endpoint)));
    if (isHollow || protocol === "queue" || standsForCallee(call, request)) return [];
    if (peer === undefined) {
      this.nameless += Number(protocol === "http" || protocol === "grpc");
      return [];
    }
    const service = this.#callees.serviceOf(peer);
    return service === request.service ? [] : [this.#graph.endpoint(service, UNTRACED, true)];
  }
}

/** Adds the calls in the stored traces to the graph. */
export function addTraces(graph: CallGraph, store: SpanStore): TraceFlaws {
  const sidecars = new Sidecars();
  const callees = new Callees(store.services, sidecars);
  for (const spans of store.traces()) {
    if (spans.some((span) => span.shape.proxy)) sidecars.learn(buildTree(spans).nodes);
    callees.learn(spans);
  }

  const folder = new TraceFolder(graph, callees);
  const flaws = { repeated: 0, looped: 0, orphans: 0 };
  for (const spans of store.traces()) {
    const { nodes, repeated, looped } = buildTree(spans);
    flaws.repeated += repeated;
    flaws.looped += looped;
    flaws.orphans += nodes.filter((node) => !node.parent && node.parentId !== 0).length;
    for (const request of findRequests(nodes, sidecars)) folder.add(request);
  }
  return { ...flaws, nameless: folder.nameless };
}
