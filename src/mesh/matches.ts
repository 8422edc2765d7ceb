/** Which requests a route takes, as far as is needed to tell that another leaves it none. */
import type { Field } from "../io/field.ts";
import type { Labels } from "./labels.ts";

export interface PathMatch {
  /** `segments` is a prefix that ends where a segment of the path does. */
  kind: "prefix" | "segments" | "exact" | "regex";
  value: string;
}

export interface Match {
  path?: PathMatch;
  /** Whatever else a request must have, such as `headers.x-user`, with how it is matched. */
  conditions: Map<string, unknown>;
  port?: number;
  sourceNamespace?: string;
  sourceLabels?: Labels;
  /** The only gateways where it holds, with `mesh` for sidecars. */
  gateways?: string[];
}

/** Stands among the conditions of a match whose path ignores case. */
export const IGNORES_CASE = "ignores case";

export const EVERY_REQUEST: Match = { conditions: new Map() };

/** The first of these fields that is present. `kinds` gives each one's meaning. */
export function pathIn(field: Field, kinds: Record<string, PathMatch["kind"]>): PathMatch | undefined {
  return Object.entries(kinds).flatMap(([key, kind]) => {
    const value = field.get(key, "regex").or(field.get(key)).text();
    return value === undefined ? [] : [{ kind, value }];
  })[0];
}

function takesEveryPath(path: PathMatch | undefined): boolean {
  return (
    !path || (path.kind === "regex" ? path.value === ".*" : path.kind !== "exact" && /^\/?$/.test(path.value))
  );
}

export function takesEveryRequest({ path, conditions }: Match): boolean {
  return takesEveryPath(path) && [...conditions.keys()].every((key) => key === IGNORES_CASE);
}

/** What is sure of the paths that a regular expression matches: how they begin, or without any operator, all. */
function literalOf(path: PathMatch): PathMatch {
  if (path.kind !== "regex") return path;
  const head = /^[\w/-]*(?![*?{])/.exec(path.value)?.[0] ?? "";
  if (head === path.value) return { kind: "exact", value: head };
  return { kind: "prefix", value: path.value.includes("|") ? "" : head };
}

function coversPath(outer: PathMatch | undefined, inner: PathMatch | undefined): boolean {
  if (!outer || takesEveryPath(outer)) return true;
  if (!inner) return false;
  if (outer.kind === inner.kind && outer.value === inner.value) return true;
  const { kind, value } = literalOf(inner);
  const prefix = outer.kind === "regex" ? /^([\w/-]*)\.\*$/.exec(outer.value)?.[1] : undefined;
  if (outer.kind === "prefix" || prefix !== undefined) return value.startsWith(prefix ?? outer.value);
  if (outer.kind === "segments")
    return `${value}${kind === "prefix" ? "" : "/"}`.startsWith(`${outer.value}/`);
  return kind === "exact" && literalOf(outer).kind === "exact" && value === outer.value;
}

const same = (one: unknown, other: unknown): boolean => JSON.stringify(one) === JSON.stringify(other);

/** Whether `outer` takes every request that `inner` does, in a proxy that has both. In doubt, it does not. */
export function covers(outer: Match, inner: Match): boolean {
  return (
    coversPath(outer.path, inner.path) &&
    (outer.port === undefined || outer.port === inner.port) &&
    (takesEveryPath(outer.path) ||
      !inner.conditions.has(IGNORES_CASE) ||
      outer.conditions.has(IGNORES_CASE)) &&
    [...outer.conditions].every(
      ([key, value]) => key === IGNORES_CASE || same(inner.conditions.get(key), value),
    )
  );
}

/** Whether every proxy has the match, whoever it serves. */
export function holdsEverywhere({ sourceNamespace, sourceLabels, gateways }: Match): boolean {
  return sourceNamespace === undefined && !sourceLabels?.size && gateways === undefined;
}

/** Two routes may share what a prefix of whole segments takes: the path itself, and those below it. */
function partsOf(match: Match): Match[] {
  if (match.path?.kind !== "segments" || takesEveryPath(match.path)) return [match];
  const { value } = match.path;
  return [
    { ...match, path: { kind: "exact", value } },
    { ...match, path: { kind: "prefix", value: `${value}/` } },
  ];
}

/** Past this many routes in one table, only a catch-all is looked for, since comparing all pairs takes too long. */
const MOST_COMPARED = 500;

/** The routes that some request reaches, where the first that matches takes it. */
export function reachable<T>(
  routes: T[],
  matchesOf: (route: T) => Match[],
  isCertain: (match: Match) => boolean = () => true,
): T[] {
  const earlier: Match[] = [];
  return routes.filter((route) => {
    const live = matchesOf(route).filter(
      (match) => !partsOf(match).every((part) => earlier.some((other) => covers(other, part))),
    );
    earlier.push(
      ...live.filter((one) => isCertain(one) && (earlier.length < MOST_COMPARED || takesEveryRequest(one))),
    );
    return live.length > 0;
  });
}
