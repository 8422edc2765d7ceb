import { groupBy } from "../io/collections.ts";
import { forTerminal } from "../io/escape.ts";
import { formatTable } from "../io/table.ts";
import type { Amplification } from "./amplification.ts";
import type { Blame } from "./blame.ts";
import { type Conclusion, LITTLE_BELOW } from "./conclusion.ts";
import { OVERFLOW, type Period, sum } from "./metrics.ts";
import type { Onset } from "./onset.ts";
import {
  count,
  counted,
  describeBlindSpot,
  during,
  left,
  list,
  LOOKS_LIKE_A_RETRY,
  paragraphs,
  right,
  some,
} from "./words.ts";

const MOST_SPOTS_OF_A_KIND = 3;
const PAST_THE_LIMITS = `A service whose name the filter had no room for ("${OVERFLOW}")`;
const SYMPTOMS = {
  errors: "is failing",
  timeouts: "is not answering in time",
  unreachable: "cannot be reached",
};

const TOO_MANY_FIRST_ATTEMPTS =
  "If it is overloaded, first attempts alone are too many, and removing retries cannot end that. Add capacity, or " +
  "limit its concurrency with Envoy's circuit breaker or adaptive concurrency filter. Requests over the limit then fail at once.";

const times = (factor: number | null): string =>
  factor === null ? "-" : `${count(Number(factor.toFixed(factor < 10 ? 1 : 0)))}x`;

function since(onset: Onset | undefined): string {
  if (!onset) return "";
  const time = onset.time.toISOString().replace(/T(.{8}).*/, " $1 UTC");
  return onset.orEarlier ? ` (since ${time} or earlier)` : ` (since about ${time})`;
}

function harmOf(
  { rootErrors, abandoned, endpoints, failures, load }: Conclusion,
  blame: Blame,
  period: Period,
): string {
  if (abandoned > rootErrors) return `clients gave up on ${counted(abandoned, "request")} ${during(period)}`;
  if (rootErrors > 0)
    return `${counted(rootErrors, "request")} to ${some(endpoints)} failed ${during(period)}`;
  const what = load === null ? `${count(failures)} of its requests` : `${counted(failures, "call")} to it`;
  return `${what} failed ${during(period)}${blame.seesGateway ? ", though no gateway answered with its error" : ""}`;
}

function retriers({ envoy, apps, clients }: Amplification["retriedBy"]): string {
  const places = [
    envoy.length > 0 && `by Envoy at ${some(envoy)}`,
    apps.length > 0 && `in the app code of ${some(apps)}`,
    clients.length > 0 && `by the end clients of ${some(clients)}`,
  ].filter(Boolean);
  const doubt = clients.length > 0 ? ` ${LOOKS_LIKE_A_RETRY}` : "";
  return places.length > 0 ? ` They are made ${places.join("; ")}.${doubt}` : "";
}

function showRetries({ amplification, load, overloadedWithoutRetries }: Conclusion): string[] {
  if (!amplification || (load === null && amplification.factor === 1)) return [];
  const { factor, requests, firstAttempts, retriedBy } = amplification;
  const effect = factor < LITTLE_BELOW ? "Retries add little to its load" : "Retries multiply its load";
  const isThinned = load !== null && load >= LITTLE_BELOW * factor;
  return [
    `${effect}: ${times(factor)}, or ${counted(requests, "request")} for ${counted(firstAttempts, "first attempt")}.` +
      (isThinned ? ` Each first attempt that fails becomes ${count(load)} requests.` : "") +
      (factor >= LITTLE_BELOW || isThinned ? retriers(retriedBy) : ""),
    ...(overloadedWithoutRetries ? [TOO_MANY_FIRST_ATTEMPTS] : []),
  ];
}

function showConclusion(blame: Blame, period: Period, onset: Onset | undefined): string {
  const { conclusion, owners } = blame;
  if (!conclusion)
    return `Requests failed ${during(period)}, but the sources do not show where the errors began.`;
  const others = owners.filter(({ owner, rootErrors }) => owner !== conclusion.owner && rootErrors > 0);
  const rest = `${some(others.map(({ owner }) => owner))} caused ${count(sum(others, (row) => row.rootErrors))} more.`;
  const opening =
    `${conclusion.owner === OVERFLOW ? PAST_THE_LIMITS : conclusion.owner} ${SYMPTOMS[conclusion.symptom]}${since(onset)}: ` +
    `${harmOf(conclusion, blame, period)}.${others.length > 0 ? ` ${rest}` : ""}`;
  return [opening, ...showRetries(conclusion)].map(forTerminal).join("\n");
}

function showEstimate(blame: Blame): string {
  const { prevented, perhapsPrevented, preventable, preventableInApps: inApps } = blame;
  if (!blame.seesGateway) return "No source is a gateway, so there is no estimate of the requests prevented.";
  const isAssumed = blame.retriesMeasured === "none" && prevented + preventable > 0;
  const proviso = inApps > 0 ? `, ${count(inApps)} of them only if apps obey stop signals` : "";
  const traced = sum(blame.owners, (owner) => owner.traced);
  return [
    prevented > 0 && `buckstop kept about ${counted(prevented, "request")} from the owners.`,
    perhapsPrevented > 0 &&
      `Some hops were never seen to retry. If they would have, it kept about ${count(perhapsPrevented)}` +
        `${prevented > 0 ? " more" : " requests from the owners"}. --retries states their policy.`,
    preventable > 0 &&
      `Enforcing would have kept about ${counted(preventable, "request")} from the owners${proviso}.`,
    isAssumed && `That is with ${counted(blame.retries, "retry", "retries")} at each hop (--retries).`,
    traced > 0 &&
      `The owners of ${counted(traced, "error")} are inferred from where timeouts and failed calls end.`,
  ]
    .filter(Boolean)
    .join("\n");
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
        [
          ...left("OWNER"),
          ...right("LOAD", "CLAIMED", "TIMEOUTS", "AT GATEWAYS", "PREVENTED", "PREVENTABLE"),
        ],
        owners.map((row) => [
          row.owner,
          times(row.amplification),
          ...[row.claimed, row.timeouts, row.rootErrors, row.prevented, row.preventable].map(count),
        ]),
      ),
    roots.length > 0 &&
      formatTable(
        [...left("OWNER", "GATEWAY", "ENDPOINT"), ...right("ERRORS", "HOPS", "HOPS THAT RETRIED")],
        roots.map((row) => [row.owner, row.gateway, row.endpoint, count(row.errors), row.hops, row.layers]),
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
    showEstimate(blame),
    showBlindSpots(blame),
  );
}
