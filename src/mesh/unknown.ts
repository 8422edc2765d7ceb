/** What the inputs leave open, and how an answer is found in spite of it. */
import type { Field } from "../io/field.ts";
import { describeManifest, type Manifest } from "./manifests.ts";
import type { Protocol } from "./retry-policy.ts";

/** Why a retry policy cannot be told. */
export interface Unknown {
  cause: "patch" | "template" | "operator" | "version" | "missing" | "unreadable" | "conflict";
  /** The object or the file, such as `EnvoyFilter istio-system/more-retries`. */
  what: string;
  /** A clause, such as "its delegate is not among the inputs". */
  reason: string;
  field?: Field;
  /** Present if it may take retries away: the most of those that were read that are sure to stay. */
  leaves?: (call: { protocol?: Protocol; isDefault: boolean }) => number;
}

export function mayRemoveRetries(unknown: Unknown): Unknown {
  return { leaves: () => 0, ...unknown };
}

/** For what may add a route. That takes the place of a default, but not of another route. */
export function mayReplaceDefaults(unknown: Unknown): Unknown {
  return { leaves: ({ isDefault }) => (isDefault ? 0 : Infinity), ...unknown };
}

export function unknownIn(
  manifest: Manifest,
  cause: Unknown["cause"],
  field: Field,
  reason: string,
): Unknown {
  return { cause, what: describeManifest(manifest), reason, field };
}

export function keyOf({ what, reason }: Unknown): string {
  return `${what}: ${reason}`;
}

/** A value that a later step fills in, such as Flux's `${RETRIES}`. */
export function isPlaceholder(text: string | undefined): boolean {
  return /\$[{(A-Z]|\{\{/.test(text ?? "");
}

/** Takes one of the options, where the inputs do not say which holds. The same question gets the same answer. */
export type Choose = <T>(options: readonly T[], doubt: Unknown, question?: string) => T;

interface Answer {
  doubt: Unknown;
  index: number;
  options: number;
}

interface Outcome<T> {
  value: T;
  answers: Map<string, Answer>;
}

/** Past this many combinations of answers, every doubt that was met counts, and an untried one may measure 0. */
const MOST_OUTCOMES = 32;

/**
 * Runs `find` with each combination of answers to its doubts. Gives the outcome that measures least, and the
 * doubts that change the measure. So a doubt that makes no difference leaves the result known.
 */
export function underEveryDoubt<T>(
  find: (choose: Choose) => T,
  measure: (value: T) => number,
): { least: T; doubts: Unknown[] } {
  const outcomes: Outcome<T>[] = [];
  let path: number[] | undefined = [];
  while (path && outcomes.length < MOST_OUTCOMES) {
    const outcome: Outcome<T> = follow(path, find);
    outcomes.push(outcome);
    path = pathAfter([...outcome.answers.values()]);
  }
  const matters = (question: string, one: Outcome<T>): boolean =>
    path !== undefined ||
    outcomes.some(
      (other) => measure(other.value) !== measure(one.value) && differOnlyIn(question, one, other),
    );
  return {
    least: outcomes
      .map(({ value }) => value)
      .reduce((least, next) => (measure(next) < measure(least) ? next : least)),
    doubts: outcomes.flatMap((one) =>
      [...one.answers]
        .filter(([question]) => matters(question, one))
        .map(([, { doubt }]) => (path ? mayRemoveRetries(doubt) : doubt)),
    ),
  };
}

/** Gives the answers of the path, and after them the first option of each question. */
function follow<T>(path: number[], find: (choose: Choose) => T): Outcome<T> {
  const answers = new Map<string, Answer>();
  const value = find((options, doubt, question = keyOf(doubt)) => {
    if (options.length === 1) return options[0]!;
    const answer = answers.get(question) ?? {
      doubt,
      index: path[answers.size] ?? 0,
      options: options.length,
    };
    answers.set(question, answer);
    return options[answer.index]!;
  });
  return { value, answers };
}

function pathAfter(answers: Answer[]): number[] | undefined {
  const last = answers.findLastIndex(({ index, options }) => index + 1 < options);
  return last < 0
    ? undefined
    : answers.slice(0, last + 1).map(({ index }, at) => index + Number(at === last));
}

function differOnlyIn<T>(question: string, one: Outcome<T>, other: Outcome<T>): boolean {
  return [...one.answers].every(
    ([asked, { index }]) => ((other.answers.get(asked)?.index ?? index) !== index) === (asked === question),
  );
}
