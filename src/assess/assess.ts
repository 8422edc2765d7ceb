import { installOrder } from "./analysis/install-order.ts";
import type { Link, Mesh, Node } from "./analysis/mesh.ts";
import type { Outage } from "./analysis/outage.ts";
import { type Coverage, coverageOf, type Impact, type Preset, Storm } from "./analysis/storm.ts";
import { survey, type Survey, type SurveyOptions, tidy } from "./analysis/survey.ts";
import { assumptions, evidence, notHelped } from "./caveats.ts";
import type { Edge, Service } from "./graph.ts";
import type { Assessment, Comparison, EdgeResult, RootResult, ServiceResult } from "./result.ts";
import type { Study } from "./study.ts";

const UNAFFECTED: Impact = { radius: 0, loadFactor: 1 };

function compare<From, T>(
  { today, covered, buckstop, adaptive }: Comparison<From>,
  pick: (state: From) => T,
): Comparison<T> {
  return {
    today: pick(today),
    ...(covered && { covered: pick(covered) }),
    buckstop: pick(buckstop),
    adaptive: pick(adaptive),
  };
}

const impactOf = ({ radius, loadFactor }: Impact): Impact => ({ radius, loadFactor: tidy(loadFactor) });

function namesAlong(path: Link[]): string[] {
  return path
    .flatMap((link, at) => (at === 0 ? [link.from, link.to] : [link.to]))
    .map((node) => node.service.name);
}

const byText = (a: string, b: string): number => Number(a > b) - Number(a < b);

/** Where the filter runs, and how. */
interface State {
  coverage: Coverage;
  preset?: Preset;
}

function statesOf({ mesh, covered }: Study): Comparison<State> {
  const everywhere = coverageOf(mesh, () => true);
  return {
    today: { coverage: coverageOf(mesh, () => false) },
    covered: covered && { coverage: coverageOf(mesh, (service) => covered.has(service)) },
    buckstop: { coverage: everywhere },
    adaptive: { coverage: everywhere, preset: "adaptive" },
  };
}

function describeRoots(
  { mesh }: Study,
  states: Comparison<State>,
  surveys: Comparison<Survey>,
): RootResult[] {
  const players = compare(states, ({ coverage, preset }) => ({ coverage, storm: new Storm(mesh, preset) }));
  const deepest = (root: Node, worst?: Outage): Pick<RootResult, "worstPath" | "outage"> => {
    if (!worst) return { worstPath: [], outage: null };
    const impacts = compare(players, ({ storm, coverage }) =>
      impactOf(storm.play(worst, coverage).impactFrom(root)),
    );
    return {
      worstPath: namesAlong(players.today.storm.worstPath(root)),
      outage: { service: worst.service.name, ...impacts },
    };
  };
  return [...surveys.today.byRoot]
    .map(([root, { worst }]) => ({
      service: root.service.name,
      endpoint: root.endpoint.name || null,
      ...compare(surveys, ({ byRoot }) => impactOf(byRoot.get(root)!)),
      ...deepest(root, worst),
    }))
    .sort(
      (a, b) =>
        b.today.radius - a.today.radius ||
        b.today.loadFactor - a.today.loadFactor ||
        byText(`${a.service} ${a.endpoint}`, `${b.service} ${b.endpoint}`),
    );
}

/** For each service, the mean number of hops from a root over the requests that it receives in health. */
function depths({ nodes, nodesOf }: Mesh): Map<Service, number> {
  const requests = nodes.map((node) => node.entries);
  const hops = nodes.map(() => 0);
  for (const { index, calls } of nodes) {
    for (const { to, callsPerRequest } of calls) {
      requests[to.index]! += requests[index]! * callsPerRequest;
      hops[to.index]! += (hops[index]! + requests[index]!) * callsPerRequest;
    }
  }
  const depthOf = new Map<Service, number>();
  for (const [service, own] of nodesOf) {
    const sum = (values: number[]): number => own.reduce((total, { index }) => total + values[index]!, 0);
    if (sum(requests) > 0) depthOf.set(service, Number((sum(hops) / sum(requests)).toFixed(1)));
  }
  return depthOf;
}

type Reach = Pick<ServiceResult, "roots" | "worstPath">;

function describeServices(
  { graph, mesh }: Study,
  surveys: Comparison<Survey>,
  reach: Map<Service, Reach>,
): ServiceResult[] {
  const depthOf = depths(mesh);
  return [...graph.services.values()]
    .map((service) => ({
      name: service.name,
      inferred: service.inferred,
      depth: depthOf.get(service) ?? null,
      ...compare(surveys, ({ byService }) => byService.get(service) ?? UNAFFECTED),
      ...(reach.get(service) ?? { roots: 0, worstPath: [] }),
    }))
    .sort((a, b) => b.today.loadFactor - a.today.loadFactor || b.roots - a.roots || byText(a.name, b.name));
}

function describeEdges({ graph, mesh }: Study): EdgeResult[] {
  const linkOf = new Map<Edge, Link>(mesh.links.map((link) => [link.edge, link]));
  const pairs = new Map<string, EdgeResult>();
  for (const edge of graph.edges) {
    const [from, to, link] = [edge.from.service.name, edge.to.service.name, linkOf.get(edge)];
    const kind = edge.protocol === "queue" ? "queue" : "cut";
    const pair = pairs.get(`${from}\0${to}`) ?? { from, to, calls: 0, kind, retries: 0, class: null };
    pairs.set(`${from}\0${to}`, pair);
    pair.calls += edge.calls;
    if (!link) continue;
    pair.kind = "call";
    pair.retries = Math.max(pair.retries, link.retries);
    if (link.observed)
      pair.class = (pair.class ?? link.observed) === link.observed ? link.observed : "unknown";
  }
  return [...pairs.values()].sort((a, b) => byText(a.from, b.from) || byText(a.to, b.to));
}

/** Storm radius and load factor for every root and service, and the order in which to install. */
export function assess(study: Study): Assessment {
  const { graph, mesh, outages, covered } = study;
  const reach = new Map<Service, Reach>();
  const inspect: SurveyOptions["inspect"] = (storm, { service, roots }) => {
    const { radius } = storm.impact();
    const deepest = roots.find((root) => storm.impactFrom(root).radius === radius)!;
    reach.set(service, { roots: roots.length, worstPath: namesAlong(storm.worstPath(deepest)) });
  };
  const states = statesOf(study);
  const surveys = compare(states, (state) =>
    survey(mesh, outages, state.coverage, {
      preset: state.preset,
      ...(state === states.today && { inspect }),
    }),
  );
  const edges = describeEdges(study);
  return {
    version: 1,
    graph: {
      services: graph.services.size,
      edges: edges.length,
      endpoints: mesh.nodes.length,
      roots: mesh.roots.length,
    },
    input: study.summary,
    evidence: evidence(mesh),
    assumptions: assumptions(study),
    notHelped: notHelped(graph, mesh, covered?.size),
    summary: compare(surveys, ({ summary }) => summary),
    roots: describeRoots(study, states, surveys),
    services: describeServices(study, surveys, reach),
    edges,
    installOrder: installOrder(mesh, outages, covered ?? new Set(), surveys.today, surveys.buckstop),
  };
}
