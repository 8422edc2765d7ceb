import { forTerminal } from "../io/escape.ts";
import { formatTable } from "../io/table.ts";
import { HOW_TO_RETRY_DOWNLOAD } from "../metrics/pods.ts";
import { BYPASSED } from "./bypassed.ts";
import { type Reading, sum } from "./metrics.ts";
import type { Forecast, WorkloadStatus } from "./status.ts";
import {
  count,
  counted,
  describeBlindSpot,
  during,
  left,
  list,
  LOOKS_LIKE_A_RETRY,
  paragraphs,
  right,
  some,
} from "./words.ts";

const NO_FILTER = "no filter";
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
  { title: "MODE", isText: true, cell: (row) => (row.pods > 0 ? list(row.modes) : NO_FILTER) },
  { title: "REQUESTS", cell: (row) => count(row.requests) },
  { title: "AT REST", cell: (row) => percent(row.atRest), isShown: hasRested },
  { title: "CALLS", cell: (row) => count(row.calls) },
  { title: "LINKED", cell: (row) => percent(row.linked) },
  { title: "RETRIES", cell: (row) => count(row.retries) },
  { title: "REPEATS", cell: (row) => count(row.repeats) },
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
        columns.map(({ title }) => ({ WORKLOAD: pod, PODS: "1", MODE: NO_FILTER })[title] ?? "-"),
      ),
    ],
  );
}

const retriesOf = (row: WorkloadStatus): number => row.retries + row.repeats + row.retriesFromUnseen;

/** A line for each kind of place that retries, with what buckstop can do about it. */
function showRetries(workloads: WorkloadStatus[]): string | false {
  const line = (
    rows: WorkloadStatus[],
    countOf: (row: WorkloadStatus) => number,
    place: string,
    hold: (retrying: WorkloadStatus[]) => string,
  ): string[] => {
    const retrying = rows.filter((row) => countOf(row) > 0).sort((a, b) => countOf(b) - countOf(a));
    if (retrying.length === 0) return [];
    const names = some(retrying.map(({ workload }) => workload));
    return [forTerminal(`- ${count(sum(retrying, countOf))} ${place} ${names}. ${hold(retrying)}`)];
  };
  const holdOfRepeats = (rows: WorkloadStatus[]): string => {
    const [all, known] = [sum(rows, (row) => row.repeats), sum(rows, (row) => row.repeatsRecognized)];
    if (known === all) return "buckstop can refuse these.";
    return rows.every(({ versions }) => versions.includes("0.2.0"))
      ? "Release 0.2.0 can hold these only if the client heeds stop signals or numbers its tries."
      : `buckstop can refuse the ${count(known)} that it knew for repeats.`;
  };
  const isGateway = (row: WorkloadStatus): boolean => row.roles.includes("edge");
  const sidecars = workloads.filter((row) => !isGateway(row));
  const lines = [
    ...line(
      workloads,
      (row) => row.retries,
      "by Envoy at",
      () => "buckstop can veto or deny these.",
    ),
    ...line(sidecars, (row) => row.repeats, "in the app code of", holdOfRepeats),
    ...line(
      workloads.filter(isGateway),
      (row) => row.repeats,
      "by the end clients of",
      (rows) => `${holdOfRepeats(rows)} ${LOOKS_LIKE_A_RETRY}`,
    ),
    ...line(
      workloads,
      (row) => row.retriesFromUnseen,
      "by callers with no filter among the sources, to",
      () => "The sidecar that they reach can refuse these.",
    ),
  ];
  return lines.length > 0 && ["Retries were made:", ...lines].join("\n");
}

function showForecast(workloads: WorkloadStatus[]): string {
  const all = (key: keyof Forecast): number => sum(workloads, ({ ifEnforced }) => ifEnforced?.[key] ?? 0);
  const [retries, removed, stoppable] = [
    sum(workloads, retriesOf),
    all("retriesRemoved"),
    all("appRetriesStopped"),
  ];
  if (retries === 0 && all("lostAtMost") === 0)
    return "No retries were seen, so it is too early to judge enforcing. Look again after an incident.";
  const gain =
    retries === 0
      ? "No retries were seen, so enforcing would have removed none."
      : removed === 0
        ? `Enforcing would not have removed any of the ${counted(retries, "retry", "retries")}.`
        : `Enforcing would have removed ${count(removed)} of the ${counted(retries, "retry", "retries")}, and the calls that those led to.`;
  return [
    gain,
    stoppable > 0 && `Apps that obey stop signals would have left out ${count(stoppable)} more.`,
    `It would have lost ${all("lostAtMost") > 0 ? `at most ${counted(all("lostAtMost"), "request")}` : "no request"}.`,
  ]
    .filter(Boolean)
    .join("\n");
}

function showRemoved(workloads: WorkloadStatus[]): string | false {
  const removed = sum(workloads, (row) => row.retriesRemoved);
  const what = `Enforcing removed ${counted(removed, "retry", "retries")}, and the calls that those would have led to.`;
  return removed > 0 && `${what} What they would have saved can be seen only in observe.`;
}

function problemsOf({ workload, modes, ledgerFull, tablesFull, blindSpots }: WorkloadStatus): string[] {
  return [
    modes.includes("inert") &&
      `${workload}: a filter is inert, because its config is bad. Envoy's log has the cause.`,
    modes.includes(BYPASSED) &&
      `${workload}: Envoy serves requests without the filter. It was removed, or it has crashed.`,
    ledgerFull > 0 &&
      `${workload}: the table of open requests had no room for ${count(ledgerFull)} records. Callers retry the errors of such requests.`,
    ...Object.entries(tablesFull).map(
      ([table, turnedAway]) =>
        `${workload}: the table "${table}" was full ${counted(turnedAway, "time")}. docs/limits.md says what that costs.`,
    ),
    ...blindSpots.map(describeBlindSpot),
  ].flatMap((problem) => (problem === false ? [] : forTerminal(problem)));
}

export function showStatus(
  workloads: WorkloadStatus[],
  { period, withoutFilter, draining }: Reading,
): string {
  return paragraphs(
    showTable(workloads, withoutFilter),
    `Counted ${during(period)}.` +
      (workloads.some(hasRested) ? " At rest, successful calls and their retries are estimates." : ""),
    showRetries(workloads),
    showRemoved(workloads),
    workloads.some(isForecast) && showForecast(workloads),
    workloads.flatMap(problemsOf).join("\n"),
    draining.length > 0 &&
      forTerminal(
        `Envoy is draining listeners in ${some(draining)}. If the filter has just been removed, MODE is out of date until that ends.`,
      ),
    withoutFilter.length > 0 && HOW_TO_RETRY_DOWNLOAD,
  );
}
