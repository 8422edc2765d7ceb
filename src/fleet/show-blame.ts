import { groupBy } from "../io/collections.ts";
import { forTerminal } from "../io/escape.ts";
import { formatTable } from "../io/table.ts";
import type { Blame } from "./blame.ts";
import type { Conclusion } from "./conclusion.ts";
import { OVERFLOW, type Period, sum } from "./metrics.ts";
import type { Onset } from "./onset.ts";
import { count, counted, describeBlindSpot, during, left, list, paragraphs, right, some } from "./words.ts";

const MOST_SPOTS_OF_A_KIND = 3;
const PAST_THE_LIMITS = `A service whose name the filter had no room for ("${OVERFLOW}")`;
const SYMPTOMS = {
  errors: "is failing",
  timeouts: "is not answering in time",
  unreachable: "cannot be reached",
};

function since(onset: Onset | undefined): string {
  if (!onset) return "";
  const time = onset.time.toISOString().replace(/T(.{8}).*/, " $1 UTC");
  return onset.orEarlier ? ` (since ${time} or earlier)` : ` (since about ${time})`;
}

function harmOf(
  { rootErrors, abandoned, endpoints, failures, multiplying }: Conclusion,
  blame: Blame,
  period: Period,
): string {
  if (abandoned > rootErrors) return `clients gave up on ${counted(abandoned, "request")} ${during(period)}`;
  if (rootErrors > 0)
    return `${counted(rootErrors, "request")} to ${some(endpoints)} failed ${during(period)}`;
  const what =
    multiplying === null ? `${count(failures)} of its requests` : `${counted(failures, "call")} to it`;
  return `${what} failed ${during(period)}${blame.seesGateway ? ", though no gateway answered with its error" : ""}`;
}

function retriesOf({ multiplying, load }: Conclusion): string {
  if (multiplying === null) return "";
  return `, and retries are ${multiplying ? "" : "not "}multiplying (${count(load)}x for each failed request)`;
}

function showConclusion(blame: Blame, period: Period, onset: Onset | undefined): string {
  const { conclusion, owners } = blame;
  if (!conclusion)
    return `Requests failed ${during(period)}, but the sources do not show where the errors began.`;
  const others = owners.filter(({ owner, rootErrors }) => owner !== conclusion.owner && rootErrors > 0);
  const rest = `${some(others.map(({ owner }) => owner))} caused ${count(sum(others, (row) => row.rootErrors))} more.`;
  return forTerminal(
    `${conclusion.owner === OVERFLOW ? PAST_THE_LIMITS : conclusion.owner} ${SYMPTOMS[conclusion.symptom]}${since(onset)}: ` +
      `${harmOf(conclusion, blame, period)}${retriesOf(conclusion)}.${others.length > 0 ? ` ${rest}` : ""}`,
  );
}

function showEstimate(blame: Blame): string {
  const { prevented, preventable, preventableInApps: inApps } = blame;
  if (!blame.seesGateway) return "No source is a gateway, so there are no roots and no estimate.";
  const basis = {
    all: "By the attempts counted at each hop",
    partly: "By the attempts counted, and as many at the hops that show none (--retries)",
    none: `With ${counted(blame.retries, "retry", "retries")} at each hop (--retries)`,
  }[blame.retriesMeasured];
  const proviso = inApps > 0 ? `, ${count(inApps)} of them only if apps obey stop signals` : "";
  return (
    `${basis}, about ${counted(prevented, "request")} to the owners ${prevented === 1 ? "was" : "were"} prevented.` +
    (preventable > 0 ? `\nEnforcing would prevent about ${count(preventable)} more${proviso}.` : "")
  );
}

function showTraced({ owners }: Blame): string {
  const traced = sum(owners, (owner) => owner.traced);
  if (traced === 0) return "";
  return `\nThe owners of ${counted(traced, "root error")} are inferred from where timeouts and failed calls end.`;
}

function showBlindSpots({ blindSpots }: Blame): string | false {
  const lines = [...groupBy(blindSpots, (spot) => spot.kind).values()].flatMap((spots) => [
    ...spots.slice(0, MOST_SPOTS_OF_A_KIND).map(describeBlindSpot),
    ...(spots.length > MOST_SPOTS_OF_A_KIND
      ? [`--json has ${spots.length - MOST_SPOTS_OF_A_KIND} more of these.`]
      : []),
  ]);
  return (
    lines.length > 0 && ["Not seen from here:", ...lines.map((line) => `- ${forTerminal(line)}`)].join("\n")
  );
}

function showTables({ owners, unseenDependencies }: Blame): (string | false)[] {
  const roots = owners.flatMap(({ owner, roots }) => roots.map((root) => ({ owner, ...root })));
  return [
    owners.length > 0 &&
      formatTable(
        [...left("OWNER"), ...right("CLAIMED", "TIMEOUTS", "ROOT ERRORS", "PREVENTED", "PREVENTABLE")],
        owners.map((row) => [
          row.owner,
          ...[row.claimed, row.timeouts, row.rootErrors, row.prevented, row.preventable].map(count),
        ]),
      ),
    roots.length > 0 &&
      formatTable(
        [...left("OWNER", "GATEWAY", "ROOT ENDPOINT"), ...right("ERRORS", "HOPS", "LAYERS", "MULTIPLIED")],
        roots.map((row) => [
          row.owner,
          row.gateway,
          row.endpoint,
          count(row.errors),
          row.hops,
          row.layers,
          count(row.multiplied),
        ]),
      ),
    unseenDependencies.length > 0 &&
      formatTable(
        [...left("DEPENDENCY NOT IN THE SOURCES"), ...right("FAILED CALLS"), ...left("CALLERS")],
        unseenDependencies.map((row) => [row.dependency, count(row.failedCalls), list(row.callers)]),
      ),
  ];
}

export function showBlame(blame: Blame, period: Period, onset?: Onset): string {
  if (!blame.hasErrors) {
    return paragraphs(
      `No errors ${during(period)}.`,
      "Not seen from here: services without the filter, TCP, failures that an app turns into 200 or 4xx, " +
        "and calls that are still waiting.",
    );
  }
  return paragraphs(
    showConclusion(blame, period, onset),
    ...showTables(blame),
    showEstimate(blame) + showTraced(blame),
    showBlindSpots(blame),
  );
}
