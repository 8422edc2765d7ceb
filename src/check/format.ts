import { forTerminal } from "../io/escape.ts";
import { formatPlace } from "../io/field.ts";
import { formatTable } from "../io/table.ts";
import { distinct, groupBy } from "../io/collections.ts";
import { type Finding, SEVERITIES } from "./finding.ts";
import type { FilterReport, PassedOver, Report, RouteReport } from "./report.ts";

const PROTOCOLS = { http: "HTTP", grpc: "gRPC" };
const MOST_PLACES = 3;
const MOST_NAMES = 8;

/** Tables first, so that the findings are what stays on the screen. `ignored` counts those that were left out. */
export function formatReport(report: Report, ignored = 0): string {
  const { findings, routes, filters } = report;
  return [
    ...(routes.length > 0 ? [formatRoutes(routes)] : []),
    ...(filters.length > 0 ? [formatFilters(filters)] : []),
    lines(...formatCoverage(report)),
    ...findings.map(formatFinding),
    summarize(report, ignored),
  ].join("\n\n");
}

function lines(...texts: string[]): string {
  return texts.map(forTerminal).join("\n");
}

function some(names: string[], most: number): string {
  return names.slice(0, most).join(", ") + (names.length > most ? ` and ${names.length - most} more` : "");
}

function table(titles: string[], rows: (string | number)[][]): string {
  return formatTable(
    titles.map((title) => ({ title, align: title === "retries" ? "right" : "left" })),
    distinct(rows, (row) => JSON.stringify(row)),
  );
}

function formatRoutes(routes: RouteReport[]): string {
  const hasPlaces = routes.some((route) => holdsAt(route) !== "");
  const hasDoubts = routes.some(({ unknown }) => unknown);
  return table(
    [
      "route",
      "retries",
      "on",
      "per try",
      "set by",
      "can storm on",
      ...(hasDoubts ? ["unknown"] : []),
      ...(hasPlaces ? ["holds only at"] : []),
    ],
    routes.map((route) => [
      route.route,
      route.retries,
      route.retryOn.join(",") || "-",
      route.perTryTimeout ?? "-",
      route.from,
      [
        ...route.multipliesOn.map((one) => PROTOCOLS[one]),
        ...(route.retriesTimeouts ? ["timeouts"] : []),
      ].join(", ") || (route.unknown ? "?" : "-"),
      ...(hasDoubts ? [some([...new Set(route.unknown?.map(({ what }) => what))], 1) || "-"] : []),
      ...(hasPlaces ? [holdsAt(route)] : []),
    ]),
  );
}

function holdsAt({ sidecars, gateways = [], exportedTo, revisions }: RouteReport): string {
  const proxies = [...(sidecars ? ["sidecars"] : []), ...gateways].join(", ");
  const scope = exportedTo ? `${proxies} in ${exportedTo.join(", ")}` : proxies;
  return [scope, revisions && `revision ${revisions.join(", ")}`].filter(Boolean).join("; ");
}

function formatFilters(filters: FilterReport[]): string {
  return table(
    ["filter", "role", "mode", "preset", "module", "runs on"],
    filters.map(({ name, role, mode, enforcePercent, preset, module, runsOn }) => [
      name,
      role ?? "-",
      enforcePercent === undefined ? mode : `${mode} ${enforcePercent}%`,
      preset,
      module ?? "?",
      runsOn ?? "-",
    ]),
  );
}

function formatCoverage({ read, passedOver, notSeen }: Report): string[] {
  const kinds = [...groupBy(read, ({ kind }) => kind)].map(
    ([kind, group]) => `${group.reduce((sum, { count }) => sum + count, 0)} ${kind}`,
  );
  const sources = [...new Set(read.map(({ source }) => source))];
  const reasons = [...groupBy(passedOver, ({ reason }) => reason)];
  return [
    read.length > 0
      ? `Read ${kinds.join(", ")} from ${some(sources, MOST_PLACES)}.`
      : "Read nothing that has a rule.",
    ...reasons.map(([reason, group]) => `Passed over ${formatNames(group)}: ${reason}.`),
    ...notSeen.map((gap) => `Not seen: ${gap}.`),
  ];
}

function formatNames(passedOver: PassedOver[]): string {
  const names = [...groupBy(passedOver, ({ what }) => what)];
  return some(
    names.map(([what, { length }]) => (length > 1 ? `${what} (${length})` : what)),
    MOST_NAMES,
  );
}

function formatFinding({ severity, rule, place, message, fix, count, otherPlaces }: Finding): string {
  const others =
    count > 1 ? [`  In ${count} places. Also: ${some(otherPlaces.map(formatPlace), MOST_PLACES)}`] : [];
  return lines(`${severity} ${rule}: ${formatPlace(place)}`, `  ${message}`, ...others, `  Fix: ${fix}`);
}

function summarize({ findings, read, passedOver, notSeen }: Report, ignored: number): string {
  if (findings.length === 0 && ignored === 0) {
    if (read.length === 0) return "Nothing was checked.";
    return passedOver.length + notSeen.length > 0 ? "No findings in what was read." : "No findings.";
  }
  const counts = SEVERITIES.map((severity) => {
    const count = findings.filter((found) => found.severity === severity).length;
    return `${count} ${severity}${count === 1 || severity === "info" ? "" : "s"}`;
  });
  return `${[...counts, ...(ignored > 0 ? [`${ignored} ignored`] : [])].join(", ")}.`;
}
