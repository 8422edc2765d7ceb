// One budget for each dependency, in shared data, so that the ratio holds whatever the number of workers.

import { scratch } from "../bytes/arena";
import { Cell, MAX_TRIES, Table } from "../host/shared";
import { Budget } from "../policy/budget";

function budgetIn(cell: Cell): Budget {
  const stored = cell.record<Budget>();
  if (stored != null) return stored;
  const budget = scratch<Budget>();
  budget.open();
  return budget;
}

/** Returns whether the call may be retried. */
export function depositForCall(dependency: i32, percent: f64): bool {
  let tries = 0;
  while (true) {
    const cell = Cell.read(Table.Budget, dependency);
    const budget = budgetIn(cell);
    budget.deposit(percent);
    if (cell.writeRecord(budget) || ++tries == MAX_TRIES) return budget.allowsRetries;
  }
}

export function withdrawForCall(dependency: i32, retries: i32, succeededAtOnce: bool): void {
  for (let tries = 0; tries < MAX_TRIES; tries++) {
    const cell = Cell.read(Table.Budget, dependency);
    const budget = budgetIn(cell);
    budget.withdraw(retries, succeededAtOnce);
    if (cell.writeRecord(budget)) return;
  }
}
