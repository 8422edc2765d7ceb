/** What a preset must achieve in each class of incident. */
import { mean } from "../statistics.ts";
import { type IncidentClass, NO_RETRIES, PLAIN } from "./draw.ts";
import { BUSY } from "./incidents.ts";
import type { Played } from "./play.ts";
import type { Retrier } from "./policy.ts";

export interface Verdict {
  target: string;
  found: string;
  /** Absent for a figure that is only reported. */
  met?: boolean;
}

const EPSILON = 1e-9;
const NOTABLE_LOSS = 2;
const LOSS_LIMITS = [
  { whose: "Envoy's retries", inApps: false, mean: 0.3, percentNotable: 2 },
  { whose: "the apps' retries", inApps: true, mean: 0.5, percentNotable: 4 },
];
/** Nothing tells an anonymous app's retry from its next request. */
const LOAD_LIMITS: Record<Retrier, number> = { Envoy: 1.2, apps: 1.4, "anonymous apps": Infinity };

/** In points: two standard errors of the difference between two runs, and at least one point. */
function noise({ figures }: Played): number {
  const { served, sent } = figures[PLAIN]!;
  return Math.max(1, 2 * Math.sqrt((2 * served * (100 - served)) / sent));
}

const isBusy = ({ draw }: Played): boolean => draw.ratePerReplica >= BUSY;

/** Only an overload has queues. They are taken to be empty if, with no retries, they were in half the time allowed. */
function hasDrained({ draw, figures }: Played): boolean {
  if (draw.lot.incidentClass !== "overload") return true;
  const { recovery, failedAfterwards } = figures[NO_RETRIES]!;
  return recovery <= draw.graceSeconds / 2 && failedAfterwards === 0;
}

function staysDown(played: Played, preset: string): boolean {
  return hasDrained(played) && played.figures[preset]!.failedAfterwards > 0;
}

/** How badly a draw went for a preset, in the terms of its class's target. */
function badness(played: Played, preset: string): number {
  const { lost, load } = played.figures[preset]!;
  const { lot, retrier } = played.draw;
  if (lot.incidentClass === "outage") return isBusy(played) ? load / LOAD_LIMITS[retrier] : 0;
  return lot.incidentClass === "overload" ? lost - noise(played) : lost;
}

export function worstFirst(all: Played[], preset: string): Played[] {
  const down = (played: Played): number => Number(staysDown(played, preset));
  return all.toSorted((a, b) => down(b) - down(a) || badness(b, preset) - badness(a, preset));
}

/** Met if no draw is at fault. Names the first of those that are. */
function everyDraw(
  target: string,
  all: Played[],
  isAtFault: (played: Played) => boolean,
  more = "",
): Verdict {
  const numbers = all.filter(isAtFault).map(({ draw }) => draw.lot.number);
  const named = numbers.length > 0 ? ` (${numbers.slice(0, 12).join(" ")})` : "";
  return {
    target,
    found: `${more}${numbers.length} of ${all.length} miss${named}`,
    met: numbers.length === 0,
  };
}

function judgeLoss(all: Played[], preset: string, hasTarget: boolean): Verdict[] {
  return LOSS_LIMITS.flatMap(({ whose, inApps, ...limit }): Verdict[] => {
    const losses = all
      .filter(({ draw }) => (draw.retrier !== "Envoy") === inApps)
      .map(({ figures }) => figures[preset]!.lost);
    if (losses.length === 0) return [];
    const [average, worst] = [mean(losses), Math.max(...losses)];
    const found = `${average.toFixed(2)}; worst ${worst.toFixed(2)}`;
    if (!hasTarget) return [{ target: `with ${whose}, the mean loss in points`, found }];
    const notable = losses.filter((points) => points > NOTABLE_LOSS + EPSILON).length;
    return [
      {
        target: `with ${whose}, a mean loss of at most ${limit.mean} points`,
        found,
        met: average <= limit.mean,
      },
      {
        target: `with ${whose}, at most ${limit.percentNotable}% of draws over ${NOTABLE_LOSS} points`,
        found: `${notable} of ${losses.length}`,
        met: 100 * notable <= limit.percentNotable * losses.length,
      },
    ];
  });
}

function judgeLoad(all: Played[], preset: string): Verdict[] {
  return Object.entries(LOAD_LIMITS).flatMap(([retrier, limit]): Verdict[] => {
    const busy = all.filter((played) => isBusy(played) && played.draw.retrier === retrier);
    if (busy.length === 0) return [];
    const loads = busy.map(({ figures }) => figures[preset]!.load);
    const found = `mean ${mean(loads).toFixed(2)}x, worst ${Math.max(...loads).toFixed(2)}x`;
    const when = `once settled, with retries by ${retrier}`;
    if (limit === Infinity) return [{ target: `the load ${when}`, found: `${found}, of ${busy.length}` }];
    const isOver = (played: Played): boolean => badness(played, preset) > 1 + EPSILON;
    return [everyDraw(`at most ${limit}x ${when}`, busy, isOver, `${found}; `)];
  });
}

const JUDGES: Record<IncidentClass, (all: Played[], preset: string) => Verdict[]> = {
  partial: (all, preset) => judgeLoss(all, preset, true),
  outage: judgeLoad,
  overload: (all, preset) => [
    everyDraw(
      "never fewer served than plain retries, beyond noise",
      all,
      (played) => badness(played, preset) > EPSILON,
    ),
  ],
  short: (all, preset) => judgeLoss(all, preset, false),
};

export function judge(incidentClass: IncidentClass, all: Played[], preset: string): Verdict[] {
  const target = "all served again when the fault has ended and queues are empty";
  return [
    ...JUDGES[incidentClass](all, preset),
    everyDraw(target, all.filter(hasDrained), (played) => staysDown(played, preset)),
  ];
}
