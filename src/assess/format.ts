/** Numbers and lists as messages, tables and the report write them. */

export function formatCount(count: number): string {
  return Math.round(count).toLocaleString("en-US");
}

export function plural(count: number, noun: string): string {
  return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

export function formatFactor(factor: number): string {
  if (factor >= 1e6) return `${factor.toExponential(1).replace("+", "")}x`;
  return `${factor >= 100 ? formatCount(factor) : Number(factor.toPrecision(3))}x`;
}

export function formatPercent(share: number): string {
  return `${(share * 100).toFixed(1)}%`;
}

export function formatMean(mean: number): string {
  return String(Number(mean.toFixed(1)));
}

export function formatNames(names: readonly string[], most = 3): string {
  const rest = names.length - most;
  return names.slice(0, most).join(", ") + (rest > 0 ? ` and ${formatCount(rest)} more` : "");
}
