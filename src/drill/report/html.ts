import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { forHtml } from "../../io/escape.ts";
import { packagePath } from "../../package.ts";
import { describeCheck } from "../checks.ts";
import type { DrillResult } from "../result.ts";
import type { Scenario } from "../scenario/types.ts";
import { type Chart, chartsOf } from "./charts.ts";
import { caveats, describeChecks, summarize, type Summary } from "./summary.ts";

function table({ title, rows }: Summary, variants: string[]): string {
  const head = [title, ...variants].map((text) => `<th scope="col">${forHtml(text)}</th>`).join("");
  const body = rows.map(
    ([label, ...cells]) =>
      `<tr><th scope="row">${forHtml(label!)}</th>${cells.map((cell) => `<td>${forHtml(cell)}</td>`).join("")}</tr>`,
  );
  return `<table><thead><tr>${head}</tr></thead><tbody>${body.join("")}</tbody></table>`;
}

function expectations(result: DrillResult): string {
  if (result.checks.length === 0) return "";
  const items = result.checks.map(
    (check) =>
      `<li><b class="${check.met ? "met" : "missed"}">${check.met ? "met" : "missed"}</b> ${forHtml(describeCheck(check))}</li>`,
  );
  return `<h2>${describeChecks(result)}</h2><ul>${items.join("")}</ul>`;
}

function throughout({ throughout: faults }: Chart): string {
  return faults.length === 0 ? "" : `<p class="note">Throughout: ${forHtml(faults.join("; "))}.</p>`;
}

/** One page that needs no network: the chart library is in it. */
export function renderReport(scenario: Scenario, result: DrillResult): string {
  const library = (name: string): string =>
    readFileSync(createRequire(import.meta.url).resolve(`uplot/dist/${name}`), "utf8");
  const asset = (name: string): string => readFileSync(packagePath(`assets/drill/${name}`), "utf8");
  const variants = result.variants.map(({ name }) => name);
  const charts = chartsOf(scenario, result);
  const figures = charts.map(
    (chart, index) =>
      `<figure data-chart="${forHtml(JSON.stringify(chart))}"><figcaption>${forHtml(variants[index]!)}</figcaption>${throughout(chart)}</figure>`,
  );
  const notes = [
    `Run on ${result.runner} with seed ${result.seed}.`,
    "A request counts as served at the time it was sent.",
    ...(charts.some((chart) => chart.bands.length > 0) ? ["Each shaded band is a fault."] : []),
    ...caveats(result),
  ];
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'">
<title>${forHtml(result.scenario)} - buckstop drill</title>
<style>${library("uPlot.min.css")}${asset("page.css")}</style>
</head>
<body>
<section id="picture">
<h1>${forHtml(result.scenario)}</h1>
<p>${forHtml(scenario.description)}</p>
<div class="charts">${figures.join("")}</div>
<p class="note">${forHtml(notes.join(" "))}</p>
</section>
<section>
<h2>Load and requests served</h2>
<p class="note">Load is requests received per request sent.</p>
<div class="tables">${summarize(result)
    .map((summary) => table(summary, variants))
    .join("")}</div>
${expectations(result)}
</section>
<script>${library("uPlot.iife.min.js")}</script>
<script>${asset("page.js")}</script>
</body>
</html>
`;
}
