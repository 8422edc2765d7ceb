import { parse as parsePath } from "node:path";
import { Document } from "yaml";
import { messageOf, UserError } from "../../errors.ts";
import { displayName, readText } from "../../io/text.ts";
import { locate, parseYaml } from "../../io/yaml.ts";
import { checkFilters } from "./filters.ts";
import { describeProblem, ScenarioError, type Problem } from "./problem.ts";
import { resolveScenario } from "./resolve.ts";
import type { Scenario } from "./types.ts";

const MAX_MIB = 4;
const MAX_PROBLEMS_SHOWN = 10;

/** Of the places where the value may have been written, the one that wins. A variant wins over the rest. */
function whereWritten(document: Document, problem: Problem): Problem {
  const { path, overriddenAt, variant } = problem;
  const places = [...(overriddenAt ? [overriddenAt] : []), path].flatMap((place) =>
    variant === undefined ? [place] : [["variants", variant, ...place], place],
  );
  return { ...problem, path: places.find((place) => locate(document, place).missing === 0) ?? path };
}

const MAPS_OF_NAMES = new Set<unknown>(["services", "endpoints", "variants"]);

/** `db:` alone is a service with nothing to say. Anywhere else, an empty value is a mistake. */
function fillBareNames(key: unknown, value: unknown): unknown {
  if (!MAPS_OF_NAMES.has(key) || typeof value !== "object" || value === null || Array.isArray(value))
    return value;
  return Object.fromEntries(Object.entries(value).map(([name, entry]) => [name, entry ?? {}]));
}

/** Parses YAML or JSON. `source` names the text in errors, which give its line and column. */
export function parseScenario(text: string, source: string): Scenario {
  const { documents, lines: lineCounter } = parseYaml(text, source, { merge: true });
  const at = (offset: number, message: string): string => {
    const { line, col } = lineCounter.linePos(offset);
    return `${source}:${line}:${col}: ${message}`;
  };

  const [document = new Document(), another] = documents;
  const [syntaxError] = document.errors;
  if (syntaxError) throw new UserError(at(syntaxError.pos[0], syntaxError.message));
  if (another) throw new UserError(at(another.range[0], "a file holds one scenario"));
  let input: unknown;
  try {
    input = document.toJS({ maxAliasCount: 10_000, reviver: fillBareNames }) ?? {};
  } catch (error) {
    throw new UserError(`${source}: ${messageOf(error)}`);
  }

  try {
    const { name, dir } = parsePath(source);
    const scenario = resolveScenario(input, name, dir);
    checkFilters(scenario);
    return scenario;
  } catch (error) {
    if (!(error instanceof ScenarioError)) throw error;
    const lines = error.problems
      .slice(0, MAX_PROBLEMS_SHOWN)
      .map((problem) => whereWritten(document, problem))
      .map((problem) => at(locate(document, problem.path).offset, describeProblem(problem)));
    const more = error.problems.length - lines.length;
    throw new UserError([...lines, ...(more > 0 ? [`and ${more} more`] : [])].join("\n"));
  }
}

/** Reads a scenario file, or standard input for "-". */
export async function readScenario(path: string): Promise<Scenario> {
  return parseScenario(await readText(path, MAX_MIB), displayName(path));
}
