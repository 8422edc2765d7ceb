import { installOrder } from "./analysis/install-order.ts";
import type { Link, Mesh } from "./analysis/mesh.ts";
import { coverageOf, type Impact, Storm } from "./analysis/storm.ts";
import { survey, type Survey } from "./analysis/survey.ts";
import { assumptions, notHelped } from "./caveats.ts";
import type { Edge, Service } from "./graph.ts";
import type { Assessment, Comparison, EdgeResult, RootResult, ServiceResult } from "./result.ts";
import type { Study } from "./study.ts";

const UNAFFECTED: Impact = { radius: 0, loadFactor: 1 };

function compare<T>(
  { today, covered, buckstop }: Comparison<Survey>,
  pick: (survey: Survey) => T,
): Comparison<T> {
  return { today: pick(today), ...(covered && { covered: pick(covered) }), buckstop: pick(buckstop) };
}

const impactOf = ({ radius, loadFactor }: Impact): Impact => ({ radius, loadFactor });

function namesAlong(path: Link[]): string[] {
  return path
    .flatMap((link, at) => (at === 0 ? [link.from, link.to] : [link.to]))
    .map((node) => node.service.name);
}

const byText = (a: string, b: string): number => Number(a > b) - Number(a < b);

function describeRoots({ mesh }: Study, surveys: Comparison<Survey>): RootResult[] {
  const [storm, nowhere] = [new Storm(mesh), coverageOf(mesh, () => false)];
  return [...surveys.today.byRoot]
    .map(([root, { worst }]) => ({
      service: root.service.name,
      endpoint: root.endpoint.name || null,
      ...compare(surveys, ({ byRoot }) => impactOf(byRoot.get(root)!)),
      worstPath: worst ? namesAlong(storm.play(worst, nowhere).worstPath(root)) : [],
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
  const surveys: Comparison<Survey> = {
    today: survey(
      mesh,
      outages,
      coverageOf(mesh, () => false),
      (storm, { service, roots }) => {
        const { radius } = storm.impact();
        const deepest = roots.find((root) => storm.impactFrom(root).radius === radius)!;
        reach.set(service, { roots: roots.length, worstPath: namesAlong(storm.worstPath(deepest)) });
      },
    ),
    covered:
      covered &&
      survey(
        mesh,
        outages,
        coverageOf(mesh, (service) => covered.has(service)),
      ),
    buckstop: survey(
      mesh,
      outages,
      coverageOf(mesh, () => true),
    ),
  };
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
    assumptions: assumptions(study),
    notHelped: notHelped(graph, mesh, covered?.size),
    summary: compare(surveys, ({ summary }) => summary),
    roots: describeRoots(study, surveys),
    services: describeServices(study, surveys, reach),
    edges,
    installOrder: installOrder(mesh, outages, covered ?? new Set(), surveys.today, surveys.buckstop),
  };
}
