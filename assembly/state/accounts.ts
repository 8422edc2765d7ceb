// Balances beside a destination's health: its fixed `retryBudget`, and at a gateway each failing client's share.

import { Table } from "../host/shared";
import { Switches } from "../policy/admit";
import { afterCall, holdsOne } from "../policy/bucket";
import { Call, Report } from "../policy/call";
import { Health } from "../policy/health";
import { envoysRetries, nextRetries } from "../policy/learn";
import { isRecent, Time } from "../policy/time";
import { BUDGET, JUST_NOW, RETRIES } from "../policy/tuning";
import { Slot } from "./slot";

/** This layout is stored. */
@unmanaged
class Budget {
  /** Debt has no floor: calls in flight overdraw together, and a floor would forgive them every time. */
  balance: f64 = 0;
  successesInARow: i32 = 0;
}

const SUCCESSES_THAT_CLEAR_DEBT = 50;

export function isInBudget(destination: u64): bool {
  const slot = Slot.open<Budget>(Table.Budget, destination, 0);
  return slot.isNew || holdsOne(slot.record.balance);
}

/** Envoy's own budget limits the retries in flight, which barely slows fast failures. This one is a rate. */
export function chargeBudget(
  destination: u64,
  percent: f64,
  health: Health,
  call: Call,
  report: Report,
): bool {
  const slot = Slot.open<Budget>(Table.Budget, destination, 0);
  while (true) {
    const budget = slot.record;
    const isFromLastOutage = call.began < health.recoveredAt;
    const price = (isFromLastOutage ? 0 : envoysRetries(call, report)) - percent / 100;
    budget.balance = afterCall(
      BUDGET,
      slot.isNew ? BUDGET.start : budget.balance,
      0,
      0,
      price * report.weight,
    );
    budget.successesInARow = report.succeeded && report.retries == 0 ? budget.successesInARow + 1 : 0;
    if (isFromLastOutage || budget.successesInARow >= SUCCESSES_THAT_CLEAR_DEBT)
      budget.balance = max(budget.balance, 0);
    const allowsRetries = holdsOne(budget.balance);
    // A sample is evidence enough to wake the sidecar, but not to take retries away.
    if (!call.wasAdmitted && !allowsRetries) budget.balance = BUDGET.start;
    if (slot.commit(report.ended)) return allowsRetries;
  }
}

/** A client's own balance, on the bucket's terms. It lasts while the client keeps failing. This layout is stored. */
@unmanaged
class ClientShare {
  balance: f64 = 0;
  lastFailure: Time = 0;
}

function isCurrent(share: ClientShare, health: Health, time: Time): bool {
  return isRecent(share.lastFailure, JUST_NOW, time) && share.lastFailure >= health.recoveredAt;
}

export function hasShare(key: u64, health: Health, time: Time): bool {
  const share = Slot.open<ClientShare>(Table.Share, key, 0).record;
  return !isCurrent(share, health, time) || holdsOne(share.balance);
}

/** Returns what the client had before the call. It starts with half of what a bucket does, and leaves the rest. */
export function chargeShare(key: u64, health: Health, call: Call, report: Report, switches: Switches): f64 {
  const slot = Slot.open<ClientShare>(Table.Share, key, 0);
  while (true) {
    const share = slot.record;
    const isKnown = isCurrent(share, health, report.ended);
    const before = isKnown ? share.balance : RETRIES.start / 2;
    if (!isKnown && report.succeeded) return before;
    share.balance = nextRetries(before, health, call, report, switches);
    if (!report.succeeded) share.lastFailure = report.ended;
    if (slot.commit(report.ended)) return before;
  }
}
