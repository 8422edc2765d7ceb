import { type Command, InvalidArgumentError, Option } from "commander";
import { ExitCode, UserError } from "../errors.ts";
import type { Reading } from "../fleet/metrics.ts";
import type { Question, SourceOptions } from "../fleet/read.ts";
import { forTerminal } from "../io/escape.ts";
import type { Labels } from "../metrics/exposition.ts";
import { HEADER_HELP } from "../metrics/request-headers.ts";
import { formatWindow } from "../metrics/window.ts";
import { toWindow } from "./arguments.ts";
import { printJson, printNote } from "./output.ts";

const JSON_VERSION = 1;

/** What `status`, `blame` and `edges` share. */
export interface FleetOptions extends SourceOptions {
  json?: boolean;
  workload?: string[];
  service?: Map<string, string>;
}

const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];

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

function toServices(text: string, earlier = new Map<string, string>()): Map<string, string> {
  const [, service, workload] = /^([^=\s]+)=([^=\s]+)$/.exec(text) ?? [];
  if (!service || !workload) throw new InvalidArgumentError("Give SERVICE=WORKLOAD, such as prod-cart=cart.");
  if (earlier.has(service)) throw new InvalidArgumentError(`"${service}" is given twice.`);
  return new Map([...earlier, [service, workload]]);
}

export function toCount(max: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= 1 && Number(text) <= max) return Number(text);
    throw new InvalidArgumentError(`Give a whole number from 1 to ${max}.`);
  };
}

export function addFleetCommand(program: Command, name: string, question: Question): Command {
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
    .option("--header <header>", HEADER_HELP, collect)
    .option(
      "--service <name=workload>",
      "the workload behind a Service, where no metric says so; repeatable",
      toServices,
    )
    .option("--json", "print JSON");
}

function refuseUnknown(workloads: string[], known: Set<string>): void {
  const missing = workloads.find((name) => !known.has(name));
  if (missing !== undefined) {
    throw new UserError(`No workload is named "${missing}". The sources have: ${[...known].join(", ")}`);
  }
}

export async function readSources(
  sources: string[],
  options: FleetOptions,
  question: Question,
): Promise<Reading> {
  const { readFleet } = await import("../fleet/read.ts");
  const reading = await readFleet(sources, options, question, printNote);
  for (const warning of reading.warnings)
    printNote(`warning: ${warning.split("\n").map(forTerminal).join("\n")}`);
  if (reading.warnings.length > 0) process.exitCode = ExitCode.failed;
  if (!options.service) return reading;
  refuseUnknown([...options.service.values()], new Set(reading.fleet.info.values("workload")));
  return { ...reading, fleet: { ...reading.fleet, services: options.service } };
}

export function printReport({ period, warnings }: Reading, report: object): void {
  const windowSeconds = typeof period === "number" ? period : null;
  printJson({ version: JSON_VERSION, windowSeconds, warnings, ...report });
}

export function ofWorkloads<Row extends { workload: string }>(
  rows: Row[],
  { fleet }: Reading,
  wanted?: string[],
): Row[] {
  if (!wanted) return rows;
  refuseUnknown(wanted, new Set([...fleet.info.values("workload"), ...rows.map((row) => row.workload)]));
  return rows.filter((row) => wanted.includes(row.workload));
}

export function workloadOption(): Option {
  return new Option("--workload <name>", "only this workload; repeatable").argParser(collect);
}
