/** Turns the names that a user types into parts of the graph. */
import { UserError } from "../errors.ts";
import { nearest } from "../io/nearest.ts";
import type { Mesh, Node } from "./analysis/mesh.ts";
import { formatNames } from "./format.ts";
import type { CallGraph, Service } from "./graph.ts";

/** In a pattern, `*` stands for any run of characters. */
function matches(pattern: string, name: string): boolean {
  const [head, ...parts] = pattern.split("*") as [string, ...string[]];
  const tail = parts.pop();
  if (tail === undefined) return name === pattern;
  let at = name.startsWith(head) ? head.length : -1;
  for (const part of parts) {
    if (at >= 0) at = name.includes(part, at) ? name.indexOf(part, at) + part.length : -1;
  }
  return at >= 0 && name.slice(at).endsWith(tail);
}

function noSuch(option: string, what: string, wanted: string, names: string[]): UserError {
  const meant = nearest(wanted, names);
  const hint = meant === undefined ? `There are: ${formatNames(names, 5)}` : `Did you mean "${meant}"?`;
  return new UserError(`${option}: no ${what} is named "${wanted}". ${hint}`);
}

/** By exact name, else by pattern, else by name without the namespace. */
export function findServices(graph: CallGraph, wanted: string, option: string): Service[] {
  const exact = graph.services.get(wanted);
  if (exact) return [exact];
  const found = [...graph.services.values()].filter(
    ({ name }) => matches(wanted, name) || name.startsWith(`${wanted}.`),
  );
  if (found.length === 0) throw noSuch(option, "service", wanted, [...graph.services.keys()]);
  return found;
}

export function findService(graph: CallGraph, wanted: string, option: string): Service {
  const found = findServices(graph, wanted, option);
  if (found.length === 1) return found[0]!;
  throw new UserError(
    `${option}: "${wanted}" could be ${formatNames(
      found.map(({ name }) => name),
      5,
    )}`,
  );
}

/** `SERVICE`, or `SERVICE ENDPOINT`. */
export function rootLabel(service: string, endpoint: string | null): string {
  return endpoint ? `${service} ${endpoint}` : service;
}

export function findRoots(mesh: Mesh, wanted: string): Node[] {
  const label = ({ service, endpoint }: Node): string => rootLabel(service.name, endpoint.name);
  const fits = (node: Node): boolean => matches(wanted, node.service.name) || matches(wanted, label(node));
  const roots = mesh.roots.filter(fits);
  // Any service can stand as a root, to look at what lies under it.
  const found = roots.length > 0 ? roots : mesh.nodes.filter((node) => node.calls.length > 0 && fits(node));
  if (found.length === 0) throw noSuch("--root", "caller", wanted, mesh.roots.map(label));
  return found;
}

export interface Failure {
  service: Service;
  /** The share of its attempts that fail, from 0 to 1. */
  rate: number;
}

/** `SERVICE`, `SERVICE:0.5` or `SERVICE:50%`. A service's own name may hold a colon. */
export function parseFailure(graph: CallGraph, text: string): Failure {
  const colon = graph.services.has(text) ? -1 : text.lastIndexOf(":");
  if (colon < 0) return { service: findService(graph, text, "--fail"), rate: 1 };
  const given = text.slice(colon + 1);
  const rate = given.endsWith("%") ? Number(given.slice(0, -1)) / 100 : Number(given);
  if (!(rate > 0 && rate <= 1)) {
    throw new UserError(`--fail: got the rate "${given}", expected a share above 0, such as 0.5 or 50%`);
  }
  return { service: findService(graph, text.slice(0, colon), "--fail"), rate };
}
