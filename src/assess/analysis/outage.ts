import { type Service, tooMany } from "../graph.ts";
import { LIMITS } from "../limits.ts";
import type { Link, Mesh, Node } from "./mesh.ts";

/** One service answers everything with an error. This is the part of the mesh that notices. */
export interface Outage {
  service: Service;
  failing: Node[];
  /** The links that lead there. A caller's links stand together, after those of its callees. */
  links: Link[];
  /** For each link: the share of the caller's calls to that dependency that fail. */
  failedShare: Float32Array;
  roots: Node[];
}

/** The filter keeps one trouble score for each pair of services, whatever the endpoints. */
function numberPairs(mesh: Mesh): { pairOf: Map<Link, number>; calls: number[] } {
  const numbers = new Map<string, number>();
  const pairOf = new Map<Link, number>();
  const calls: number[] = [];
  for (const link of mesh.links) {
    const key = `${link.from.service.name}\0${link.to.service.name}`;
    if (!numbers.has(key)) numbers.set(key, calls.push(0) - 1);
    pairOf.set(link, numbers.get(key)!);
    calls[numbers.get(key)!]! += link.edge.calls;
  }
  return { pairOf, calls };
}

/** The outage of every service that a root reaches. */
export function listOutages(mesh: Mesh): Outage[] {
  const { pairOf, calls } = numberPairs(mesh);
  const failedCalls = new Float64Array(calls.length);
  const failureRate = new Float64Array(mesh.nodes.length);
  const isAffected = new Uint8Array(mesh.nodes.length);
  let size = 0;

  function outageOf(service: Service, failing: Node[]): Outage {
    const links: Link[] = [];
    const roots: Node[] = [];
    isAffected.fill(0);
    failedCalls.fill(0);
    for (let index = failing.at(-1)!.index; index >= 0; index--) {
      const node = mesh.nodes[index]!;
      const fails = node.service === service;
      if (!fails && !isAffected[index]) continue;
      let successRate = fails ? 0 : 1;
      for (const link of fails ? [] : node.calls) {
        if (!isAffected[link.to.index]) continue;
        links.push(link);
        failedCalls[pairOf.get(link)!]! += link.edge.calls * failureRate[link.to.index]!;
        if (link.required) successRate *= 1 - link.share * failureRate[link.to.index]!;
      }
      failureRate[index] = 1 - successRate;
      isAffected[index] = 1;
      for (const link of node.callers) isAffected[link.from.index] = 1;
      if (!fails && node.entries > 0) roots.push(node);
    }
    if ((size += links.length) > LIMITS.upstreamEdges) {
      throw tooMany("edges upstream of a service, summed over all services", LIMITS.upstreamEdges);
    }
    const failedShare = new Float32Array(links.length).map((_, at) => {
      const pair = pairOf.get(links[at]!)!;
      return failedCalls[pair]! / calls[pair]!;
    });
    return { service, failing, links, failedShare, roots };
  }

  return [...mesh.nodesOf]
    .map(([service, nodes]) => outageOf(service, nodes))
    .filter(({ roots }) => roots.length > 0);
}
