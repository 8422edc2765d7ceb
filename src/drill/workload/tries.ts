/** The retry loop of an app or an end client. */
import type { AppPolicy, Target } from "../scenario/types.ts";
import { fraction, hash, hex, Purpose } from "./identity.ts";
import { asksNotToRetry, requestTo, retryAfterMs, retryCounter } from "./messages.ts";
import {
  type Cancel,
  type Clock,
  type Handler,
  type Headers,
  type Response,
  succeeded,
  withTimeout,
} from "./transport.ts";

/** Of a tracer that no filter has heard of. */
const CHANGING_HEADER = "x-acme-span";
/** Node's timers hold no more. */
const LONGEST_PAUSE_MS = 2 ** 31 - 1;

export interface Errand {
  to: Target;
  /** What the call is about. Every try has it in its URL, if the target's URLs hold keys. */
  key: string;
  policy: AppPolicy;
  /** Decides the jitter and the changing header. */
  seed: number;
  /** A new object for each try, counted from 1. */
  headers: (attempt: number) => Headers;
}

function pauseMs({ policy, seed }: Errand, attempt: number, response: Response): number {
  const fullMs = Math.min(
    policy.backoffMs * policy.multiplier ** (attempt - 1),
    policy.maxBackoffMs,
    LONGEST_PAUSE_MS,
  );
  const ms = fullMs * (1 - policy.jitter * fraction(Purpose.jitter, seed, attempt));
  return policy.obeysRetryAfter ? retryAfterMs(response) + ms : ms;
}

export function keepTrying(errand: Errand, send: Handler, clock: Clock, done: (ok: boolean) => void): Cancel {
  const { to, key, policy, seed } = errand;
  const sendTry = policy.timeoutMs === undefined ? send : withTimeout(send, clock, policy.timeoutMs);
  let cancelTry: Cancel | undefined;
  let cancelPause: Cancel | undefined;
  const attempt = (number: number): void => {
    const headers = errand.headers(number);
    if (policy.counter) Object.assign(headers, retryCounter(to.protocol, number, policy.attempts));
    if (policy.changingHeader) headers[CHANGING_HEADER] = hex(2, (word) => hash(word, seed, number));
    cancelTry = sendTry(requestTo(to, key, headers), (response) => {
      const ok = succeeded(response);
      if (ok || number === policy.attempts || (policy.obeysStopSignals && asksNotToRetry(response)))
        return done(ok);
      cancelPause = clock.after(pauseMs(errand, number, response), () => attempt(number + 1));
    });
  };
  attempt(1);
  return () => {
    cancelTry?.();
    cancelPause?.();
  };
}
