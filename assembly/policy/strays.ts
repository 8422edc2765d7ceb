// A lost packet or a stuck connection makes some attempts hang while the rest are answered at once. Retries cure
// such stray timeouts as they do errors. An overload looks different: every answer has waited in the same queue,
// and so comes close to the timeout.

import { CallReport } from "./call-report";
import { MILLISECOND } from "./time";

/** One bit for each of the last calls, the latest lowest: whether it was answered long before the timeout. */
export type PromptAnswers = u16;
/** How long one attempt may take, in milliseconds. 0 until a call has shown it. */
export type Patience = u32;

/** How many timeouts one cure of a timeout excuses from the guard. The retry bucket still counts them. */
export const EXCUSES_PER_CURE: u8 = 32;
/** While timeouts may be strays, the guard looks for such a cure far more often. */
export const CALLS_PER_PROBE_OF_STRAYS = 4;

export function nextPatience(patience: Patience, call: CallReport): Patience {
  return call.timedOutInRetries ? millisecondsOf(call) / <u32>(call.retries + 1) : patience;
}

export function nextPromptAnswers(
  answers: PromptAnswers,
  call: CallReport,
  patience: Patience,
): PromptAnswers {
  const isPrompt = call.succeeded && (patience == 0 || millisecondsOf(call) <= patience / 3);
  return (answers << 1) | (isPrompt ? 1 : 0);
}

/** Where hops share one timeout, the caller has left by the time that a retry succeeds. That cures nothing. */
export function curesTimeout(call: CallReport, patience: Patience): bool {
  return call.isCure && call.wasAwaited && patience != 0 && millisecondsOf(call) >= patience - patience / 4;
}

function millisecondsOf(call: CallReport): u32 {
  return <u32>(max(call.ended - call.began, 0) / MILLISECOND);
}
