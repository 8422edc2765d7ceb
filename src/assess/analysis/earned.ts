/**
 * Retries under the preset `adaptive`. In an outage none of them cures, so a caller has only what its other calls
 * to the same dependency earn. That is a number, not a factor: the more that is retried above a hop, the less of it
 * that hop can retry again.
 */
import type { Link } from "./mesh.ts";
import type { Outage } from "./outage.ts";

const RETRIES_PER_CALL = 0.1;
/** Retries of errors that the callee unclaimed. */
const LIFTS_PER_SUCCESS = 0.004;

/** The attempts of a failing call. `isFree` if ownership alone would let it be retried. */
export function earnedAttempts({ retries }: Link, isFree: boolean, failedShare: number): number {
  const earned = isFree ? RETRIES_PER_CALL : LIFTS_PER_SUCCESS * (1 - failedShare);
  return 1 + Math.min(retries, earned / failedShare || 0);
}

/**
 * The outage's `failedShare` once the retries above each link have added to its failures, by one pass down from the
 * roots. `attemptsOn` gives the mean attempts of a link's failing calls, at such a share.
 */
export function sharesUnderRetries(
  { links, roots, failing, failedShare }: Outage,
  attemptsOn: (link: Link, failedShare: number) => number,
): Float32Array {
  const healthy = new Float64Array(failing.at(-1)!.index + 1);
  for (const { index, entries } of roots) healthy[index] = entries;
  const retried = healthy.slice();
  const shares = new Float32Array(links.length);
  for (let at = links.length - 1; at >= 0; at--) {
    const link = links[at]!;
    const [from, to] = [link.from.index, link.to.index];
    const failures = failedShare[at]! * (retried[from]! / healthy[from]! || 1);
    shares[at] = failures / (failures + 1 - failedShare[at]!);
    healthy[to]! += healthy[from]! * link.callsPerRequest;
    retried[to]! += retried[from]! * link.callsPerRequest * attemptsOn(link, shares[at]!);
  }
  return shares;
}
