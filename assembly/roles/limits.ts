// The timeout guard, the budget and the retry bucket. All act before a call is sent, by allowing it no retries.

import { Config, NO_BUDGET } from "../config/config";
import { CallReport } from "../policy/call-report";
import { CALLS_PER_PROBE, timeoutsForbidRetry } from "../policy/guard";
import { Health } from "../policy/health";
import { CALLS_PER_PROBE_OF_STRAYS } from "../policy/strays";
import { Time } from "../policy/time";
import { depositForCall, settleCall } from "../state/budgets";
import { Dependency } from "../state/dependencies";
import { Mechanism } from "../state/metrics";

/** Accounts for a call that is about to be sent, and returns what takes its retries away, if anything does. */
export function admitCall(
  config: Config,
  dependency: Dependency,
  health: Health,
  path: u32,
  isDispensable: bool,
  time: Time,
): Mechanism {
  if (dependency.standsForMany) return Mechanism.None;
  const isInBudget =
    config.budgetPercent == NO_BUDGET || depositForCall(dependency.destination, config.budgetPercent);
  const isSpared = dependency.paths.isSpared(path, isDispensable, time);

  if (config.timeoutGuard && !isSpared && timeoutsForbidRetry(health.timeouts, isDispensable)) {
    const isProbe = !isDispensable && isInBudget && drawProbe(config, dependency, health, time);
    return isProbe ? Mechanism.None : Mechanism.TimeoutGuard;
  }
  if (!isInBudget) return Mechanism.Budget;
  return config.retryBucket && !isSpared && !drawRetry(dependency, health)
    ? Mechanism.Bucket
    : Mechanism.None;
}

/**
 * A call pays when it ends. Where failures are slow, one token would so let all calls retry until the first is
 * back, and an outage would get its retries in bursts. So while nothing succeeds, calls in flight count too.
 */
function drawRetry(dependency: Dependency, health: Health): bool {
  if (health.hasRecentSuccess) return health.retries >= 1;
  if (health.retries - <f32>dependency.unpaidCalls < 1) return false;
  dependency.unpaidCalls++;
  return true;
}

function drawProbe(config: Config, dependency: Dependency, health: Health, time: Time): bool {
  const mayBeStrays = config.retryBucket && health.answersPromptly && health.retries >= 1;
  if (mayBeStrays) return dependency.drawProbe(CALLS_PER_PROBE_OF_STRAYS, time);
  // While no first attempt succeeds, a probe could only show that no retry does.
  return health.hasRecentSuccess && dependency.drawProbe(CALLS_PER_PROBE, time);
}

/** Returns whether the budget still allows retries. */
export function chargeBudget(config: Config, dependency: Dependency, call: CallReport, health: Health): bool {
  if (dependency.standsForMany || config.budgetPercent == NO_BUDGET) return true;
  return settleCall(dependency.destination, call, health, config.budgetPercent);
}
