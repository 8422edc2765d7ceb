import { z } from "zod";
import { ScenarioFormat, type ScenarioFile } from "./format.ts";
import { ScenarioError, suggest, type Path, type Problem } from "./problem.ts";

type Issue = z.core.$ZodIssue;

const KINDS: Record<string, string> = {
  object: "a map",
  record: "a map",
  array: "a list",
  string: "text",
  number: "a number",
  int: "a whole number",
  boolean: "true or false",
};

function show(value: unknown): string {
  if (value === null) return "nothing";
  if (typeof value === "object") return Array.isArray(value) ? "a list" : "a map";
  return typeof value === "number" ? String(value) : JSON.stringify(value).slice(0, 80);
}

/** Words for the issues that the format has none for. zod passes the schema, which alone knows the keys. */
function wording(issue: z.core.$ZodRawIssue): string | undefined {
  switch (issue.code) {
    case "invalid_type":
      return `must be ${KINDS[issue.expected] ?? issue.expected}`;
    case "invalid_value":
      return `must be ${issue.values.map(String).join(" or ")}`;
    case "too_small":
      return issue.origin === "number"
        ? `must be ${issue.inclusive ? "at least" : "over"} ${issue.minimum}`
        : "must not be empty";
    case "too_big":
      return `must be at most ${issue.maximum}${issue.origin === "string" ? " characters long" : ""}`;
    case "unrecognized_keys": {
      const key = issue.keys[0]!;
      const known = issue.inst instanceof z.ZodObject ? Object.keys(issue.inst.shape) : [];
      return `unknown key${suggest(key, known)}`;
    }
    default:
      return undefined;
  }
}

/** How far an alternative of a union is from what was written. The nearest is taken to be the one meant. */
function misfit(issues: Issue[]): number {
  const cost = (issue: Issue): number => {
    if (issue.code === "invalid_union" && issue.path.length === 0)
      return Math.min(...issue.errors.map(misfit));
    if (issue.code === "unrecognized_keys") return 2 * issue.keys.length;
    if (issue.path.length > 0) return 1;
    return issue.code === "invalid_type" || issue.code === "invalid_value" ? 1000 : 1;
  };
  return issues.reduce((sum, issue) => sum + cost(issue), 0);
}

function toProblems(issue: Issue, parent: Path): Problem[] {
  const path = [...parent, ...issue.path];
  if (issue.code === "unrecognized_keys")
    return [{ path: [...path, issue.keys[0]!], message: issue.message }];
  if (issue.code === "invalid_key") return [{ path, message: `the name ${issue.issues[0]!.message}` }];
  let wanted = issue.message;
  if (issue.code === "invalid_union") {
    const meant = issue.errors.toSorted((a, b) => misfit(a) - misfit(b))[0]!;
    if (misfit(meant) < 1000) return meant.flatMap((inner) => toProblems(inner, path));
    wanted = `must be ${[...new Set(alternatives(issue))].join(", or ")}`;
  }
  return [
    { path, message: issue.input === undefined ? "is required" : `${wanted}; got ${show(issue.input)}` },
  ];
}

function alternatives(issue: Issue): string[] {
  if (issue.code !== "invalid_union" || issue.message.startsWith("must")) return [issue.message.slice(8)];
  return issue.errors.flatMap((issues) => alternatives(issues[0]!));
}

/** Holds parsed YAML or JSON against the format. */
export function validateScenario(input: unknown): ScenarioFile {
  const parsed = ScenarioFormat.safeParse(input, { error: wording, reportInput: true });
  if (parsed.success) return parsed.data;
  throw new ScenarioError(parsed.error.issues.flatMap((issue) => toProblems(issue, [])));
}
