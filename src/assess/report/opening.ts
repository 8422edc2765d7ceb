/** What a reader who decides needs first: the conclusion, what it rests on, and what it costs. */
import { ADAPTIVE, PLAIN, RUN_NAMES } from "../drill/scenario.ts";
import { formatCount, formatFactor, formatNames, formatPercent, plural } from "../format.ts";
import type { Assessment, OutageResult } from "../result.ts";
import { atLeast, headline, inputNotes } from "./sections.ts";

/** With fewer, a path that one request in a hundred takes is as likely missed as seen. */
const FEW_TRACES = 70;

export function conclusion(assessment: Assessment): string {
  const { services, summary, evidence, unknown } = assessment;
  const { name, today, adaptive } = services[0]!;
  const isKnown = unknown.length === 0;
  const assumed = evidence.withPolicy < evidence.edges ? " with the retries assumed here" : "";
  if (summary.today.radius.max === 0) {
    return isKnown
      ? `No error is retried${assumed}, so there is no storm for buckstop to stop.`
      : "Whether retries can storm here is unknown. No retry of an error is certain, but not all could be read.";
  }
  const isSingle = isKnown && summary.today.radius.max === 1;
  const opening = isSingle ? `Retries do not multiply${assumed}. At worst, if` : "If";
  const layers = `${plural(today.radius, "layer")} of retries send${today.radius === 1 ? "s" : ""}`;
  return (
    `${opening} ${name} fails, ${layers} it ${atLeast(assessment)}${formatFactor(today.loadFactor)} its usual load${isSingle ? "" : assumed}. ` +
    `With buckstop on every service it gets ${formatFactor(adaptive.loadFactor)}.`
  );
}

const dayOf = (time: string): string => time.slice(0, "2000-01-01".length);

/** `sourcesShown` limits how many inputs are named. */
export function provenance(assessment: Assessment, date: Date, sourcesShown: number): string[] {
  const { sources, period } = assessment.input;
  const names = sources.map(({ name, formats }) => `${name} (${formats.join(", ")})`);
  const days = period ? [...new Set([dayOf(period.from), dayOf(period.to)])] : [];
  return [
    `Assessed on ${dayOf(date.toISOString())} from ${formatNames(names, sourcesShown)}.`,
    `${headline(assessment)}${period ? ` of ${days.join(" to ")}` : ""}.`,
  ];
}

export function trust(assessment: Assessment): string[] {
  const { input, evidence, assumptions, unknown } = assessment;
  const share = (count: number): string =>
    `${formatCount(count)} of ${plural(evidence.edges, "edge")} (${Math.floor((100 * count) / (evidence.edges || 1))}%)`;
  return [
    ...inputNotes(assessment),
    ...(input.traces > 0 && input.traces < FEW_TRACES
      ? [
          `Only ${plural(input.traces, "trace")} read: rarer paths are missing, and the shares of traffic are rough.`,
        ]
      : []),
    `The input gives the retry policy of ${share(evidence.withPolicy)}, and has errors that show what a failure does on ${share(evidence.withErrors)}.`,
    ...assumptions.filter((note) => !unknown.includes(note)),
  ];
}

function servedIn({ service, rate, services, requests, runs }: OutageResult): string {
  const served = (variant: string): string => {
    const share = runs.find(({ name }) => name === RUN_NAMES.get(variant))?.served ?? null;
    return share === null ? "an unknown share" : formatPercent(share);
  };
  return (
    `Requests served: if ${service} fails ${rate * 100}% of its attempts at random, plain retries serve ${served(PLAIN)} ` +
    `of the requests that lead to it, and buckstop ${served(ADAPTIVE)} ` +
    `(${plural(requests, "request")} through ${plural(services, "service")}, in the model).`
  );
}

export function costs({ trial }: Assessment): string[] {
  return [
    trial ? servedIn(trial) : "Requests served: not measured. --fail SERVICE:50% plays a flaky service.",
    "Where nearly all attempts fail, plain retries serve more, by sending more load. --fail SERVICE:90% shows how much.",
    "CPU, latency and memory: docs/performance.md gives them for each sidecar.",
  ];
}
