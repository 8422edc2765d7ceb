import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { forHtml, forTerminal } from "../../io/escape.ts";
import { packagePath, VERSION } from "../../package.ts";
import { formatFactor } from "../format.ts";
import type { Assessment } from "../result.ts";
import { rootLabel } from "../select.ts";
import { conclusion, costs, provenance, trust } from "./opening.ts";
import {
  atLeast,
  installSection,
  outageSection,
  rootsSection,
  type Section,
  servicesSection,
  summarySection,
} from "./sections.ts";

const SOURCES_SHOWN = 20;

/** Direction marks in a name would reorder the text around it. */
const text = (value: string): string => forHtml(forTerminal(value));

/** dagre's build for browsers, with its licence. */
function layoutLibrary(): string {
  const folder = dirname(createRequire(import.meta.url).resolve("@dagrejs/dagre/package.json"));
  const code = readFileSync(join(folder, "dist/dagre.min.js"), "utf8").replace(
    /^\/\/# sourceMappingURL.*$/m,
    "",
  );
  return `/* dagre\n${readFileSync(join(folder, "LICENSE"), "utf8")}*/\n${code}`;
}

/** What the page's script draws from. Services are referred to by their position. */
function drawingData({ services, roots, edges }: Assessment): string {
  const positions = new Map(services.map(({ name }, position) => [name, position]));
  const at = (name: string): number => positions.get(name)!;
  const data = {
    services: services.map(({ name, depth, today, adaptiveCovered, adaptive, worstPath }) => ({
      name: forTerminal(name),
      depth,
      load: {
        today: today.loadFactor,
        covered: adaptiveCovered?.loadFactor,
        buckstop: adaptive.loadFactor,
      },
      figures: [today, adaptiveCovered, adaptive]
        .flatMap((impact) => (impact ? formatFactor(impact.loadFactor) : []))
        .join(" → "),
      path: worstPath.map(at),
    })),
    roots: roots.map(({ service, endpoint, worstPath }) => ({
      name: forTerminal(rootLabel(service, endpoint)),
      service: at(service),
      path: worstPath.map(at),
    })),
    edges: edges.map((edge) => ({
      ...edge,
      from: at(edge.from),
      to: at(edge.to),
      unknown: edge.unknown.map(forTerminal),
    })),
  };
  return JSON.stringify(data).replaceAll("<", "\\u003c");
}

/** With `shows`, each row's first cell is a button that puts that root or service in the drawing. */
function table(id: string, { title, note, columns, rows }: Section, shows?: "root" | "service"): string {
  const align = (column: number): string => (columns[column]!.align === "right" ? ' class="figure"' : "");
  const cell = (value: string, column: number, row: number): string => {
    const content =
      shows && column === 0 ? `<button data-${shows}="${row}">${text(value)}</button>` : text(value);
    return `<td${align(column)}>${content}</td>`;
  };
  const head = columns.map((column, at) => `<th scope="col"${align(at)}>${text(column.title)}</th>`).join("");
  const body = rows.map(
    (values, row) => `<tr>${values.map((value, at) => cell(value, at, row)).join("")}</tr>`,
  );
  return `<section id="${id}">
<h2>${text(title)}</h2>
<p>${text(note)}</p>
${shows && rows.length > 12 ? `<input type="search" placeholder="Filter" aria-label="Filter the ${shows}s">` : ""}
${rows.length > 0 ? `<div class="table"><table><thead><tr>${head}</tr></thead><tbody>\n${body.join("\n")}\n</tbody></table></div>` : ""}
</section>`;
}

function list(title: string, items: string[]): string {
  if (items.length === 0) return "";
  return `<section><h2>${title}</h2><ul>${items.map((item) => `<li>${text(item)}</li>`).join("")}</ul></section>`;
}

function graphSection({ summary }: Assessment): string {
  return `<section id="graph">
<h2>Call graph</h2>
<p class="controls">
<label>Colour by load in its own outage <select id="state"><option value="today">today</option>${summary.covered ? '<option value="covered">as covered</option>' : ""}<option value="buckstop">with buckstop</option></select></label>
<span class="legend"><i class="heat0"></i>up to 2x <i class="heat1"></i>up to 8x <i class="heat2"></i>up to 100x <i class="heat3"></i>more</span>
<label>Go to <input id="find" list="names" placeholder="service"></label><datalist id="names"></datalist>
</p>
<div id="map"></div>
<p id="caption" aria-live="polite"></p>
<div id="drawing"></div>
<p class="legend">Each box gives the service's load in its own outage, today → ${summary.covered ? "as covered → " : ""}with buckstop.
Red: the path with the most layers of retries. Dashed: fail-open. Dotted: a queue, or cut from a cycle. Click a service to follow it.</p>
<noscript>The drawing needs JavaScript.</noscript>
</section>`;
}

/** One file that loads nothing, and may run no script but its own. */
export function renderReport(assessment: Assessment, date = new Date()): string {
  const asset = (name: string): string => readFileSync(packagePath(`assets/report/${name}`), "utf8");
  // A browser hashes the text after it has turned CRLF into LF.
  const [script, style] = [`${layoutLibrary()}\n${asset("page.js")}`, asset("page.css")].map((code) =>
    code.replaceAll("\r", ""),
  ) as [string, string];
  const hash = (code: string): string => `'sha256-${createHash("sha256").update(code).digest("base64")}'`;
  const { today, adaptive } = assessment.summary;
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src ${hash(script)}; style-src ${hash(style)}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Retry storm assessment</title>
<style>${style}</style>
</head>
<body>
<header>
<h1>Storm radius: ${atLeast(assessment)}${today.radius.max} today, ${adaptive.radius.max} with buckstop</h1>
<p class="conclusion">${text(conclusion(assessment))}</p>
<p>${provenance(assessment, date, SOURCES_SHOWN).map(text).join("<br>")}</p>
</header>
<main>
${list("What is unknown", assessment.unknown)}
<div class="beside">
${list("What it costs", costs(assessment))}
${list("How far to trust it", trust(assessment))}
</div>
${table("summary", summarySection(assessment))}
${assessment.outage ? table("outage", outageSection(assessment.outage)) : ""}
${graphSection(assessment)}
${table("install", installSection(assessment, Infinity))}
${table("roots", rootsSection(assessment), "root")}
${table("services", servicesSection(assessment), "service")}
${list("Not helped", assessment.notHelped)}
</main>
<footer>buckstop assess ${VERSION}</footer>
<script type="application/json" id="data">${drawingData(assessment)}</script>
<script>${script}</script>
</body>
</html>
`;
}
