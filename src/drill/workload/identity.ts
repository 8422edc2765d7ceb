/**
 * Every request of a drill says which request of the load caused it, and by which calls. Chance is a function of
 * that and of the seed, never of timing, so the same requests fail in every run and on every runner.
 */
import type { Headers } from "./transport.ts";

/** The same on every attempt of a call, whoever retries. */
export const IDENTITY_HEADER = "drill-request";
/** The endpoints that are already serving on the way here. */
export const TRAIL_HEADER = "drill-trail";
/** Picks the retry policy of a call. Like any header that a route matches on, it is the same in every request. */
export const ROUTE_HEADER = "drill-route";
/** SERVICE/REPLICA of the app that makes the call. */
export const CALLER_HEADER = "drill-caller";

/** Real calls are often equal, and these would tell them apart. Both runners keep them from the filter. */
export const HIDDEN_HEADERS = [IDENTITY_HEADER, TRAIL_HEADER, CALLER_HEADER];

export interface Identity {
  /** The number of the load's request, from 0. */
  root: number;
  /** A hash of the calls and attempts that lead here. */
  branch: number;
}

export function formatIdentity({ root, branch }: Identity): string {
  return `${root}:${branch}`;
}

export function parseIdentity(header: string | null | undefined): Identity | undefined {
  const match = /^(\d{1,15}):(\d{1,10})$/.exec(header ?? "");
  return match ? { root: Number(match[1]), branch: Number(match[2]) } : undefined;
}

/** 32 well-mixed bits: MurmurHash3's finalizer after each part. */
export function hash(...parts: number[]): number {
  let state = 0;
  for (const part of parts) {
    state = (state + 0x9e3779b9) ^ part;
    state = Math.imul(state ^ (state >>> 16), 0x85ebca6b);
    state = Math.imul(state ^ (state >>> 13), 0xc2b2ae35);
    state ^= state >>> 16;
  }
  return state >>> 0;
}

/** Keeps the draws for different purposes apart. */
export const Purpose = { fault: 1, key: 2, share: 3, trace: 4, span: 5, job: 6, jitter: 7 } as const;

/** From 0 up to 1. */
export function fraction(...parts: number[]): number {
  return hash(...parts) / 2 ** 32;
}

/** True for this share of all parts. */
export function chance(share: number, ...parts: number[]): boolean {
  return share >= 1 || fraction(...parts) < share;
}

const scratch = Buffer.alloc(16);

/** Up to four words of 32 bits. */
export function hex(words: number, nextWord: (index: number) => number): string {
  for (let index = 0; index < words; index++) scratch.writeUInt32BE(nextWord(index), 4 * index);
  return scratch.toString("hex", 0, 4 * words);
}

export function newTraceId(...parts: number[]): string {
  return hex(4, (word) => hash(word, Purpose.trace, ...parts));
}

export function traceIdOf(headers: Headers): string | undefined {
  return headers.traceparent?.slice(3, 35);
}

export function traceparent(traceId: string, ...spanParts: number[]): string {
  const span = hash(Purpose.span, ...spanParts);
  return `00-${traceId}-${hex(2, (word) => hash(word, span))}-01`;
}

const GENERATION_SIZE = 250_000;

/** Numbers the arrivals of each call. It forgets calls that are long past, so that its size is bounded. */
export class Arrivals {
  #recent = new Map<string, number>();
  #older = new Map<string, number>();

  next(call: string): number {
    const count = (this.#recent.get(call) ?? this.#older.get(call) ?? 0) + 1;
    if (this.#recent.size >= GENERATION_SIZE)
      [this.#older, this.#recent] = [this.#recent, new Map<string, number>()];
    this.#recent.set(call, count);
    return count;
  }
}
