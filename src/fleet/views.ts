/** The reports as text for a terminal. */
import { forTerminal } from "../io/escape.ts";
import { type Column, formatTable } from "../io/table.ts";
import type { Blame } from "./blame.ts";
import type { Edge } from "./edges.ts";
import { type Reading, sum } from "./metrics.ts";
import type { Forecast, WorkloadStatus } from "./status.ts";
import { formatWindow } from "../metrics/window.ts";

type Period = Reading["period"];

const left = (...titles: string[]): Column[] => titles.map((title) => ({ title }));
const right = (...titles: string[]): Column[] => titles.map((title) => ({ title, align: "right" }));
const count = (value: number | null): string => value?.toLocaleString("en-US") ?? "-";
const list = (values: string[]): string => values.join(", ") || "-";
const paragraphs = (...parts: (string | false)[]): string => parts.filter(Boolean).join("\n\n");

/** Rounded down, so that 100% means all. */
const percent = (share: number | null): string =>
  share === null ? "-" : `${Math.floor(share * 100 + 1e-9)}%`;

function during(period: Period): string {
  if (typeof period === "number") return `in ${formatWindow(period)}`;
  return period === "since-start" ? "since the pods started" : "since the earlier stats";
}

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

function showForecast(workloads: WorkloadStatus[]): string {
  const all = (key: keyof Forecast): number => sum(workloads, ({ ifEnforced }) => ifEnforced?.[key] ?? 0);
  const retries = sum(workloads, (workload) => workload.retries);
  const inApps = all("lostInAppsAtMost");
  return (
    `Enforcing would remove ${count(all("retriesRemoved"))} of ${count(retries)} retries and all that those caused, ` +
    `and lose at most ${count(all("lostAtMost"))} requests.` +
    (inApps > 0
      ? `\nIf apps retry in their own code, stopping them could lose at most ${count(inApps)} more.`
      : "")
  );
}

function problemsOf({ workload, modes, ledgerFull }: WorkloadStatus): string[] {
  const name = forTerminal(workload);
  return [
    modes.includes("inert") &&
      `${name}: a filter is inert, because its config is bad. Envoy's log has the cause.`,
    ledgerFull > 0 &&
      `${name}: the ledger had no room for ${count(ledgerFull)} records. Such errors are claimed.`,
  ].filter((problem) => problem !== false);
}

export function showStatus(workloads: WorkloadStatus[], period: Period): string {
  const observing = workloads.some(({ ifEnforced }) => ifEnforced !== null);
  const table = formatTable(
    [
      ...left("WORKLOAD"),
      ...right("PODS"),
      ...left("VERSION", "MODE"),
      ...right("REQUESTS", "CALLS", "LINKED", "RETRIES", "REMOVED"),
      ...(observing ? right("WOULD REMOVE", "LOST AT MOST") : []),
    ],
    workloads.map(({ ifEnforced, ...status }) => [
      status.workload,
      status.pods,
      list(status.versions),
      list(status.modes),
      count(status.requests),
      count(status.calls),
      percent(status.linked),
      count(status.retries),
      count(status.retriesRemoved),
      ...(ifEnforced ? [count(ifEnforced.retriesRemoved), count(ifEnforced.lostAtMost)] : []),
    ]),
  );
  const summary = `Counted ${during(period)}.${observing ? `\n${showForecast(workloads)}` : ""}`;
  return paragraphs(table, summary, workloads.flatMap(problemsOf).join("\n"));
}

function showEstimate({ seesGateway, prevented, preventable }: Blame, retries: number): string {
  if (!seesGateway)
    return "No source is a gateway with the edge role, so there are no roots and no estimate.";
  return (
    `With ${retries} ${retries === 1 ? "retry" : "retries"} at each hop (--retries), ` +
    `about ${count(prevented)} requests to the owners were prevented.` +
    (preventable > 0 ? `\nEnforcing would prevent about ${count(preventable)} more.` : "")
  );
}

export function showBlame(blame: Blame, period: Period, retries: number): string {
  const { owners, unseenDependencies } = blame;
  if (owners.length + unseenDependencies.length === 0) return `No errors ${during(period)}.`;
  const roots = owners.flatMap(({ owner, roots }) => roots.map((root) => ({ owner, ...root })));
  return paragraphs(
    owners.length > 0 &&
      formatTable(
        [...left("OWNER"), ...right("CLAIMED", "ROOT ERRORS", "PREVENTED", "PREVENTABLE")],
        owners.map((row) => [
          row.owner,
          ...[row.claimed, row.rootErrors, row.prevented, row.preventable].map(count),
        ]),
      ),
    roots.length > 0 &&
      formatTable(
        [...left("OWNER", "GATEWAY", "ROOT ENDPOINT"), ...right("ERRORS", "HOPS", "LAYERS")],
        roots.map((row) => [row.owner, row.gateway, row.endpoint, count(row.errors), row.hops, row.layers]),
      ),
    unseenDependencies.length > 0 &&
      formatTable(
        [...left("DEPENDENCY NOT IN THE SOURCES"), ...right("FAILED CALLS"), ...left("CALLERS")],
        unseenDependencies.map((row) => [row.dependency, count(row.failedCalls), list(row.callers)]),
      ),
    `Counted ${during(period)}.\n${showEstimate(blame, retries)}`,
  );
}
