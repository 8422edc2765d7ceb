import type { CallGraph, Edge, Endpoint, Service } from "../graph.ts";
import { namesOfHost } from "../hosts.ts";
import { type Call, findRequests, type Request } from "./requests.ts";
import { Sidecars } from "./sidecars.ts";
import type { SpanStore } from "./store.ts";
import { buildTree } from "./tree.ts";

export interface TraceFlaws {
  repeated: number;
  looped: number;
  orphans: number;
}

/** The endpoint of a callee that left no span. */
const UNTRACED = "(not traced)";

class TraceFolder {
  readonly #graph: CallGraph;
  readonly #serviceOfPeer: (peer: string) => string;

  constructor(graph: CallGraph, serviceOfPeer: (peer: string) => string) {
    this.#graph = graph;
    this.#serviceOfPeer = serviceOfPeer;
  }

  add(request: Request): void {
    const from = this.#graph.endpoint(request.service, request.endpoint);
    from.traced++;
    from.service.proxy ??= request.span.shape.role;
    if (!request.call) from[request.isOrphan ? "orphans" : "entries"]++;

    const lastCalls = new Map<Edge, Call>();
    for (const call of request.calls) {
      from.service.proxy ??= call.span.shape.role;
      for (const to of this.#callees(request, call)) {
        const edge = this.#graph.addCalls(from, to, 1, { protocol: call.protocol, host: call.peer });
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

  /** Several answers from one endpoint are Envoy's attempts of one call. */
  #callees(request: Request, { answers, peer, protocol, span }: Call): Iterable<Endpoint> {
    if (answers.length > 0)
      return new Set(answers.map(({ service, endpoint }) => this.#graph.endpoint(service, endpoint)));
    if (peer === undefined || protocol === "queue") return [];
    // A span that stands for a datastore, under the datastore's name, calls nothing further.
    if (span === request.span && request.call) return [];
    const service = this.#serviceOfPeer(peer);
    return service === request.service ? [] : [this.#graph.endpoint(service, UNTRACED, true)];
  }
}

/** Adds the calls in the stored traces to the graph. */
export function addTraces(graph: CallGraph, store: SpanStore): TraceFlaws {
  const sidecars = new Sidecars();
  for (const spans of store.traces()) {
    if (spans.some((span) => span.shape.proxy)) sidecars.learn(buildTree(spans).nodes);
  }
  const folder = new TraceFolder(graph, (peer) => {
    const names = namesOfHost(peer);
    return sidecars.appOf(names.find((name) => store.services.has(name)) ?? names[1] ?? peer);
  });

  const flaws: TraceFlaws = { repeated: 0, looped: 0, orphans: 0 };
  for (const spans of store.traces()) {
    const { nodes, repeated, looped } = buildTree(spans);
    flaws.repeated += repeated;
    flaws.looped += looped;
    flaws.orphans += nodes.filter((node) => !node.parent && node.parentId !== 0).length;
    for (const request of findRequests(nodes, sidecars)) folder.add(request);
  }
  return flaws;
}
