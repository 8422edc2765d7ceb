// Moving averages of things that happen or do not. They need no clock and no window of samples, so each is
// one number that any worker can update.

/** A share from 0 to 1, in fixed point. */
export type Share = u32;
export const ALL: Share = 1 << 24;

export function shareOf(fraction: f64): Share {
  return <Share>Math.round(fraction * ALL);
}

/** Gives each new sample a weight of 1 in `samples`. Rounds towards the sample, so that 0 and 1 are reached. */
export function average(score: Share, happened: bool, samples: u32, times: i32 = 1): Share {
  score = min(score, ALL);
  for (let i = 0; i < times; i++) {
    if (happened) score += (ALL - score + samples - 1) / samples;
    else score -= (score + samples - 1) / samples;
  }
  return score;
}

/** Above the default for calm, so that a new sidecar is strict. */
export const FIRST_TROUBLE: Share = (ALL / 100) * 15;

/** The share of a dependency's recent calls that failed after retries. */
export function nextTrouble(trouble: Share, failed: bool, calls: i32): Share {
  return average(trouble, failed, 64, calls);
}

/** Most edges have never failed when their first outage begins, so they start as blamed. */
export const FIRST_BLAME: Share = ALL;

/** How often a dependency's failure goes with the failure of the request: P, for an edge. */
export function nextBlame(blame: Share, requestFailed: bool): Share {
  return average(blame, requestFailed, 16);
}
