import { forTerminal } from "../io/escape.ts";
import { formatTable } from "../io/table.ts";
import { HOW_TO_RETRY_DOWNLOAD } from "../metrics/pods.ts";
import { type Reading, sum } from "./metrics.ts";
import type { Forecast, WorkloadStatus } from "./status.ts";
import { count, describeBlindSpot, during, left, list, paragraphs, right } from "./words.ts";

const PROXY_OF_ROLE: Record<string, string> = { inbound: "sidecar", outbound: "sidecar", edge: "gateway" };

/** Rounded down, so that 100% means all. */
const percent = (share: number | null): string =>
  share === null ? "-" : `${Math.floor(share * 100 + 1e-9)}%`;

interface StatusColumn {
  title: string;
  isText?: boolean;
  cell: (status: WorkloadStatus) => string;
  /** Without it, always. With it, if it holds for any workload. */
  isShown?: (status: WorkloadStatus) => boolean;
}

const isForecast = ({ ifEnforced }: WorkloadStatus): boolean => ifEnforced !== null;
const hasRested = ({ atRest }: WorkloadStatus): boolean => (atRest ?? 0) > 0;

const COLUMNS: StatusColumn[] = [
  { title: "WORKLOAD", isText: true, cell: (row) => row.workload },
  { title: "PODS", cell: (row) => count(row.pods) },
  {
    title: "ROLE",
    isText: true,
    cell: (row) => list([...new Set(row.roles.map((role) => PROXY_OF_ROLE[role] ?? role))]),
  },
  { title: "VERSION", isText: true, cell: (row) => list(row.versions) },
  { title: "MODE", isText: true, cell: (row) => list(row.modes) },
  { title: "REQUESTS", cell: (row) => count(row.requests) },
  { title: "AT REST", cell: (row) => percent(row.atRest), isShown: hasRested },
  { title: "CALLS", cell: (row) => count(row.calls) },
  { title: "LINKED", cell: (row) => percent(row.linked) },
  { title: "RETRIES", cell: (row) => count(row.retries) },
  { title: "IN APP", cell: (row) => count(row.appRetries), isShown: (row) => row.appRetries > 0 },
  { title: "REMOVED", cell: (row) => count(row.retriesRemoved) },
  {
    title: "WOULD REMOVE",
    cell: (row) => count(row.ifEnforced?.retriesRemoved ?? null),
    isShown: isForecast,
  },
  { title: "LOST AT MOST", cell: (row) => count(row.ifEnforced?.lostAtMost ?? null), isShown: isForecast },
];

function showTable(workloads: WorkloadStatus[], withoutFilter: string[]): string {
  const columns = COLUMNS.filter(({ isShown }) => !isShown || workloads.some(isShown));
  return formatTable(
    columns.flatMap(({ title, isText }) => (isText ? left(title) : right(title))),
    [
      ...workloads.map((status) => columns.map(({ cell }) => cell(status))),
      ...withoutFilter.map((pod) =>
        columns.map(({ title }) => ({ WORKLOAD: pod, PODS: "1", MODE: "no filter" })[title] ?? "-"),
      ),
    ],
  );
}

function showForecast(workloads: WorkloadStatus[]): string {
  const all = (key: keyof Forecast): number => sum(workloads, ({ ifEnforced }) => ifEnforced?.[key] ?? 0);
  const retries = sum(workloads, (workload) => workload.retries + workload.appRetries);
  const [stoppable, inApps] = [all("appRetriesStopped"), all("lostInAppsAtMost")];
  return [
    `Enforcing would remove ${count(all("retriesRemoved"))} of ${count(retries)} retries and all that those caused, ` +
      `and lose at most ${count(all("lostAtMost"))} requests.`,
    stoppable > 0 &&
      `Apps that obey stop signals would leave out ${count(stoppable)} more of their own retries.`,
    inApps > 0 &&
      `If apps retry in their own code, stopping them could lose at most ${count(inApps)} more.` +
        (workloads.some(({ appRetries }) => appRetries > 0) ? "" : " None was seen to."),
  ]
    .filter(Boolean)
    .join("\n");
}

function problemsOf({ workload, modes, ledgerFull, blindSpots }: WorkloadStatus): string[] {
  return [
    modes.includes("inert") &&
      `${workload}: a filter is inert, because its config is bad. Envoy's log has the cause.`,
    ledgerFull > 0 &&
      `${workload}: the ledger had no room for ${count(ledgerFull)} records. Such errors are claimed.`,
    ...blindSpots.map(describeBlindSpot),
  ].flatMap((problem) => (problem === false ? [] : forTerminal(problem)));
}

export function showStatus(workloads: WorkloadStatus[], { period, withoutFilter }: Reading): string {
  const summary = [
    `Counted ${during(period)}.` +
      (workloads.some(hasRested) ? " At rest, successful calls and their retries are estimates." : ""),
    ...(workloads.some(isForecast) ? [showForecast(workloads)] : []),
  ];
  return paragraphs(
    showTable(workloads, withoutFilter),
    summary.join("\n"),
    workloads.flatMap(problemsOf).join("\n"),
    withoutFilter.length > 0 && HOW_TO_RETRY_DOWNLOAD,
  );
}
