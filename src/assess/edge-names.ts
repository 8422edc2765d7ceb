/** The output counts edges between services, though the analysis has one for each pair of endpoints. */
import type { Link } from "./analysis/mesh.ts";
import { formatNames, plural } from "./format.ts";
import type { Edge } from "./graph.ts";

export function pairsOf(edges: Edge[]): string[] {
  return [...new Set(edges.map(({ from, to }) => `${from.service.name} -> ${to.service.name}`))];
}

export function countEdges(links: Link[]): string {
  return plural(pairsOf(links.map((link) => link.edge)).length, "edge");
}

export function listEdges(links: Link[]): string {
  return `${countEdges(links)} (${formatNames(pairsOf(links.map((link) => link.edge)), 2)})`;
}
