import { forTerminal } from "../io/escape.ts";
import { formatTable } from "../io/table.ts";
import { formatPlace } from "../io/field.ts";
import { type Finding, SEVERITIES } from "./finding.ts";
import type { RouteReport } from "./routes.ts";

export interface Report {
  findings: Finding[];
  routes: RouteReport[];
}

const PROTOCOLS = { http: "HTTP", grpc: "gRPC" };

/** Routes first, so that the findings are what stays on the screen. */
export function formatReport({ findings, routes }: Report): string {
  const tables = routes.length > 0 ? [formatRoutes(routes)] : [];
  return [...tables, ...findings.map(formatFinding), summarize(findings)].join("\n\n");
}

function formatRoutes(routes: RouteReport[]): string {
  const titles = ["route", "retries", "on", "per try", "set by", "can storm on"];
  return formatTable(
    titles.map((title) => ({ title, align: title === "retries" ? "right" : "left" })),
    routes.map((route) => [
      route.route,
      route.retries,
      route.retryOn.join(",") || "-",
      route.perTryTimeout ?? "-",
      route.from,
      route.multipliesOn.map((protocol) => PROTOCOLS[protocol]).join(", ") || "-",
    ]),
  );
}

function formatFinding({ severity, rule, place, message, fix }: Finding): string {
  return [`${severity} ${rule}: ${formatPlace(place)}`, `  ${message}`, `  Fix: ${fix}`]
    .map(forTerminal)
    .join("\n");
}

function summarize(findings: Finding[]): string {
  if (findings.length === 0) return "No findings.";
  const counts = SEVERITIES.map((severity) => {
    const count = findings.filter((found) => found.severity === severity).length;
    return `${count} ${severity}${count === 1 || severity === "info" ? "" : "s"}`;
  });
  return `${counts.join(", ")}.`;
}
