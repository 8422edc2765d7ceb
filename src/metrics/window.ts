const UNITS = { d: 86_400, h: 3600, m: 60, s: 1 };

/** Seconds in a window spelled as Prometheus does, such as `90s` or `1h30m`; undefined for other text. */
export function parseWindow(text: string): number | undefined {
  if (!/^(\d{1,6}[dhms]){1,4}$/.test(text)) return undefined;
  let seconds = 0;
  for (const [, amount, unit] of text.matchAll(/(\d+)(.)/g)) {
    seconds += Number(amount) * UNITS[unit as keyof typeof UNITS];
  }
  return seconds > 0 ? seconds : undefined;
}

export function formatWindow(seconds: number): string {
  const [unit, size] = Object.entries(UNITS).find(([, size]) => seconds % size === 0) ?? ["s", 1];
  return `${seconds / size}${unit}`;
}
