// The retry budget and the timeout guard. Both act before a call is sent, by allowing it no retries.

import { Config, NO_BUDGET } from "../config/config";
import { hasCallerLeft } from "../link/ledger";
import { Link } from "../link/link";
import { timeoutsForbidRetry } from "../policy/scores";
import { depositForCall, withdrawForCall } from "../state/budgets";
import { Health } from "../state/health";
import { Mechanism } from "../state/metrics";
import { OTHER } from "../state/names";

/** What takes this call's retries away, if anything does. */
export function limitRetries(config: Config, dependency: i32, link: Link, isUnderRetry: bool): Mechanism {
  // `other` stands for many dependencies, and one of them must not cost the rest their retries.
  if (dependency == OTHER) return Mechanism.None;
  const isInBudget = config.budgetPercent == NO_BUDGET || depositForCall(dependency, config.budgetPercent);
  if (config.timeoutGuard && guardForbidsRetry(dependency, link, isUnderRetry)) return Mechanism.TimeoutGuard;
  return isInBudget ? Mechanism.None : Mechanism.Budget;
}

/** In `observe`, a call that would have been denied its retries is charged as if it had been. */
export function chargeRetries(
  config: Config,
  dependency: i32,
  limit: Mechanism,
  attempts: i32,
  succeeded: bool,
): void {
  if (dependency == OTHER || config.budgetPercent == NO_BUDGET) return;
  withdrawForCall(dependency, limit == Mechanism.None ? max(attempts - 1, 0) : 0, succeeded && attempts == 1);
}

function guardForbidsRetry(dependency: i32, link: Link, isUnderRetry: bool): bool {
  const timeouts = Health.read(dependency).timeouts;
  if (timeoutsForbidRetry(timeouts, isUnderRetry)) return true;
  // Asked last, since it takes a look into the ledger.
  return timeoutsForbidRetry(timeouts, true) && hasCallerLeft(link);
}
