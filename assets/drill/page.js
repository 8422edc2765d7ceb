/* global document, ResizeObserver, uPlot */

// From Okabe and Ito's palette, which people with colour blindness can tell apart.
const LINE_COLOURS = ["#d55e00", "#0072b2", "#e69f00", "#cc79a7", "#56b4e9"];
const SERVED_COLOUR = "#009e73";
const BAND_COLOUR = "#bf8700";
const [Y_AXIS_WIDTH, RIGHT_PADDING] = [56, 20];
const AXIS = { stroke: "#59636e", grid: { stroke: "#eaeef2", width: 1 }, ticks: { show: false } };

const figures = [...document.querySelectorAll("figure[data-chart]")];
const charts = figures.map((figure) => JSON.parse(figure.dataset.chart));

// Every variant has the same scales, so that they compare at a glance.
const lastSecond = Math.max(...charts.map(({ seconds }) => seconds.at(-1) + seconds[0]));
const topRate = Math.max(
  1,
  ...charts.flatMap(({ sent, received }) => [sent, ...received.map(({ rate }) => rate)].flat()),
);

function shadeBands(plot, bands) {
  const { ctx, bbox } = plot;
  ctx.save();
  for (const { from, until } of bands) {
    const [left, right] = [from, until].map((second) => plot.valToPos(second, "x", true));
    // See-through, with a line at its start, so that bands that overlap or touch can be told apart.
    ctx.fillStyle = "#f5b93b40";
    ctx.fillRect(left, bbox.top, right - left, bbox.height);
    ctx.fillStyle = BAND_COLOUR;
    ctx.fillRect(left, bbox.top, 1, bbox.height);
  }
  ctx.restore();
}

/** Above the chart, a line for each band: a bar as long as the band, and its label where there is room. */
function labelBands(figure, bands) {
  const percent = (seconds) => `${(100 * seconds) / lastSecond}%`;
  for (const { from, until, label } of bands) {
    const [row, text, bar] = ["div", "div", "div"].map((tag) => document.createElement(tag));
    row.className = "band";
    row.style.marginLeft = `${Y_AXIS_WIDTH}px`;
    row.style.marginRight = `${RIGHT_PADDING}px`;
    text.textContent = label;
    const startsEarly = from < lastSecond / 2;
    text.style.cssText = startsEarly
      ? `margin-left: ${percent(from)}`
      : `margin-right: ${percent(lastSecond - until)}; text-align: right`;
    bar.style.cssText = `margin-left: ${percent(from)}; width: ${percent(until - from)}; border-top: 3px solid ${BAND_COLOUR}`;
    row.append(text, bar);
    figure.append(row);
  }
}

function draw(figure, chart, { title, height, top, unit, lines }) {
  const withUnit = (suffix) => (_plot, value) =>
    value === null ? "-" : `${Number(value.toFixed(2))}${suffix}`;
  const labels = (suffix) => (plot, values) => values.map((value) => withUnit(suffix)(plot, value));
  const options = {
    title,
    width: figure.clientWidth,
    height,
    padding: [null, RIGHT_PADDING, null, 0],
    scales: { x: { time: false, range: [0, lastSecond] }, y: { range: [0, top] } },
    axes: [
      { ...AXIS, size: 28, values: labels(" s") },
      { ...AXIS, size: Y_AXIS_WIDTH, values: labels(unit) },
    ],
    series: [
      { label: "time", value: withUnit(" s") },
      ...lines.map(({ style }) => ({
        width: 2,
        points: { show: chart.seconds.length < 3 },
        value: withUnit(unit),
        ...style,
      })),
    ],
    cursor: { y: false, drag: { x: false }, sync: { key: "time", setSeries: false } },
    hooks: { drawClear: [(plot) => shadeBands(plot, chart.bands)] },
  };
  const plot = new uPlot(options, [chart.seconds, ...lines.map(({ values }) => values)], figure);
  new ResizeObserver(() => plot.setSize({ width: figure.clientWidth, height })).observe(figure);
}

for (const [index, chart] of charts.entries()) {
  const received = chart.received.map(({ service, rate }, line) => ({
    values: rate,
    style: { label: `received by ${service}`, stroke: LINE_COLOURS[line], width: line === 0 ? 2.5 : 1.25 },
  }));
  labelBands(figures[index], chart.bands);
  draw(figures[index], chart, {
    title: "Requests a second",
    height: 220,
    top: topRate * 1.05,
    unit: "",
    lines: [
      ...received,
      { values: chart.sent, style: { label: "sent", stroke: "#1f2328", width: 1.25, dash: [5, 5] } },
    ],
  });
  draw(figures[index], chart, {
    title: "Requests served",
    height: 160,
    top: 105,
    unit: "%",
    lines: [
      {
        values: chart.served,
        style: { label: "served", stroke: SERVED_COLOUR, fill: `${SERVED_COLOUR}22`, spanGaps: true },
      },
    ],
  });
}
