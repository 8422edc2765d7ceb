/** The figures of a drill as rows of text, for the terminal and the page alike. */
import { formatRecovery, recoverySeconds } from "../checks.ts";
import type { DrillResult, Tally } from "../result.ts";

const MAX_SERVICES_SHOWN = 30;
const TOLERABLE_LAG_MS = 200;

export interface Summary {
  title: string;
  /** A label, then one cell for each variant. */
  rows: string[][];
}

/** Never rounds to all or nothing: one request in ten thousand matters here. */
export function formatShare(share: number): string {
  if (share > 0 && share < 0.0001) return "<0.01%";
  return share > 0.9999 && share < 1 ? ">99.99%" : `${Number((share * 100).toFixed(2))}%`;
}

/** Every service, in the order of the scenario. */
export function serviceNames({ variants }: Pick<DrillResult, "variants">): string[] {
  return [...new Set(variants.flatMap((variant) => Object.keys(variant.overall.services)))];
}

export function peakLoad({ variants }: DrillResult, service: string): number {
  return Math.max(...variants.map(({ overall }) => overall.services[service]?.load ?? 0));
}

/** The services with the highest load in any variant, in the order of the scenario. */
export function mostLoaded(result: DrillResult, count: number): string[] {
  const names = serviceNames(result);
  const chosen = new Set(names.toSorted((a, b) => peakLoad(result, b) - peakLoad(result, a)).slice(0, count));
  return names.filter((name) => chosen.has(name));
}

function rowsOf(tallies: Tally[], services: string[]): string[][] {
  const row = (label: string, cell: (tally: Tally) => string | undefined): string[] => [
    label,
    ...tallies.map((tally) => (tally.sent > 0 && cell(tally)) || "-"),
  ];
  return [
    ...services.map((name) =>
      row(`load on ${name}`, (tally) => tally.services[name]?.load.toFixed(2).concat("x")),
    ),
    row("served", (tally) => formatShare(tally.served)),
    ["requests sent", ...tallies.map((tally) => String(tally.sent))],
  ];
}

function recoveryRows({ variants }: DrillResult): string[][] {
  const times = variants.map(recoverySeconds);
  if (times.every((time) => time === undefined)) return [];
  return [["time to recover", ...times.map((time) => (time === undefined ? "-" : formatRecovery(time)))]];
}

/** The whole run, then each phase. */
export function summarize(result: DrillResult): Summary[] {
  const services = mostLoaded(result, MAX_SERVICES_SHOWN);
  const { variants } = result;
  const phases = Object.keys(variants[0]!.phases);
  return [
    {
      title: phases.length > 0 ? "overall" : "",
      rows: [
        ...rowsOf(
          variants.map(({ overall }) => overall),
          services,
        ),
        ...recoveryRows(result),
      ],
    },
    ...phases.map((title) => ({
      title,
      rows: rowsOf(
        variants.map((variant) => variant.phases[title]!),
        services,
      ),
    })),
  ];
}

/** What a reader must know to trust the figures. */
export function caveats(result: Pick<DrillResult, "variants">): string[] {
  const count = serviceNames(result).length;
  return [
    ...(count > MAX_SERVICES_SHOWN
      ? [`These are the ${MAX_SERVICES_SHOWN} most loaded of ${count} services; --json has all.`]
      : []),
    ...result.variants
      .filter(({ lagMs = 0 }) => lagMs > TOLERABLE_LAG_MS)
      .map(
        ({ name, lagMs }) =>
          `The machine was too busy for "${name}": timers ran up to ${lagMs} ms late. ` +
          "Do not trust figures that depend on time; run it again, or with --runner model.",
      ),
    ...result.variants
      .filter(({ cappedAt }) => cappedAt !== undefined)
      .map(
        ({ name, cappedAt }) =>
          `"${name}" was stopped when its services had received ${cappedAt} requests (--max-requests), so its loads are too low.`,
      ),
  ];
}

export function describeChecks({ checks }: DrillResult): string {
  const met = checks.filter((check) => check.met).length;
  return `${met} of ${checks.length} expectations met.`;
}
