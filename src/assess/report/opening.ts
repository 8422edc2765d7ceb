/** What a reader who decides needs first: the conclusion, what it rests on, and what it costs. */
import { ADAPTIVE, OWNERSHIP, PLAIN } from "../drill/scenario.ts";
import { formatCount, formatFactor, formatNames, formatPercent, plural } from "../format.ts";
import type { Assessment, OutageResult } from "../result.ts";
import { headline, inputNotes } from "./sections.ts";

/** From docs/performance.md. */
export const CPU_COST =
  "CPU: with the filter, a busy sidecar uses about 1.3x as much while it rests under adaptive, and up to 1.8x while it is awake (docs/performance.md).";

/** With fewer, a path that one request in a hundred takes is as likely missed as seen. */
const FEW_TRACES = 70;

export function conclusion({ services, summary, evidence }: Assessment): string {
  const { name, today, buckstop, adaptive } = services[0]!;
  const assumed = evidence.withPolicy < evidence.edges ? " with the retries assumed here" : "";
  if (summary.today.radius.max === 0)
    return `No error is retried${assumed}, so there is no storm for buckstop to stop.`;
  const layers = `${plural(today.radius, "layer")} of retries`;
  const storm =
    summary.today.radius.max === 1
      ? `Retries do not multiply${assumed}, so there is little to gain. At worst, if`
      : "If";
  return (
    `${storm} ${name} fails, ${layers} send${today.radius === 1 ? "s" : ""} it ${formatFactor(today.loadFactor)} its usual load. ` +
    `With buckstop on every service it gets ${formatFactor(adaptive.loadFactor)} under the preset adaptive, ` +
    `or ${formatFactor(buckstop.loadFactor)} under ownership.`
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
  const { input, evidence, assumptions } = assessment;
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
    ...assumptions,
  ];
}

function servedIn({ service, rate, services, requests, runs }: OutageResult): string {
  const served = (variant: string): string => {
    const share = runs.find(({ name }) => name === variant)?.served ?? null;
    return share === null ? "an unknown share" : formatPercent(share);
  };
  return (
    `Requests served: if ${service} fails ${rate * 100}% of its attempts at random, plain retries serve ${served(PLAIN)} ` +
    `of the requests that lead to it, adaptive ${served(ADAPTIVE)} and ownership ${served(OWNERSHIP)} ` +
    `(${plural(requests, "request")} through ${plural(services, "service")}, in the model).`
  );
}

export function costs({ trial }: Assessment): string[] {
  return [
    trial ? servedIn(trial) : "Requests served: not measured. --fail SERVICE:50% plays a flaky service.",
    "From about 70% failures up, plain retries serve more than either preset, by sending more load.",
    CPU_COST,
  ];
}
