/** Each function puts a chain through one fault of its leaf. */
import { setTimeout as sleep } from "node:timers/promises";
import { waitFor } from "../../src/drill/envoy/wait.ts";
import { seededRandom } from "../../src/io/random.ts";
import { type Chain, REQUESTS_A_SECOND } from "./chain.ts";
import { type Behaviour, healthy } from "./leaf.ts";
import type { Answer } from "./user.ts";

export interface Figures {
  /** Attempts at the leaf for each request. */
  load: number;
  /** The share of the requests. */
  served: number;
  /** The share of the requests sent some time after the fault has ended. */
  servedAfter?: number;
  /** Each different error that the first app saw. */
  errors: string[];
}

export type Fault = (chain: Chain) => Promise<Figures>;

const shareServed = (answers: Answer[]) => answers.filter(({ isServed }) => isServed).length / answers.length;

const outcomes = (answers: Answer[]) => ({
  served: shareServed(answers),
  errors: [...new Set(answers.filter(({ isServed }) => !isServed).map(({ error }) => error))].sort(),
});

/** The fault lasts until every request has been answered, and the leaf has then had no attempt for `quietMs`. */
function lasting(behaviour: Behaviour, requests: number, quietMs = 0): Fault {
  return async ({ leaf, send }) => {
    Object.assign(leaf, { behaviour, attempts: 0 });
    const answers = await send(requests);
    await waitFor("the last retry", () => performance.now() - leaf.lastAttemptAt >= quietMs, 120);
    const load = leaf.attempts / requests;
    leaf.behaviour = healthy;
    return { load, ...outcomes(answers), servedAfter: shareServed(await send(5)) };
  };
}

export const outage = (requests: number) => lasting(() => false, requests);

/** An app whose caller has given up goes on retrying, with up to a timeout and a pause between its tries. */
export const hang = (requests: number) => lasting(() => new Promise(() => {}), requests, 6000);

/** Half of all attempts fail. */
export function flaky(requests: number): Fault {
  const random = seededRandom(1);
  return lasting(() => random() < 0.5, requests);
}

/** The leaf stops listening for 4 s. The load is that of those seconds. */
export const restart =
  (rate: number): Fault =>
  async (chain) => {
    const count = async () => ({ attempts: await chain.attemptsAtLeafSidecar(), requests: chain.requests() });
    const answers = chain.send(8 * rate, rate);
    await sleep(2000);
    const before = await count();
    chain.leaf.shut();
    await sleep(4000);
    const after = await count();
    chain.leaf.open();
    const load = (after.attempts - before.attempts) / (after.requests - before.requests);
    return { load, ...outcomes(await answers) };
  };

/**
 * The leaf serves one attempt at a time, in order, also if its caller has left. It has twice the capacity that the
 * requests need, but for 10 s it is ten times slower. `servedAfter` is for the requests from 20 s after that.
 */
export const overload: Fault = async ({ leaf, send }) => {
  const [slowFrom, slowUntil, recoveredBy, end] = [2, 12, 32, 35];
  const start = performance.now();
  let freeAt = 0;
  leaf.attempts = 0;
  leaf.behaviour = () => {
    const now = (performance.now() - start) / 1000;
    const beginsAt = Math.max(now, freeAt);
    const slowness = beginsAt >= slowFrom && beginsAt < slowUntil ? 10 : 1;
    freeAt = beginsAt + slowness / (2 * REQUESTS_A_SECOND);
    return sleep(1000 * (freeAt - now), true, { ref: false });
  };
  const answers = await send(end * REQUESTS_A_SECOND);
  const servedAfter = shareServed(answers.slice(recoveredBy * REQUESTS_A_SECOND));
  return { load: leaf.attempts / answers.length, ...outcomes(answers), servedAfter };
};
