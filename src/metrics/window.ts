const DAY_MS = 86_400_000;
const SHOWN_UNITS = { d: DAY_MS, h: 3_600_000, m: 60_000, s: 1000, ms: 1 };
const MS_PER_UNIT = { y: 365 * DAY_MS, w: 7 * DAY_MS, ...SHOWN_UNITS };

/** Seconds in a window spelled as Prometheus does, such as `90s` or `1h30m`; undefined for other text. */
export function parseWindow(text: string): number | undefined {
  if (!/^(\d+(ms|[ywdhms]))+$/.test(text)) return undefined;
  let ms = 0;
  for (const [, amount, unit] of text.matchAll(/(\d+)(\D+)/g)) {
    ms += Number(amount) * MS_PER_UNIT[unit as keyof typeof MS_PER_UNIT];
  }
  return ms > 0 && Number.isSafeInteger(ms) ? ms / 1000 : undefined;
}

/** A window as PromQL and people read it. */
export function formatWindow(seconds: number): string {
  const ms = Math.round(seconds * 1000);
  const [unit, size] = Object.entries(SHOWN_UNITS).find(([, size]) => ms % size === 0)!;
  return `${ms / size}${unit}`;
}
