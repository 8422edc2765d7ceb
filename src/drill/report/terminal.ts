import { forTerminal } from "../../io/escape.ts";
import { formatTable } from "../../io/table.ts";
import { describeCheck } from "../checks.ts";
import type { DrillResult } from "../result.ts";
import { caveats, describeChecks, summarize } from "./summary.ts";

export function formatDrill(result: DrillResult): string {
  const columns = result.variants.map(({ name }) => ({ title: name, align: "right" as const }));
  const notes = [
    "Load is requests received per request sent.",
    ...caveats(result),
    ...(result.checks.length > 0 ? [describeChecks(result)] : []),
    ...result.checks.filter((check) => !check.met).map((check) => `  missed: ${describeCheck(check)}`),
  ];
  return [
    forTerminal(`${result.scenario} (${result.runner}, seed ${result.seed})`),
    ...summarize(result).map(({ title, rows }) => formatTable([{ title }, ...columns], rows)),
    notes.map(forTerminal).join("\n"),
  ].join("\n\n");
}
