import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { CallGraph } from "../../src/assess/graph.ts";
import { assess, prepareStudy, readInputs, type StudyOptions } from "../../src/assess/index.ts";
import { packagePath } from "../../src/package.ts";
import { scratchFolder } from "../support/cli.ts";

export const fixture = (name: string) => packagePath(`test/assess/fixtures/${name}`);

/** Saves text, bytes or a value as JSON in a file that is removed when the test ends. */
export function saved(content: unknown, name = "input") {
  const path = join(scratchFolder(), name);
  writeFileSync(
    path,
    typeof content === "string" || Buffer.isBuffer(content) ? content : JSON.stringify(content),
  );
  return path;
}

export async function assessFiles(paths: string[], options: StudyOptions = {}) {
  return assess(prepareStudy(await readInputs(paths), options));
}

export const assessContent = (content: unknown, options?: StudyOptions) =>
  assessFiles([saved(content)], options);

/** A dependency list from "a>b b>c:5", where 5 is a call count. */
export function dependencyList(edges: string) {
  return edges.split(" ").map((edge) => {
    const [parent, child, count = 100] = edge.split(/[>:]/);
    return { parent, child, callCount: Number(count) };
  });
}

export async function studyOfList(edges: string, options?: StudyOptions) {
  return prepareStudy(await readInputs([saved(dependencyList(edges))]), options);
}

export const edgeNames = ({ edges }) => edges.map(({ from, to }) => `${from}>${to}`);

export const serviceIn = ({ services }, name: string) => services.find((service) => service.name === name);

/** A Zipkin span. `more` holds any other field. */
export function span(id, parentId, service: string, kind: string | undefined, more = {}) {
  return {
    traceId: "a1",
    id,
    parentId,
    kind,
    name: "work",
    localEndpoint: { serviceName: service },
    ...more,
  };
}

export interface TestEdge {
  from: string;
  to: string;
  retries: number;
  optional?: boolean;
}

/** A study of "service/endpoint" nodes in which every request makes every call once, as traces would give. */
export function studyOf(edges: TestEdge[], covered?: string[]) {
  const graph = new CallGraph();
  const endpoint = (name: string) => graph.endpoint(...(name.split("/") as [string, string]));
  const requestsOf = (name: string) =>
    edges.filter(({ to }) => to === name).reduce((sum, { from }) => sum + requestsOf(from), 0) || 1;
  const retries = new Map();
  for (const edge of edges) {
    const [from, to] = [endpoint(edge.from), endpoint(edge.to)];
    retries.set(graph.addCalls(from, to, requestsOf(edge.from)), edge.retries);
    if (edge.optional) from.evidence.set(to.service, { samples: 100, failures: 0 });
  }
  const summary = { sources: [], spans: 0, traces: 0, orphans: 0, skipped: [], warnings: [] };
  const study = prepareStudy({ graph, meshSources: [], summary }, { covered });
  for (const link of study.mesh.links) link.retries = retries.get(link.edge);
  return study;
}
