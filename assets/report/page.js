// The script of the HTML report, which src/assess/report/html.ts inlines after dagre.
// Names come from users' traces, so they reach the page only as text nodes.
/* global document, dagre */
(() => {
  /** Up to this many services are drawn at once. A larger graph gets a map, and a drawing of one part. */
  const WHOLE_GRAPH = 30;
  /** Callers, and callees, drawn around a service. */
  const NEIGHBOURS = 7;
  /** The callers of those callers are added until there are so many lines. */
  const ENOUGH_LINES = 18;
  /** Of a long path, the services drawn at each end. */
  const PATH_ENDS = 2;
  const LONGEST_LABEL = 28;

  const byId = (id) => document.getElementById(id);
  const { services, roots, edges } = JSON.parse(byId("data").textContent);
  const isWhole = services.length <= WHOLE_GRAPH;
  let view;

  function element(tag, attributes, ...children) {
    const isSvg = !["button", "option", "p", "div", "span"].includes(tag);
    const made = isSvg
      ? document.createElementNS("http://www.w3.org/2000/svg", tag)
      : document.createElement(tag);
    for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
    made.append(...children);
    return made;
  }

  function heat(service) {
    const load = services[service].load[byId("state").value];
    return `heat${[2, 8, 100].filter((bound) => load > bound).length}`;
  }

  /** One square for each service, in rows by depth: the whole mesh on one screen, with no lines to tangle. */
  function drawMap() {
    const rows = [];
    for (const [service, { name, depth, figures }] of services.entries()) {
      const attributes = {
        class: heat(service),
        "data-service": service,
        title: `${name}: ${figures}`,
        tabindex: -1,
      };
      if (depth !== null) (rows[Math.round(depth)] ??= []).push(element("button", attributes));
    }
    const label = (depth) => (depth === 0 ? "roots" : `${depth} ${depth === 1 ? "hop" : "hops"}`);
    byId("map").replaceChildren(
      ...rows.flatMap((squares, depth) => [
        element("span", {}, label(depth)),
        element("div", {}, ...squares),
      ]),
    );
  }

  function busiest(side, service) {
    return edges.filter((edge) => edge[side] === service).sort((a, b) => b.calls - a.calls);
  }

  /** The boxes and lines of the current view. A line's `skips` stands for services left out of a long path. */
  function chooseParts() {
    const { focus, path } = view;
    const hops = new Set(path.slice(1).map((to, at) => `${path[at]} ${to}`));
    const mark = (edge) => ({ ...edge, isWorst: hops.has(`${edge.from} ${edge.to}`) });
    if (isWhole) return { boxes: [...services.keys()], lines: edges.map(mark) };

    const isLong = path.length > 2 * PATH_ENDS + 1;
    const ends = new Set(isLong ? [...path.slice(0, PATH_ENDS), ...path.slice(-PATH_ENDS)] : path);
    const callers = busiest("to", focus).slice(0, NEIGHBOURS);
    const around = new Set([...callers, ...busiest("from", focus).slice(0, NEIGHBOURS)]);
    for (const { from } of callers) {
      for (const edge of busiest("to", from).slice(0, 4)) if (around.size < ENOUGH_LINES) around.add(edge);
    }
    const along = edges.filter((edge) => ends.has(edge.from) && ends.has(edge.to) && mark(edge).isWorst);
    const lines = [...new Set([...along, ...around])].map(mark);
    if (isLong) {
      const skips = path.length - 2 * PATH_ENDS;
      lines.push({ from: path[PATH_ENDS - 1], to: path.at(-PATH_ENDS), isWorst: true, skips });
    }
    return { boxes: [...new Set([focus, ...lines.flatMap(({ from, to }) => [from, to])])], lines };
  }

  function layOut({ boxes, lines }) {
    const graph = new dagre.graphlib.Graph({ multigraph: true });
    graph.setGraph({ rankdir: "LR", nodesep: 12, edgesep: 8, ranksep: 30, marginx: 8, marginy: 8 });
    for (const service of boxes) {
      const { name, figures } = services[service];
      const letters = [...name];
      const label =
        letters.length > LONGEST_LABEL ? `${letters.slice(0, LONGEST_LABEL - 1).join("")}…` : name;
      graph.setNode(service, {
        label,
        height: 42,
        width: 18 + Math.max(label.length * 7.9, figures.length * 6.7),
      });
    }
    for (const [at, line] of lines.entries()) {
      graph.setEdge(
        line.from,
        line.to,
        { line, ...(line.skips && { width: 56, height: 16, labelpos: "c" }) },
        at,
      );
    }
    dagre.layout(graph);
    return graph;
  }

  /** Rounds the corners of the layout's polyline. */
  function curveThrough(points) {
    const bends = points.slice(1, -1).map(({ x, y }, at) => {
      const next = points[at + 2];
      return `Q${x},${y} ${(x + next.x) / 2},${(y + next.y) / 2}`;
    });
    return `M${points[0].x},${points[0].y} ${bends.join(" ")} L${points.at(-1).x},${points.at(-1).y}`;
  }

  function drawLine({ line, points, x, y }) {
    const { from, to, calls, retries, appRetries, unknown, kind, skips, isWorst } = line;
    const open = unknown?.length > 0 ? `; unknown: ${unknown.join(", ")}` : "";
    const facts = skips
      ? `through ${skips} services`
      : `${Math.round(calls)} calls, ${kind === "call" ? `retries: ${retries} by Envoy, ${appRetries} in app code${open}` : kind}`;
    const classes = ["line", kind, line.class, isWorst && "worst"].filter(Boolean).join(" ");
    return element(
      "g",
      { class: classes },
      element("title", {}, `${services[from].name} → ${services[to].name}: ${facts}`),
      element("path", { d: curveThrough(points), "marker-end": "url(#arrow)" }),
      ...(skips ? [element("text", { x, y: y + 4 }, `${skips} more`)] : []),
    );
  }

  function drawBox(service, { x, y, width, height, label }) {
    const classes = `box ${heat(service)}${service === view.focus ? " focus" : ""}`;
    return element(
      "g",
      {
        class: classes,
        "data-service": service,
        transform: `translate(${x},${y})`,
        tabindex: 0,
        role: "button",
      },
      element("title", {}, services[service].name),
      element("rect", { x: -width / 2, y: -height / 2, width, height, rx: 6 }),
      element("text", { y: -3 }, label),
      element("text", { y: 13, class: "figures" }, services[service].figures),
    );
  }

  function drawCaption() {
    const { title, focus, path } = view;
    const [callers, callees] = [busiest("to", focus).length, busiest("from", focus).length];
    const isPartial = !isWhole && Math.max(callers, callees) > NEIGHBOURS;
    const steps = path.flatMap((service) => [
      " → ",
      element("button", { "data-service": service }, services[service].name),
    ]);
    byId("caption").replaceChildren(
      element("span", { class: "title" }, title),
      ` Callers: ${callers}, callees: ${callees}${isPartial ? `; up to ${NEIGHBOURS} of each are drawn, the busiest` : ""}.`,
      ...(path.length > 0 ? [" Worst path: ", ...steps.slice(1)] : []),
    );
  }

  function draw() {
    const graph = layOut(chooseParts());
    const { width, height } = graph.graph();
    const marker = { id: "arrow", viewBox: "0 0 8 8", refX: 8, refY: 4, markerWidth: 8, markerHeight: 8 };
    byId("drawing").replaceChildren(
      element(
        "svg",
        { width, height, "aria-label": `Call graph around ${view.title}` },
        element(
          "marker",
          { ...marker, markerUnits: "userSpaceOnUse", orient: "auto" },
          element("path", { d: "M0,0 8,4 0,8z" }),
        ),
        ...graph.edges().map((edge) => drawLine(graph.edge(edge))),
        ...graph.nodes().map((service) => drawBox(Number(service), graph.node(service))),
      ),
    );
    const scroller = byId("drawing");
    scroller.scrollLeft = graph.node(view.focus).x - scroller.clientWidth / 2;
    drawCaption();
    for (const square of byId("map").querySelectorAll("button")) {
      square.classList.toggle("focus", Number(square.dataset.service) === view.focus);
    }
  }

  function showService(service) {
    view = { title: services[service].name, focus: service, path: services[service].path };
    draw();
  }

  function follow(target) {
    const { service, root } = target.closest("[data-service], [data-root]")?.dataset ?? {};
    const isInTable = target.closest("table") !== null;
    if (service !== undefined) showService(Number(service));
    if (root !== undefined) {
      view = { title: roots[root].name, focus: roots[root].service, path: roots[root].path };
      draw();
    }
    if (isInTable && (service ?? root) !== undefined) byId("caption").scrollIntoView();
  }

  document.addEventListener("click", ({ target }) => follow(target));
  byId("drawing").addEventListener("keydown", ({ key, target }) => key === "Enter" && follow(target));
  byId("find").addEventListener("input", ({ target }) => {
    const service = services.findIndex(({ name }) => name === target.value);
    if (service >= 0) showService(service);
  });
  byId("state").addEventListener("change", () => {
    if (!isWhole) drawMap();
    draw();
  });
  for (const filter of document.querySelectorAll("input[type=search]")) {
    filter.addEventListener("input", () => {
      for (const row of filter.parentElement.querySelectorAll("tbody tr")) {
        row.hidden = !row.cells[0].textContent.toLowerCase().includes(filter.value.toLowerCase());
      }
    });
  }

  byId("names").append(...services.map(({ name }) => element("option", { value: name })));
  if (!isWhole) drawMap();
  showService(0);
})();
