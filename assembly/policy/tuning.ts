// Every number that the limiter goes by. docs/how-it-works.md ends with the same table.

import { Bucket } from "./bucket";
import { MILLISECOND, SECOND, Time } from "./time";

/** What any retry draws on. With no cures it allows one retry in ten calls; one cure in ten pays for them all. */
export const RETRIES: Bucket = { start: 10, cap: 30, floor: -10, perCall: 0.1, perCure: 10, perSecond: 0.5 };
/** What a retry of an unclaimed error draws on too. It lasts while one such retry in three cures. */
export const LIFTS: Bucket = { start: 5, cap: 20, floor: -10, perCall: 0.004, perCure: 3, perSecond: 0.1 };
/** `retryBudget`. The config says what a call earns. A floor would let calls in flight overdraw the rate. */
export const BUDGET: Bucket = { start: 10, cap: 100, floor: -Infinity, perCall: 0, perCure: 0, perSecond: 0 };
/** So many first attempts that succeed in a row write off its debt. */
export const SUCCESSES_THAT_CLEAR_DEBT = 50;
/** What a success pays off. Without retries there is no cure, so debt would hide that they have begun to pay. */
export const DEBT_RELIEF: f64 = 0.5;
/** A retry that times out, or is told "overloaded", held a place that another request needed. */
export const PRICE_OF_WASTE: f64 = 3;

/** So many failures in a row are no bad luck, and so many successes no good luck. */
export const RUN = 8;
/** The most calls that one request can lose to a wrong guess that they are retries. */
export const MAX_GUESSES = 10;

/** How long a failure can be repeated: twice the longest pause that common client libraries make. */
export const JUST_NOW: Time = 16 * SECOND;
/** How long a restart may take, and how long a timeout stays a sign of overload. */
export const BLIP: Time = 5 * SECOND;
/** How long cures earn nothing after an overload. Its queue empties now and then, and they would fill it again. */
export const LULL: Time = 2 * SECOND;
/** How long a sign that only some errors are unclaimed holds, and a slow-down takes to become usual. */
export const LONG_AGO: Time = 300 * SECOND;
/** A busy caller earns by its calls. Time is for one that makes too few, so a shorter pause earns nothing. */
export const SHORT_PAUSE: Time = 200 * MILLISECOND;
/** A repeat that comes sooner has made no pause. */
export const NO_PAUSE: Time = 30 * MILLISECOND;

/** Successes that take this many times their usual latency, and the noise, have waited in a queue. */
export const SLOW: f64 = 1.5;
export const NOISE: f64 = 5_000;
/** With no answer for this many times the usual latency, and the slack, a destination is silent. */
export const SILENT: f64 = 4;
export const SLACK: f64 = 100_000;
/** The usual latency, until a success shows it. */
export const FIRST_LATENCY: f64 = 100_000;
/** How many samples the averages of what is recent, and of what is usual, reach back. */
export const RECENT_SAMPLES = 8;
export const USUAL_SAMPLES = 256;
