/** What the reports for a terminal share. */
import type { Column } from "../io/table.ts";
import { formatWindow } from "../metrics/window.ts";
import type { BlindSpot } from "./blind-spots.ts";
import type { Period } from "./metrics.ts";

/** Lists are cut to this in prose. The JSON has them whole. */
const MOST_NAMED = 3;

/** No count tells the two apart. */
export const LOOKS_LIKE_A_RETRY =
  "A client's new request to a URL that has just failed counts as a retry too.";

export const left = (...titles: string[]): Column[] => titles.map((title) => ({ title }));
export const right = (...titles: string[]): Column[] => titles.map((title) => ({ title, align: "right" }));
export const count = (value: number | null): string => value?.toLocaleString("en-US") ?? "-";
export const list = (values: string[]): string => values.join(", ") || "-";
export const paragraphs = (...parts: (string | false)[]): string => parts.filter(Boolean).join("\n\n");
export const counted = (value: number, one: string, many = `${one}s`): string =>
  `${count(value)} ${value === 1 ? one : many}`;

export function some(names: string[]): string {
  const more = names.length > MOST_NAMED ? [`${names.length - MOST_NAMED} more`] : [];
  return new Intl.ListFormat("en-GB").format([...names.slice(0, MOST_NAMED), ...more]);
}

export function during(period: Period): string {
  if (typeof period === "number") return `in ${formatWindow(period)}`;
  return period === "since-start" ? "since the pods started" : "since the earlier stats";
}

export function describeBlindSpot({ kind, service, dependencies, count }: BlindSpot): string {
  const called = some(dependencies);
  switch (kind) {
    case "no-filter":
      return (
        `${service} has no filter among the sources, so the fault may lie behind it. ` +
        `If it is the Service of a workload with another name, give --service ${service}=WORKLOAD.`
      );
    case "tcp":
      return `The filter sees only HTTP and gRPC: if ${service} uses Redis, SQL or a queue, their faults count as its own.`;
    case "slow-call":
      return `${service} may be waiting for a call that is slow but does not time out. It calls ${called}.`;
    case "unseen-callers":
      return (
        `${counted(count!, "request")} reached ${service} from callers with no filter among the sources. ` +
        "Some of their retries may count as first attempts."
      );
    case "end-clients":
      return `${service} runs 0.2.0, so the retries of its end clients count as first attempts.`;
    case "swallowed":
      return (
        `${service} answered ${counted(count!, "request")} with no error though ${called} had failed. ` +
        "If it turns failures into 200 or 4xx, its users are hurt and no error is counted."
      );
    case "ignores-stop-signals":
      return (
        `${service} repeated ${counted(count!, "call")} to ${called} in its own code after a stop signal. ` +
        'With "absorb: repeats" its sidecar refuses such repeats, and with them any that would have succeeded.'
      );
  }
}
