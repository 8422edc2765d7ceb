// One budget for each destination, in shared data, so that the ratio holds whatever the number of workers.

import { scratch } from "../bytes/arena";
import { Cell, MAX_TRIES, Table } from "../host/shared";
import { Budget } from "../policy/budget";
import { CallReport } from "../policy/call-report";
import { Health } from "../policy/health";

function budgetIn(cell: Cell): Budget {
  const stored = cell.record<Budget>();
  if (stored != null) return stored;
  const budget = scratch<Budget>();
  budget.open();
  return budget;
}

/** Returns whether the call may be retried. */
export function depositForCall(destination: i32, percent: f64): bool {
  let tries = 0;
  while (true) {
    const cell = Cell.read(Table.Budget, destination);
    const budget = budgetIn(cell);
    budget.deposit(percent);
    if (cell.writeRecord(budget) || ++tries == MAX_TRIES) return budget.allowsRetries;
  }
}

/** Returns whether the budget allows retries after the call. */
export function settleCall(destination: i32, call: CallReport, health: Health, percent: f64): bool {
  let tries = 0;
  while (true) {
    const cell = Cell.read(Table.Budget, destination);
    const budget = budgetIn(cell);
    if (call.wasAtRest) budget.deposit(percent * call.weight);
    if (health.isFromLastOutage(call) || health.recoveredAt == call.ended) budget.writeOffDebt();
    else budget.withdraw(call.allowedRetries * call.weight, call.succeeded && call.retries == 0);
    const allowsRetries = budget.allowsRetries;
    // A sample is evidence enough to wake the sidecar, but not to take retries away.
    if (call.wasAtRest && !allowsRetries) budget.open();
    if (cell.writeRecord(budget) || ++tries == MAX_TRIES) return allowsRetries;
  }
}
