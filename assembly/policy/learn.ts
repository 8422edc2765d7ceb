// The only writers of a destination's health: `learn` for a call that has ended, and two for steps before that.

import { Switches } from "./admit";
import { afterCall } from "./bucket";
import { Admission, Call, Kind, Report } from "./call";
import { Fault } from "./fault";
import { Health } from "./health";
import { Outcome } from "./outcome";
import { average, nextTrouble } from "./scores";
import { isRecent, Time } from "./time";
import * as tuning from "./tuning";

/**
 * A call pays when it ends. Where failures are slow, one retry in the bucket would so let every call retry until the
 * first is back. So while the destination is down, a call that may cost something leaves a deposit.
 */
export function learnSent(health: Health, call: Call, switches: Switches, now: Time): void {
  const isFull = health.isOverloaded(now) || (health.fault.saysOverloaded && health.hasJustFailed(now));
  const mayCost = call.isRetry
    ? isFull || health.isDown(call.client, now)
    : call.admission != Admission.Deny && health.isFailing(call.client);
  const isCostly = health.timesOut(now) || health.isSilent(now) || health.fault.saysOverloaded;
  const deposit = isCostly ? tuning.PRICE_OF_WASTE : switches.retryBucket ? 1.0 : 0.0;
  const retries = health.retriesAt(now);
  call.deposit = <f32>(mayCost && !call.isOverShare ? min(deposit, retries - tuning.RETRIES.floor) : 0);
  health.retries = retries - call.deposit;
  health.lifts = health.liftsAt(now);
  health.lastSent = now;
  if (health.unanswered == 0) health.silentSince = now;
  if (call.client == 0 || call.client != health.lastSender) health.unanswered = countUp(health.unanswered, 1);
  health.lastSender = call.client;
}

/** A stream that has begun well may stay open for hours, and shows already that calls get through. */
export function learnWithdrawn(health: Health, call: Call, isAnswering: bool): void {
  returnDeposit(health, call);
  health.unanswered = isAnswering ? 0 : countUp(health.unanswered, -1);
  if (isAnswering) health.isAnswering = true;
}

export function learn(health: Health, call: Call, report: Report, switches: Switches): void {
  health.lastSent = max(health.lastSent, call.began);
  returnDeposit(health, call);
  const retries = nextRetries(health.retries, health, call, report, switches);
  // A client past its share costs the bucket nothing, and earns back what its share will spend.
  const earned = min(health.retries + (call.isRetry ? 0 : tuning.RETRIES.perCall), tuning.RETRIES.start);
  // Calls that were in flight when an outage ended make no debt: their retries are what ended it for them.
  if (call.began >= health.recoveredAt)
    health.retries = call.isOverShare ? max(max(retries, earned), health.retries) : retries;
  health.lifts = nextLifts(health, call, report);
  const fault = report.fault;
  if (fault == null) learnSuccess(health, call, report);
  else learnFailure(health, call, report, fault);
}

function returnDeposit(health: Health, call: Call): void {
  health.retries = min(health.retries + call.deposit, tuning.RETRIES.cap);
}

/** A balance of retries after a call: the destination's, or one client's share of it. */
export function nextRetries(balance: f64, health: Health, call: Call, report: Report, on: Switches): f64 {
  const made = envoysRetries(call, report) + (call.isRetry ? 1 : 0);
  const fault = report.fault;
  const isTimeout = timedOut(health, call, report);
  // A timeout among prompt answers is a lost packet or a stuck connection, and no worse than an error.
  const isPrompt = health.latencySamples > 0 && health.wasUpLately(report.ended) && !health.isSlow;
  const isStray = isPrompt && !health.areRetriesWasted(call.client, report.ended);
  const isWaste = (isTimeout && !isStray) || (fault != null && fault.saysOverloaded);
  const price = isWaste ? tuning.PRICE_OF_WASTE : on.retryBucket || isTimeout ? 1.0 : 0.0;
  const cures = made > 0 && isUseful(health, report) ? report.weight : 0;
  const calls = call.kind == Kind.First && !isWaste ? report.weight : 0;
  const relief = balance < 0 && isUseful(health, report) ? tuning.DEBT_RELIEF : 0;
  return afterCall(tuning.RETRIES, balance + relief, calls, cures, made * price * report.weight);
}

/** In `observe`, a call that would have been denied its retries counts as if it had been. */
export function envoysRetries(call: Call, report: Report): i32 {
  return call.admission == Admission.Deny ? 0 : report.retries;
}

/** An app also cancels hedges, and the siblings of a call that failed. Those it cancels sooner. */
export function timedOut(health: Health, call: Call, report: Report): bool {
  if (report.outcome != Outcome.Cancelled) return report.outcome == Outcome.Timeout;
  const isRetry = call.isRetry || report.retries > 0;
  return report.ended - call.began > (isRetry ? health.patience / <Time>tuning.SILENT : health.patience);
}

/** In an overload a retry may succeed, but only in another request's place, or when nobody waits for it any more. */
function isUseful(health: Health, report: Report): bool {
  const isLate = report.hasCallerLeft && health.timesOut(report.ended);
  const isLull = isRecent(health.lastOverload, tuning.LULL, report.ended);
  return report.succeeded && !isLate && !isLull && !health.isOverloaded(report.ended);
}

function nextLifts(health: Health, call: Call, report: Report): f64 {
  const fault = report.fault;
  const usedLift =
    (call.admission == Admission.Lift && report.retries > 0) || (call.isRetry && call.repeatsUnclaimed);
  const price = usedLift && !call.isOverShare && (fault == null || fault.wasUnclaimed) ? 1 : 0;
  const cures = usedLift && isUseful(health, report) ? 1 : 0;
  return afterCall(tuning.LIFTS, health.lifts, fault == null ? report.weight : 0, cures, price);
}

function learnSuccess(health: Health, call: Call, report: Report): void {
  const time = report.ended;
  const followsUnclaimed = health.failuresInARow > 0 && health.fault.wasUnclaimed;
  // A lift may have hidden an unclaimed error, and those must not be forgotten while lifts cure them.
  if (followsUnclaimed || (call.admission == Admission.Lift && report.retries > 0))
    health.lastWayRound = time;
  if (report.hasCallerLeft && health.timesOut(time)) health.lastLateCure = time;
  if (report.retries == 0) learnLatency(health, <f64>(time - call.began), time);

  // A service that said "overloaded" lets some calls in all the time.
  const endsOutage = <i32>health.failuresInARow >= 2 * tuning.RUN && !health.fault.saysOverloaded;
  health.successesInARow = countUp(health.successesInARow, report.weight);
  if (isUseful(health, report) && (endsOutage || <i32>health.successesInARow >= tuning.RUN)) {
    health.retries = max(health.retries, tuning.RETRIES.start);
    if (endsOutage) health.lifts = max(health.lifts, tuning.LIFTS.start);
    // A cure does not show that first attempts get through again.
    if (endsOutage && report.retries == 0) health.recoveredAt = time;
  }
  health.failuresInARow = health.failuresOfClient = health.clientsInARow = health.unanswered = 0;
  health.trouble = nextTrouble(health.trouble, false, report.weight);
  health.lastSuccess = max(health.lastSuccess, time);
  health.servedUrl = <u32>call.url;
}

/** What is usual follows a slow-down, but one that comes of an overload only over minutes. */
function learnLatency(health: Health, latency: f64, time: Time): void {
  const samples = min(<i32>health.latencySamples + 1, tuning.USUAL_SAMPLES);
  health.latencySamples = <u16>samples;
  const sinceLast = <f64>min(max(time - health.lastSuccess, 0), tuning.LONG_AGO) / <f64>tuning.LONG_AGO;
  const weight = health.isOverloaded(time) && latency > health.usualLatency ? sinceLast : 1.0 / samples;
  health.usualLatency += (latency - health.usualLatency) * weight;
  // One straggler is no queue.
  const clipped = min(latency, tuning.SILENT * (health.usualLatency + tuning.NOISE));
  health.recentLatency += (clipped - health.recentLatency) / min(samples, tuning.RECENT_SAMPLES);
}

function learnFailure(health: Health, call: Call, report: Report, fault: Fault): void {
  const isTimeout = timedOut(health, call, report);
  health.lastFailure = report.ended;
  if (report.outcome == Outcome.Cancelled && !isTimeout) return;
  if (isTimeout) health.lastTimeout = report.ended;
  health.fault.become(fault);
  health.trouble = nextTrouble(health.trouble, true, 1);
  health.successesInARow = 0;
  health.isAnswering = false;
  const isSameClient = health.failuresInARow > 0 && call.client == health.lastClient;
  if (!isSameClient) health.clientsInARow = countUp(health.clientsInARow, 1);
  health.failuresOfClient = isSameClient ? countUp(health.failuresOfClient, 1) : 1;
  health.failuresInARow = countUp(health.failuresInARow, 1);
  health.lastClient = call.client;

  // A full service turns a call away before its queue, or lets it time out there. A flaky one fails after the work.
  const wasTurnedAway = <f64>(report.ended - call.began) / (report.retries + 1) < health.recentLatency / 2;
  const looksFull = isTimeout || fault.isFirm || (wasTurnedAway && !fault.isFromBelow);
  health.strain = average(health.strain, looksFull, tuning.RECENT_SAMPLES);
  if (health.isOverloaded(report.ended)) health.lastOverload = report.ended;
  if (report.showsPolicy && fault.wasUnclaimed)
    health.retriedCodes = withCode(health.retriedCodes, fault.code, report.isCoveredByPolicy);
}

/** Puts a status first among the two that are kept, or takes it out. */
function withCode(codes: u32, code: u32, isRetried: bool): u32 {
  const first = codes & 0xffff;
  const others = first == code ? codes >> 16 : codes >> 16 == code ? first : codes;
  return isRetried ? (others << 16) | code : others;
}

function countUp(count: u8, more: i32): u8 {
  return <u8>max(min(<i32>count + more, 255), 0);
}
