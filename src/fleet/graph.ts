import { groupBy } from "../io/collections.ts";
import { forTerminal } from "../io/escape.ts";
import type { EdgeClass } from "../metrics/edge-class.ts";
import type { Edge } from "./edges.ts";
import { shortName } from "./directory.ts";

export type GraphFormat = "mermaid" | "dot";

interface Node {
  id: string;
  label: string;
}

/** Each workload is a box of endpoints. An arrow ends at the box of its dependency, or else at a plain node. */
interface Graph {
  boxes: (Node & { endpoints: Node[] })[];
  leaves: Node[];
  arrows: { from: string; to: string; box?: string; label: string; class: EdgeClass }[];
}

function toGraph(edges: Edge[], serviceOf: (dependency: string) => string): Graph {
  // Ids are numbered, so that names appear only in labels, where they are escaped.
  const ids = new Map<string, string>();
  const idOf = (...key: string[]): string => {
    const text = key.join("\0");
    if (!ids.has(text)) ids.set(text, `n${ids.size}`);
    return ids.get(text)!;
  };

  const byWorkload = groupBy(edges, (edge) => edge.workload);
  const boxes = [...byWorkload].map(([workload, own]) => ({
    id: idOf("workload", workload),
    label: workload,
    endpoints: [...new Set(own.map((edge) => edge.endpoint))].map((endpoint) => ({
      id: idOf("endpoint", workload, endpoint),
      label: endpoint,
    })),
  }));

  const leaves = new Map<string, Node>();
  const arrows = edges.map(({ workload, endpoint, dependency, p, class: learned }) => {
    const arrow = {
      from: idOf("endpoint", workload, endpoint),
      label: `${learned} ${p.toFixed(2)}`,
      class: learned,
    };
    const callee = serviceOf(dependency);
    if (byWorkload.has(callee) && callee !== workload) {
      const to = idOf("endpoint", callee, byWorkload.get(callee)![0].endpoint);
      return { ...arrow, to, box: idOf("workload", callee) };
    }
    leaves.set(dependency, { id: idOf("dependency", dependency), label: dependency });
    return { ...arrow, to: idOf("dependency", dependency) };
  });
  return { boxes, leaves: [...leaves.values()], arrows };
}

function toMermaid({ boxes, leaves, arrows }: Graph): string[] {
  const lines = { "fail-close": "==>", "fail-open": "-.->", unknown: "-->" };
  const text = (label: string): string =>
    `"${forTerminal(label).replace(/[^\w ./{}-]/gu, (character) => `#${character.codePointAt(0)};`) || " "}"`;
  return [
    "flowchart LR",
    ...boxes.flatMap((box) => [
      `  subgraph ${box.id}[${text(box.label)}]`,
      ...box.endpoints.map(({ id, label }) => `    ${id}[${text(label)}]`),
      "  end",
    ]),
    ...leaves.map(({ id, label }) => `  ${id}([${text(label)}])`),
    ...arrows.map(
      (arrow) => `  ${arrow.from} ${lines[arrow.class]}|${text(arrow.label)}| ${arrow.box ?? arrow.to}`,
    ),
  ];
}

function toDot({ boxes, leaves, arrows }: Graph): string[] {
  const styles = { "fail-close": "bold", "fail-open": "dashed", unknown: "solid" };
  const text = (label: string): string =>
    `"${forTerminal(label).replace(/["\\]/g, "\\$&").replace(/&/g, "&amp;")}"`;
  return [
    "digraph edges {",
    "  rankdir=LR; compound=true; node [shape=box];",
    ...boxes.flatMap((box) => [
      `  subgraph cluster_${box.id} {`,
      `    label=${text(box.label)};`,
      ...box.endpoints.map(({ id, label }) => `    ${id} [label=${text(label)}];`),
      "  }",
    ]),
    ...leaves.map(({ id, label }) => `  ${id} [label=${text(label)}, shape=ellipse];`),
    ...arrows.map(({ from, to, box, label, class: learned }) => {
      const head = box ? `, lhead=cluster_${box}` : "";
      return `  ${from} -> ${to} [label=${text(label)}, style=${styles[learned]}${head}];`;
    }),
    "}",
  ];
}

/** The edges as a graph: fail-close ones bold, fail-open ones dashed. */
export function drawEdges(edges: Edge[], format: GraphFormat, serviceOf = shortName): string {
  return (format === "mermaid" ? toMermaid : toDot)(toGraph(edges, serviceOf)).join("\n");
}
