import { AdaptiveEstimate } from "./analysis/adaptive.ts";
import { type Coverage, coverageOf, type Estimate, type Impact } from "./analysis/estimate.ts";
import { installOrder, type InstallStep } from "./analysis/install-order.ts";
import type { Link, Mesh, Node } from "./analysis/mesh.ts";
import type { Outage } from "./analysis/outage.ts";
import { OwnershipEstimate } from "./analysis/ownership.ts";
import { survey, type Survey, tidy } from "./analysis/survey.ts";
import { assumptions, evidence, notHelped } from "./caveats.ts";
import type { Edge, Service } from "./graph.ts";
import type { Assessment, Comparison, EdgeResult, RootResult, ServiceResult } from "./result.ts";
import type { Study } from "./study.ts";
import { unknownOn, unknowns } from "./unknowns.ts";

const UNAFFECTED: Impact = { radius: 0, loadFactor: 1 };

function compare<From, T>(
  { today, covered, buckstop, adaptiveCovered, adaptive }: Comparison<From>,
  pick: (state: From) => T,
): Comparison<T> {
  return {
    today: pick(today),
    ...(covered && { covered: pick(covered) }),
    buckstop: pick(buckstop),
    ...(adaptiveCovered && { adaptiveCovered: pick(adaptiveCovered) }),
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
  estimate: Estimate;
}

type States = Comparison<State> & { today: { estimate: OwnershipEstimate } };

function statesOf({ mesh, covered }: Study): States {
  const everywhere = coverageOf(mesh, () => true);
  const chosen = covered && coverageOf(mesh, (service) => covered.has(service));
  const [ownership, adaptive] = [new OwnershipEstimate(mesh), new AdaptiveEstimate(mesh)];
  return {
    // Its own, since the worst paths are read from it after the others have played.
    today: { coverage: coverageOf(mesh, () => false), estimate: new OwnershipEstimate(mesh) },
    covered: chosen && { coverage: chosen, estimate: ownership },
    buckstop: { coverage: everywhere, estimate: ownership },
    adaptiveCovered: chosen && { coverage: chosen, estimate: adaptive },
    adaptive: { coverage: everywhere, estimate: adaptive },
  };
}

function describeRoots(states: States, surveys: Comparison<Survey>): RootResult[] {
  const deepest = (root: Node, worst?: Outage): Pick<RootResult, "worstPath" | "outage"> => {
    if (!worst) return { worstPath: [], outage: null };
    const impacts = compare<State, Impact>(states, ({ estimate, coverage }) =>
      impactOf(estimate.play(worst, coverage).impactFrom(root)),
    );
    return {
      worstPath: namesAlong(states.today.estimate.worstPath(root)),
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
    const pair: EdgeResult = pairs.get(`${from}\0${to}`) ?? {
      from,
      to,
      calls: 0,
      kind,
      retries: 0,
      appRetries: 0,
      class: null,
      unknown: [],
    };
    pairs.set(`${from}\0${to}`, pair);
    pair.calls += edge.calls;
    if (!link) continue;
    pair.kind = "call";
    pair.retries = Math.max(pair.retries, link.retries);
    pair.appRetries = Math.max(pair.appRetries, link.appRetries);
    pair.unknown = [...new Set([...pair.unknown, ...unknownOn(link)])];
    if (link.observed)
      pair.class = (pair.class ?? link.observed) === link.observed ? link.observed : "unknown";
  }
  return [...pairs.values()].sort((a, b) => byText(a.from, b.from) || byText(a.to, b.to));
}

/** Storm radius and load factor for every root and service, and the order in which to install. */
export function assess(study: Study): Assessment {
  const { graph, mesh, covered } = study;
  const states = statesOf(study);
  const reach = new Map<Service, Reach>();
  const noteReach = ({ service, roots }: Outage): void => {
    const { estimate } = states.today;
    const { radius } = estimate.impact();
    const deepest = roots.find((root) => estimate.impactFrom(root).radius === radius)!;
    reach.set(service, { roots: roots.length, worstPath: namesAlong(estimate.worstPath(deepest)) });
  };
  const surveys = compare<State, Survey>(states, (state) =>
    survey(study, state.estimate, state.coverage, state === states.today ? noteReach : undefined),
  );
  const orderUnder = (preset: "buckstop" | "adaptive"): InstallStep[] =>
    installOrder(study, states[preset].estimate, covered ?? new Set(), surveys.today, surveys[preset]);
  const unknown = unknowns(study);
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
    unknown,
    assumptions: [...assumptions(study), ...unknown],
    notHelped: notHelped(graph, mesh, covered?.size),
    summary: compare(surveys, ({ summary }) => summary),
    roots: describeRoots(states, surveys),
    services: describeServices(study, surveys, reach),
    edges,
    installOrder: orderUnder("buckstop"),
    adaptiveInstallOrder: orderUnder("adaptive"),
  };
}
