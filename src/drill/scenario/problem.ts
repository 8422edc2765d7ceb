import { UserError } from "../../errors.ts";
import { nearest } from "../../io/nearest.ts";

export type Path = readonly PropertyKey[];

export interface Problem {
  path: Path;
  message: string;
  /** Set if the problem showed in this variant, whose changes may hold the cause. */
  variant?: string;
  /** A place that wins over `path`, if the file has it. */
  overriddenAt?: Path;
}

export function describeProblem({ path, message }: Problem): string {
  const place = path.map((key) => (typeof key === "number" ? `[${key}]` : `.${String(key)}`)).join("");
  return place === "" ? message : `${place.replace(/^\./, "")}: ${message}`;
}

/** What is wrong with a scenario, by path. The reader of a file turns paths into lines. */
export class ScenarioError extends UserError {
  constructor(readonly problems: Problem[]) {
    super(problems.map(describeProblem).join("\n"));
  }
}

export function reject(path: Path, message: string): never {
  throw new ScenarioError([{ path, message }]);
}

/** The end of a message about a name that is not known. */
export function suggest(name: string, known: Iterable<string>): string {
  const names = [...known];
  const guess = nearest(name, names);
  if (guess !== undefined) return `; did you mean "${guess}"?`;
  return names.length === 0 || names.length > 25 ? "" : `; known: ${names.join(", ")}`;
}

function rejectName(name: string, known: Iterable<string>, kind: string, path: Path): never {
  reject(path, `no ${kind} named "${name}"${suggest(name, known)}`);
}

export function lookUp<T>(known: ReadonlyMap<string, T>, name: string, kind: string, path: Path): T {
  return known.get(name) ?? rejectName(name, known.keys(), kind, path);
}

export function requireKnown(known: readonly string[], name: string, kind: string, path: Path): void {
  if (!known.includes(name)) rejectName(name, known, kind, path);
}
