/** The report's content as plain text, which the terminal and the page each lay out in their own way. */
import type { Column } from "../../io/table.ts";
import type { Impact } from "../analysis/estimate.ts";
import type { Summary } from "../analysis/survey.ts";
import { RUN_NAMES } from "../drill/scenario.ts";
import { formatCount, formatFactor, formatMean, formatNames, formatPercent, plural } from "../format.ts";
import type { Assessment, Comparison, OutageResult } from "../result.ts";
import { rootLabel } from "../select.ts";

export interface Section {
  title: string;
  /** One sentence on how to read it. */
  note: string;
  columns: Column[];
  rows: string[][];
}

const STATES = [
  ["today", "today"],
  ["adaptiveCovered", "as covered"],
  ["adaptive", "with buckstop"],
] as const;

/** Below this, the retries that each budget starts with still weigh on the result of an outage. */
const FEW_CALLS = 900;

const figures = (...titles: string[]): Column[] => titles.map((title) => ({ title, align: "right" }));

function states<T>(comparison: Comparison<T>): [string, T][] {
  return STATES.flatMap(([key, label]) => (comparison[key] ? [[label, comparison[key]] as [string, T]] : []));
}

/** To go before one of today's figures. */
export function atLeast({ unknown }: Assessment): string {
  return unknown.length > 0 ? "at least " : "";
}

function boundNote({ unknown }: Assessment): string {
  return unknown.length > 0 ? " Today's figures are lower bounds." : "";
}

function impactColumns({ summary }: Assessment): Column[] {
  const [, ...others] = states(summary).map(([label]) => label);
  return figures("radius today", ...others, "load today", ...others);
}

function impactCells(comparison: Comparison<Impact>): string[] {
  const impacts = states(comparison).map(([, impact]) => impact);
  return [
    ...impacts.map(({ radius }) => String(radius)),
    ...impacts.map(({ loadFactor }) => formatFactor(loadFactor)),
  ];
}

const SUMMARY_COLUMNS = figures("max radius", "mean radius", "max load", "mean load", "typical outage");

function summaryCells({ radius, loadFactor, typicalLoadFactor }: Summary): string[] {
  return [
    String(radius.max),
    formatMean(radius.mean),
    formatFactor(loadFactor.max),
    formatFactor(loadFactor.mean),
    formatFactor(typicalLoadFactor),
  ];
}

export function headline({ graph, input, services }: Assessment): string {
  const inferred = services.filter((service) => service.inferred).length;
  const known = inferred > 0 ? ` (${formatCount(inferred)} known only from callers)` : "";
  const spans =
    input.spans > 0 ? `, from ${plural(input.spans, "span")} in ${plural(input.traces, "trace")}` : "";
  return `${plural(graph.services, "service")}${known}, ${plural(graph.edges, "edge")}, ${plural(graph.roots, "root")}${spans}`;
}

export function inputNotes({ input: { skipped, orphans, warnings } }: Assessment): string[] {
  const notes = skipped.map(
    ({ count, reason, first }) =>
      `Skipped ${formatCount(count)}: ${reason}${first ? ` (first: ${first})` : ""}.`,
  );
  if (orphans > 0) notes.push(`${plural(orphans, "span")} without the parent: the calls above are missing.`);
  return [...warnings.map((warning) => `Warning, so calls may be missing: ${warning}`), ...notes];
}

export function summarySection(assessment: Assessment): Section {
  return {
    title: "If one service fails",
    note: `Radius: the layers whose retries multiply. Load: on that service, against health.${boundNote(assessment)}`,
    columns: [{ title: "" }, ...SUMMARY_COLUMNS],
    rows: states(assessment.summary).map(([label, figures]) => [label, ...summaryCells(figures)]),
  };
}

export function rootsSection(assessment: Assessment): Section {
  return {
    title: "Roots",
    note: `Each row is one outage: the one under which the most layers multiply.${boundNote(assessment)}`,
    columns: [{ title: "root" }, ...impactColumns(assessment), { title: "outage of" }],
    rows: assessment.roots.map((root) => [
      rootLabel(root.service, root.endpoint),
      ...impactCells(root.outage ?? root),
      root.outage?.service ?? "",
    ]),
  };
}

export function servicesSection(assessment: Assessment): Section {
  return {
    title: "Most exposed services",
    note: `What each receives when it fails, over the traffic of all roots.${boundNote(assessment)}`,
    columns: [{ title: "service" }, ...impactColumns(assessment), ...figures("roots", "depth")],
    rows: assessment.services.map((service) => [
      service.name,
      ...impactCells(service),
      formatCount(service.roots),
      String(service.depth ?? "-"),
    ]),
  };
}

/** `namesShown` limits how many services of one step are spelled out. */
export function installSection(
  { adaptiveInstallOrder: installOrder, graph, unknown }: Assessment,
  namesShown: number,
): Section {
  const needed = installOrder.at(-1)?.covered;
  return {
    title: "Install order",
    note:
      needed === undefined
        ? `No further service would gain from the filter${unknown.length > 0 ? ", by what is known" : ""}.`
        : `The filter on ${formatCount(needed)} of ${plural(graph.services, "service")} gives the whole gain.`,
    columns: [{ title: "add" }, ...figures("covered", "gain"), ...SUMMARY_COLUMNS],
    rows: installOrder.map((step) => [
      formatNames(step.services, namesShown),
      formatCount(step.covered),
      formatPercent(step.gain),
      ...summaryCells(step),
    ]),
  };
}

export function outageSection({
  service,
  rate,
  services,
  requests,
  healthyLoad,
  runs,
}: OutageResult): Section {
  const extra = (share: number | null): string =>
    share === null ? "-" : `${share < 0 ? "-" : "+"}${formatCount(Math.abs(share) * 100)}%`;
  return {
    title: `If ${service} fails ${Number((rate * 100).toPrecision(3))}% of its requests`,
    note:
      `Played in the model: ${plural(services, "service")}, ${plural(requests, "request")}, ` +
      `which call it ${plural(healthyLoad, "time")} in health.` +
      (healthyLoad < FEW_CALLS
        ? " That is a small sample, in which budgets may look too weak; --requests enlarges it."
        : ""),
    columns: [{ title: "" }, ...figures("extra load on it", "on the mesh", "retries prevented", "served")],
    rows: runs.map((run) => [
      [...RUN_NAMES].find(([, name]) => name === run.name)![0],
      run.cappedAt === undefined ? extra(run.extraLoad) : `stopped at ${formatCount(run.cappedAt)} requests`,
      extra(run.extraMeshLoad),
      run.retriesPrevented === null ? "-" : formatCount(run.retriesPrevented),
      run.served === null ? "-" : formatPercent(run.served),
    ]),
  };
}
