import { formatTable } from "../io/table.ts";
import type { Edge } from "./edges.ts";
import type { Period } from "./metrics.ts";
import { count, during, left, paragraphs, right } from "./words.ts";

export function showEdges(edges: Edge[], period: Period, minSamples: number): string {
  if (edges.length === 0) return `No edges: no linked call has failed ${during(period)}.`;
  const table = formatTable(
    [...left("WORKLOAD", "ENDPOINT", "DEPENDENCY"), ...right("SAMPLES", "P", "RECENT P"), ...left("CLASS")],
    edges.map((edge) => [
      edge.workload,
      edge.endpoint,
      edge.dependency,
      count(edge.samples),
      edge.p.toFixed(2),
      edge.recentP?.toFixed(2) ?? "-",
      edge.samples < minSamples ? "unknown (few samples)" : edge.class,
    ]),
  );
  return paragraphs(
    table,
    `P: of the requests whose dependency failed ${during(period)}, the share that failed too.`,
  );
}
