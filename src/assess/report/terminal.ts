import { forTerminal } from "../../io/escape.ts";
import { formatTable } from "../../io/table.ts";
import { formatCount } from "../format.ts";
import type { Assessment } from "../result.ts";
import { conclusion, costs, provenance, trust } from "./opening.ts";
import {
  installSection,
  outageSection,
  rootsSection,
  type Section,
  servicesSection,
  summarySection,
} from "./sections.ts";

const WIDEST_CELL = 48;

/** From the middle, because names tend to differ at their ends. */
function shorten(text: string): string {
  const characters = [...text];
  if (characters.length <= WIDEST_CELL) return text;
  return `${characters.slice(0, WIDEST_CELL / 2).join("")}…${characters.slice(1 - WIDEST_CELL / 2).join("")}`;
}

function formatSection({ title, note, columns, rows }: Section, top = rows.length): string {
  const lines = [forTerminal(`${title}. ${note}`)];
  if (rows.length > 0)
    lines.push(
      formatTable(
        columns,
        rows.slice(0, top).map((row) => row.map(shorten)),
      ),
    );
  if (rows.length > top) lines.push(`and ${formatCount(rows.length - top)} more`);
  return lines.join("\n");
}

function formatList(title: string, items: string[]): string {
  return items.length === 0 ? "" : [title, ...items.map((item) => `- ${forTerminal(item)}`)].join("\n");
}

/** `top` is the number of rows in each long table. */
export function formatAssessment(assessment: Assessment, top: number, date = new Date()): string {
  return [
    forTerminal(conclusion(assessment)),
    provenance(assessment, date, top).map(forTerminal).join("\n"),
    formatList("What is unknown", assessment.unknown),
    formatList("What it costs", costs(assessment)),
    formatList("How far to trust it", trust(assessment)),
    formatSection(summarySection(assessment)),
    formatSection(rootsSection(assessment), top),
    formatSection(servicesSection(assessment), top),
    formatSection(installSection(assessment, 2), top),
    assessment.outage && formatSection(outageSection(assessment.outage)),
    formatList("Not helped", assessment.notHelped),
  ]
    .filter(Boolean)
    .join("\n\n");
}
