import type { Edge, Endpoint } from "../graph.ts";

export interface Acyclic {
  /** Callers before callees. */
  order: Endpoint[];
  kept: Edge[];
  cut: Edge[];
}

/** A graph that stays in topological order as edges are added, by Marchetti-Spaccamela's method. */
class OrderedGraph {
  readonly order: Endpoint[];
  readonly #position = new Map<Endpoint, number>();
  readonly #callees = new Map<Endpoint, Endpoint[]>();

  constructor(order: Endpoint[]) {
    this.order = order;
    for (const [position, endpoint] of order.entries()) {
      this.#position.set(endpoint, position);
      this.#callees.set(endpoint, []);
    }
  }

  /** Adds the edge, unless it would close a cycle. */
  tryAdd({ from, to }: Edge): boolean {
    const [first, last] = [this.#position.get(to)!, this.#position.get(from)!];
    if (first <= last) {
      const below = new Set([to]);
      for (const endpoint of below) {
        if (endpoint === from) return false;
        for (const callee of this.#callees.get(endpoint)!)
          if (this.#position.get(callee)! <= last) below.add(callee);
      }
      const between = this.order.slice(first, last + 1);
      const reordered = [
        ...between.filter((one) => !below.has(one)),
        ...between.filter((one) => below.has(one)),
      ];
      for (const [offset, endpoint] of reordered.entries()) {
        this.order[first + offset] = endpoint;
        this.#position.set(endpoint, first + offset);
      }
    }
    this.#callees.get(from)!.push(to);
    return true;
  }
}

/** Depth-first finishing order, reversed: an endpoint comes before all that it reaches and that cannot reach it. */
function reversePostorder(starts: Endpoint[], edgesFrom: Map<Endpoint, Edge[]>): Endpoint[] {
  const seen = new Set<Endpoint>();
  const finished: Endpoint[] = [];
  for (const start of starts) {
    const stack = seen.has(start) ? [] : [{ endpoint: start, next: 0 }];
    seen.add(start);
    for (let top = stack.at(-1); top; top = stack.at(-1)) {
      const callee = edgesFrom.get(top.endpoint)![top.next++]?.to;
      if (!callee) finished.push(stack.pop()!.endpoint);
      else if (!seen.has(callee)) stack.push({ endpoint: callee, next: 0 });
      if (callee) seen.add(callee);
    }
  }
  return finished.reverse();
}

/** For each endpoint, its busiest edge from one that is fewer hops from an entry. */
function waysIn(entries: Endpoint[], order: Endpoint[], edgesFrom: Map<Endpoint, Edge[]>): Set<Edge> {
  const reached = new Set<Endpoint>();
  const ways = new Set<Edge>();
  const spread = (start: Endpoint[]): void => {
    for (let level = start; level.length > 0;) {
      for (const endpoint of level) reached.add(endpoint);
      const best = new Map<Endpoint, Edge>();
      for (const edge of level.flatMap((endpoint) => edgesFrom.get(endpoint)!)) {
        if (!reached.has(edge.to) && edge.calls > (best.get(edge.to)?.calls ?? 0)) best.set(edge.to, edge);
      }
      for (const edge of best.values()) ways.add(edge);
      level = [...best.keys()];
    }
  };
  spread(entries);
  // What is left lies in or under a cycle that nothing calls.
  for (const endpoint of order) if (!reached.has(endpoint)) spread([endpoint]);
  return ways;
}

/**
 * A request does not go round a cycle for ever, but the input cannot say where it stops. So every
 * endpoint keeps a shortest way in from an entry, the other edges are added from the busiest down,
 * and an edge that would close a cycle is cut.
 */
export function cutCycles(endpoints: Endpoint[], edges: Edge[], entries: Endpoint[]): Acyclic {
  // Names break ties, so that the order of the input does not matter.
  const label = ({ service, name }: Endpoint): string => `${service.name}\0${name}`;
  const byName = endpoints.toSorted((a, b) => (label(a) < label(b) ? -1 : 1));
  const rank = new Map(byName.map((endpoint, index) => [endpoint, index]));
  const byRank = (a: Endpoint, b: Endpoint): number => rank.get(a)! - rank.get(b)!;
  const busiestFirst = edges.toSorted(
    (a, b) => b.calls - a.calls || byRank(a.from, b.from) || byRank(a.to, b.to),
  );
  const edgesFrom = new Map(endpoints.map((endpoint) => [endpoint, [] as Edge[]]));
  for (const edge of busiestFirst) edgesFrom.get(edge.from)!.push(edge);

  const starts = entries.toSorted(byRank);
  const order = reversePostorder([...starts, ...busiestFirst.map((edge) => edge.from), ...byName], edgesFrom);
  const ways = waysIn(starts, order, edgesFrom);
  const graph = new OrderedGraph(order);
  const [kept, cut]: [Edge[], Edge[]] = [[], []];
  for (const edge of [...ways, ...busiestFirst.filter((other) => !ways.has(other))]) {
    (graph.tryAdd(edge) ? kept : cut).push(edge);
  }
  return { order: graph.order, kept, cut };
}
