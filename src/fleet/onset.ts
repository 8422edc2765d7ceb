import { type History, sum } from "./metrics.ts";

/** Trouble stands out from the noise before it when it grows at this share of its present rate. */
const STANDS_OUT_FROM = 0.25;

export interface Onset {
  /** The last time before the trouble began, or the first that the history has. */
  time: Date;
  /** Whether it may have begun before the history does. */
  orEarlier: boolean;
}

/**
 * When the present trouble began: the start from which the counter is furthest ahead of a quarter of its present
 * rate. So neither a gap between scrapes, nor steady noise, nor an earlier incident moves it.
 */
export function findOnset({ end, stepSeconds, stepsInWindow, growth }: History): Onset | undefined {
  const rate = sum(growth.slice(-stepsInWindow), Number) / stepsInWindow;
  if (rate === 0) return undefined;
  let [ahead, furthest, first] = [0, -Infinity, 0];
  for (let step = growth.length - 1; step >= 0; step--) {
    ahead += growth[step]! - STANDS_OUT_FROM * rate;
    if (ahead > furthest) [furthest, first] = [ahead, step];
  }
  const time = new Date(end.getTime() - (growth.length - first) * stepSeconds * 1000);
  return { time, orEarlier: first < stepsInWindow };
}
