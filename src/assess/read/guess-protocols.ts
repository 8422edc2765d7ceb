import type { CallGraph, Service } from "../graph.ts";
import { protocolByName } from "../names.ts";

/** Where nothing else tells how a service is called, the name of a datastore or a broker does. */
export function guessProtocols(graph: CallGraph): void {
  const callers = new Set<Service>(graph.edges.map(({ from }) => from.service));
  for (const edge of graph.edges.filter(({ protocol }) => protocol === undefined)) {
    const [from, to] = [edge.from.service, edge.to.service];
    // A list of dependencies has a broker call its consumers. A datastore calls nothing.
    const named =
      protocolByName(from.name) === "queue" && edge.from.traced === 0 ? "queue" : protocolByName(to.name);
    if (named === undefined || (named === "datastore" && callers.has(to))) continue;
    edge.protocol = named;
    edge.byName = true;
  }
}
