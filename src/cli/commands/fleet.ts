import { type Command, InvalidArgumentError, Option } from "commander";
import { ExitCode, UserError } from "../../errors.ts";
import { BLAME_METRICS, findBlame } from "../../fleet/blame.ts";
import { EDGES_METRICS, findEdges } from "../../fleet/edges.ts";
import type { Labels } from "../../metrics/exposition.ts";
import { drawEdges, type GraphFormat } from "../../fleet/graph.ts";
import type { Reading } from "../../fleet/metrics.ts";
import { writePins } from "../../fleet/pins.ts";
import type { Question, SourceOptions } from "../../fleet/read.ts";
import { findStatus, STATUS_METRICS } from "../../fleet/status.ts";
import { formatWindow, parseWindow } from "../../metrics/window.ts";
import { forTerminal } from "../../io/escape.ts";
import { examples, printJson, printNote, printResult } from "../output.ts";

const JSON_VERSION = 1;

const STATUS: Question = { metrics: STATUS_METRICS, prometheusSeconds: 3600 };
const BLAME: Question = { metrics: BLAME_METRICS, prometheusSeconds: 300, watchSeconds: 10 };
const EDGES: Question = { metrics: EDGES_METRICS, prometheusSeconds: 86_400 };

interface Options extends SourceOptions {
  json?: boolean;
  workload?: string[];
}

interface EdgesOptions extends Options {
  minSamples: number;
  graph?: GraphFormat;
  pins?: boolean;
}

const views = () => import("../../fleet/views.ts");
const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];

function toWindow(text: string): number {
  const seconds = parseWindow(text);
  if (seconds === undefined) throw new InvalidArgumentError("Give a time such as 30s, 5m, 1h30m or 7d.");
  return seconds;
}

function toTime(text: string): Date {
  const time = new Date(text);
  if (/^\d{4}-\d\d-\d\d[T ].*(Z|[+-]\d\d:?\d\d)$/.test(text) && !Number.isNaN(time.getTime())) return time;
  throw new InvalidArgumentError("Give a time with its zone, such as 2026-03-01T03:10:00Z.");
}

function toLabels(text: string, earlier: Labels = {}): Labels {
  const [, name, value] = /^([a-zA-Z_]\w*)=(.*)$/s.exec(text) ?? [];
  if (name === undefined) throw new InvalidArgumentError("Give NAME=VALUE, such as namespace=shop.");
  if (Object.hasOwn(earlier, name)) throw new InvalidArgumentError(`A series has only one "${name}".`);
  return { ...earlier, [name]: value! };
}

function toCount(max: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= 1 && Number(text) <= max) return Number(text);
    throw new InvalidArgumentError(`Give a whole number from 1 to ${max}.`);
  };
}

function addCommand(program: Command, name: string, question: Question): Command {
  const forPods = question.watchSeconds ? formatWindow(question.watchSeconds) : "since they started";
  const defaults = `${formatWindow(question.prometheusSeconds)} for Prometheus, ${forPods} for pods`;
  return program
    .command(name)
    .argument("[sources...]", "Envoy admin addresses (HOST:PORT), saved stats files, or - for standard input")
    .option("--prometheus <url>", "read from Prometheus; BUCKSTOP_PROMETHEUS_TOKEN may hold a bearer token")
    .option(
      "--window <time>",
      `count over this long; admin addresses are watched (default: ${defaults})`,
      toWindow,
    )
    .addOption(
      new Option("--since <file>", "count from these earlier stats; once for each source, in the same order")
        .argParser(collect)
        .conflicts(["prometheus", "window"]),
    )
    .addOption(
      new Option("--since-start", "count since the pods started").conflicts([
        "prometheus",
        "window",
        "since",
      ]),
    )
    .option("--at <time>", "with Prometheus: when the window ends (default: now)", toTime)
    .option("--label <name=value>", "with Prometheus: only series with this label; repeatable", toLabels)
    .option("--json", "print JSON");
}

async function read(sources: string[], options: Options, question: Question): Promise<Reading> {
  const { readFleet } = await import("../../fleet/read.ts");
  const reading = await readFleet(sources, options, question, printNote);
  for (const warning of reading.warnings)
    printNote(`warning: ${warning.split("\n").map(forTerminal).join("\n")}`);
  if (reading.warnings.length > 0) process.exitCode = ExitCode.failed;
  return reading;
}

function printReport({ period, warnings }: Reading, report: object): void {
  const windowSeconds = typeof period === "number" ? period : null;
  printJson({ version: JSON_VERSION, windowSeconds, warnings, ...report });
}

function ofWorkloads<Row extends { workload: string }>(
  rows: Row[],
  { fleet }: Reading,
  wanted?: string[],
): Row[] {
  if (!wanted) return rows;
  const known = new Set([...fleet.info.values("workload"), ...rows.map((row) => row.workload)]);
  const missing = wanted.find((name) => !known.has(name));
  if (missing !== undefined) {
    throw new UserError(`No workload is named "${missing}". The sources have: ${[...known].join(", ")}`);
  }
  return rows.filter((row) => wanted.includes(row.workload));
}

async function status(sources: string[], options: Options): Promise<void> {
  const reading = await read(sources, options, STATUS);
  const workloads = ofWorkloads(findStatus(reading.fleet), reading, options.workload);
  if (workloads.some(({ modes }) => modes.includes("inert"))) process.exitCode = ExitCode.failed;
  if (options.json) printReport(reading, { workloads });
  else printResult((await views()).showStatus(workloads, reading.period));
}

async function blame(sources: string[], options: Options & { retries: number }): Promise<void> {
  const reading = await read(sources, options, BLAME);
  const report = findBlame(reading.fleet, options.retries);
  if (options.json) printReport(reading, { retries: options.retries, ...report });
  else printResult((await views()).showBlame(report, reading.period, options.retries));
}

async function edges(sources: string[], options: EdgesOptions): Promise<void> {
  const reading = await read(sources, options, EDGES);
  const found = ofWorkloads(findEdges(reading.fleet, options.minSamples), reading, options.workload);
  if (options.pins) {
    const { text, notes } = writePins(found);
    for (const note of notes) printNote(forTerminal(note));
    printResult(text);
  } else if (options.graph) printResult(drawEdges(found, options.graph));
  else if (options.json) printReport(reading, { minSamples: options.minSamples, edges: found });
  else printResult((await views()).showEdges(found, reading.period, options.minSamples));
}

export function addFleetCommands(program: Command): void {
  const workloadOption = (): Option =>
    new Option("--workload <name>", "only this workload; repeatable").argParser(collect);

  addCommand(program, "status", STATUS)
    .description("show what each workload runs, and what enforcing would save and cost")
    .addOption(workloadOption())
    .addHelpText(
      "after",
      examples(
        "buckstop status --prometheus http://localhost:9090 --window 7d",
        "buckstop status localhost:15000",
        "kubectl exec deploy/cart -c istio-proxy -- pilot-agent request GET stats | buckstop status -",
      ),
    )
    .action(status);

  addCommand(program, "blame", BLAME)
    .description("show who owns the errors now, and which root endpoints they reach")
    .option(
      "--retries <count>",
      "retries at each hop, for the estimate of requests prevented",
      toCount(10),
      1,
    )
    .addHelpText(
      "after",
      examples(
        "buckstop blame --prometheus http://localhost:9090",
        "buckstop blame --prometheus http://localhost:9090 --at 2026-03-01T03:10:00Z --window 30m",
        "buckstop blame localhost:15000 localhost:15001",
        "buckstop blame after.txt --since before.txt",
      ),
    )
    .action(blame);

  addCommand(program, "edges", EDGES)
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
