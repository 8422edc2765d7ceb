// Balances beside a destination's health: its fixed `retryBudget`, and at a gateway each failing client's share.

import { Table } from "../host/shared";
import { Switches } from "../policy/admit";
import { afterCall, holdsOne } from "../policy/bucket";
import { Call, Report } from "../policy/call";
import { Health } from "../policy/health";
import { envoysRetries, nextRetries } from "../policy/learn";
import { isRecent, Time } from "../policy/time";
import { BUDGET, JUST_NOW, RETRIES, SUCCESSES_THAT_CLEAR_DEBT } from "../policy/tuning";
import { Slot } from "./slot";

/** This layout is stored. */
@unmanaged
class Account {
  balance: f64 = 0;
  lastFailure: Time = 0;
  successesInARow: i32 = 0;
}

export function isOverBudget(destination: u64): bool {
  const slot = Slot.open<Account>(Table.Budget, destination);
  return !slot.isNew && !holdsOne(slot.record.balance);
}

/** Returns whether it is spent. */
export function chargeBudget(key: u64, percent: f64, health: Health, call: Call, report: Report): bool {
  const slot = Slot.open<Account>(Table.Budget, key);
  const isFromLastOutage = call.began < health.recoveredAt;
  const price = ((isFromLastOutage ? 0 : envoysRetries(call, report)) - percent / 100) * report.weight;
  while (true) {
    const budget = slot.record;
    budget.balance = afterCall(BUDGET, slot.isNew ? BUDGET.start : budget.balance, 0, 0, price);
    budget.successesInARow = report.succeeded && report.retries == 0 ? budget.successesInARow + 1 : 0;
    const isForgiven = isFromLastOutage || budget.successesInARow >= SUCCESSES_THAT_CLEAR_DEBT;
    if (isForgiven) budget.balance = max(budget.balance, 0);
    const isSpent = !holdsOne(budget.balance);
    // A sample is evidence enough to wake the sidecar, but not to take retries away.
    if (isSpent && call.admittedBy == 0) budget.balance = BUDGET.start;
    if (slot.commit(report.ended)) return isSpent;
  }
}

/** A client has a balance of its own while it keeps failing. It starts at half of a bucket's, and leaves the rest. */
function shareIn(share: Account, health: Health, time: Time): f64 {
  const isCurrent = isRecent(share.lastFailure, JUST_NOW, time) && share.lastFailure >= health.recoveredAt;
  return isCurrent ? share.balance : RETRIES.start / 2;
}

export function isOverShare(call: Call, health: Health): bool {
  const share = Slot.open<Account>(Table.Share, call.admittedBy + call.client).record;
  return !holdsOne(shareIn(share, health, call.began));
}

/** Returns whether the client had spent its share before this call. */
export function chargeShare(key: u64, health: Health, call: Call, report: Report, switches: Switches): bool {
  const slot = Slot.open<Account>(Table.Share, key + call.client);
  while (!slot.isNew || !report.succeeded) {
    const before = shareIn(slot.record, health, report.ended);
    slot.record.balance = nextRetries(before, health, call, report, switches);
    if (!report.succeeded) slot.record.lastFailure = report.ended;
    if (slot.commit(report.ended)) return !holdsOne(before);
  }
  return false;
}
