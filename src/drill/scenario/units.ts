import { z } from "zod";

/** A point in a run: so many milliseconds after the load began, or so many requests into it. */
export type Mark = { ms: number } | { requests: number };

const NUMBER = String.raw`\d+(?:\.\d+)?`;
const TIME = `${NUMBER} ?(?:ms|s|m)`;
const MS_PER_UNIT: Record<string, number> = { ms: 1, s: 1000, m: 60_000 };
const MAX_MS = 24 * 60 * 60_000;

export function toMs(duration: string): number {
  return parseFloat(duration) * MS_PER_UNIT[duration.replace(/^[\d. ]+/, "")]!;
}

export function toFraction(share: number | string): number {
  // Through text, because 99.9 / 100 is not the double nearest to 0.999.
  return typeof share === "number" ? share : Number(`${parseFloat(share)}e-2`);
}

export function toMark(mark: string): Mark {
  return mark.includes("request") ? { requests: parseInt(mark) } : { ms: toMs(mark) };
}

function text(pattern: string, wanted: string): z.ZodString {
  const error = `must be ${wanted}`;
  return z.string({ error }).regex(new RegExp(`^(?:${pattern})$`), { error, abort: true });
}

export const Duration = text(TIME, "a time such as 250ms, 2s or 1m")
  .refine((duration) => toMs(duration) <= MAX_MS, "must be at most 24 hours")
  .meta({ id: "duration" });

export const PositiveDuration = Duration.refine((duration) => toMs(duration) >= 1, "must be at least 1ms");

export const MarkText = text(
  `${TIME}|\\d+ requests?`,
  'a time such as 2s, or a count such as "500 requests"',
).meta({
  id: "mark",
  description: 'A time since the load began ("2s"), or a count of requests sent ("500 requests").',
});

const SHARE = "must be a share such as 10% or 0.1";
export const Share = z
  .union(
    [
      z.number().min(0, SHARE).max(1, SHARE),
      z.string().regex(/^(?:100(?:\.0+)?|\d\d?(?:\.\d+)?) ?%$/, SHARE),
    ],
    SHARE,
  )
  .meta({ id: "share" });

const NAME = String.raw`[A-Za-z0-9][\w.-]{0,99}`;
export const Name = text(NAME, "1 to 100 of A-Z a-z 0-9 . _ - and start with a letter or digit").meta({
  id: "name",
});

export const TargetText = text(`${NAME}(?:/${NAME})?`, "SERVICE or SERVICE/ENDPOINT").meta({
  id: "target",
  description: "SERVICE, for its first endpoint, or SERVICE/ENDPOINT.",
});
