/** What was in the input and could not be used. */

export interface Skipped {
  reason: string;
  count: number;
  /** Where the first of them is, if one place can be named. */
  first?: string;
}

/** The reasons that lose no call. */
export const HARMLESS = {
  repeatedSpan: "span that repeats or completes another",
  idleSeries: "series without traffic",
  otherMetric: "series of another metric than istio_requests_total",
  foreignFile: "file that is not understood",
} as const;

export function mayHideCalls({ reason }: Skipped): boolean {
  return !Object.values<string>(HARMLESS).includes(reason);
}

export function addSkipped(all: Skipped[], skipped: Skipped): void {
  const known = all.find(({ reason }) => reason === skipped.reason);
  if (known) known.count += skipped.count;
  else if (skipped.count > 0) all.push(skipped);
}
