/** The panels in Grafana's format. `npm run generate:dashboard` writes it to envoy/monitoring. */
import { type Panel, ROWS } from "./panels.ts";

const DATASOURCE = { type: "prometheus", uid: "${datasource}" };
const GRID_WIDTH = 24;
const PANEL_HEIGHT = 8;

const UNITS = {
  rate: { unit: "reqps", min: 0 },
  count: { unit: "none", min: 0 },
  ratio: { unit: "none", min: 0, decimals: 2 },
  share: { unit: "percentunit", min: 0, max: 1 },
};

const VARIABLES = [
  { name: "datasource", label: "Prometheus", type: "datasource", query: "prometheus" },
  {
    name: "workload",
    label: "Workload",
    type: "query",
    datasource: DATASOURCE,
    query: "label_values(buckstop_info, workload)",
    refresh: 2,
    sort: 1,
    multi: true,
    includeAll: true,
    allValue: ".*",
    current: { text: "All", value: "$__all" },
  },
];

function toGrafana({ title, description, queries, unit }: Panel): object {
  const named = Object.entries(queries).map(([name, expr], index) => ({ name, expr, refId: "ABCD"[index]! }));
  const common = { title, description, datasource: DATASOURCE };
  if (unit !== "table") {
    const targets = named.map(({ name, expr, refId }) => ({ refId, expr, legendFormat: name }));
    return {
      type: "timeseries",
      ...common,
      targets,
      fieldConfig: { defaults: UNITS[unit ?? "rate"], overrides: [] },
    };
  }
  const isMerged = named.length > 1;
  const columns = named.map(({ name, refId }) => [isMerged ? `Value #${refId}` : "Value", name]);
  return {
    type: "table",
    ...common,
    targets: named.map(({ expr, refId }) => ({ refId, expr, instant: true, range: false, format: "table" })),
    transformations: [
      ...(isMerged ? [{ id: "merge", options: {} }] : []),
      {
        id: "organize",
        options: { excludeByName: { Time: true }, renameByName: Object.fromEntries(columns) },
      },
    ],
  };
}

export function dashboard(): object {
  const panels = Object.entries(ROWS).flatMap(([title, row], index) => {
    const y = index * (PANEL_HEIGHT + 1);
    const w = GRID_WIDTH / row.length;
    return [
      { type: "row", title, collapsed: false, panels: [], gridPos: { x: 0, y, w: GRID_WIDTH, h: 1 } },
      ...row.map((panel, column) => ({
        ...toGrafana(panel),
        gridPos: { x: column * w, y: y + 1, w, h: PANEL_HEIGHT },
      })),
    ];
  });
  return {
    uid: "buckstop",
    title: "buckstop",
    description: "Who owns the errors, and what retries make of them.",
    tags: ["buckstop", "envoy"],
    schemaVersion: 39,
    graphTooltip: 1,
    refresh: "30s",
    time: { from: "now-1h", to: "now" },
    templating: { list: VARIABLES },
    panels: panels.map((panel, index) => ({ id: index + 1, ...panel })),
  };
}
