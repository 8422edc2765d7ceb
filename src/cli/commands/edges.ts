import { type Command, Option } from "commander";
import { Directory } from "../../fleet/directory.ts";
import { EDGES_METRICS, findEdges } from "../../fleet/edges.ts";
import { drawEdges, type GraphFormat } from "../../fleet/graph.ts";
import { writePins } from "../../fleet/pins.ts";
import type { Question } from "../../fleet/read.ts";
import { showEdges } from "../../fleet/show-edges.ts";
import { forTerminal } from "../../io/escape.ts";
import {
  addFleetCommand,
  type FleetOptions,
  ofWorkloads,
  printReport,
  readSources,
  toCount,
  workloadOption,
} from "../fleet-sources.ts";
import { examples, printNote, printResult } from "../output.ts";

const EDGES: Question = { metrics: EDGES_METRICS, prometheusSeconds: 86_400 };

interface EdgesOptions extends FleetOptions {
  minSamples: number;
  graph?: GraphFormat;
  pins?: boolean;
}

async function edges(sources: string[], options: EdgesOptions): Promise<void> {
  const reading = await readSources(sources, options, EDGES);
  const found = ofWorkloads(findEdges(reading.fleet, options.minSamples), reading, options.workload);
  if (options.pins) {
    const { text, notes } = writePins(found);
    for (const note of notes) printNote(forTerminal(note));
    printResult(text);
  } else if (options.graph) {
    const directory = new Directory(reading.fleet);
    printResult(drawEdges(found, options.graph, (dependency) => directory.serviceOf(dependency)));
  } else if (options.json) printReport(reading, { minSamples: options.minSamples, edges: found });
  else printResult(showEdges(found, reading.period, options.minSamples));
}

export function addEdgesCommand(program: Command): void {
  addFleetCommand(program, "edges", EDGES)
    .description("show which dependencies each endpoint needs, as the sidecars have learned")
    .addOption(workloadOption())
    .option("--min-samples <count>", "an edge with fewer samples is unknown", toCount(1_000_000_000), 20)
    .addOption(new Option("--graph <format>", "print a graph").choices(["mermaid", "dot"]).conflicts("json"))
    .addOption(new Option("--pins", "print a filter config that pins the known edges").conflicts("graph"))
    .addHelpText(
      "after",
      examples(
        "buckstop edges --prometheus http://localhost:9090 --window 7d",
        "buckstop edges stats/*.txt --graph dot | dot -Tsvg > edges.svg",
        "buckstop edges localhost:15000 --workload cart --pins > cart.json",
      ),
    )
    .action(edges);
}
