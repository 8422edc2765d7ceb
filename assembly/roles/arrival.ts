// How a call through Envoy's router ended: what that teaches about its dependency, and whether a failure is settled.

import { scratch } from "../bytes";
import { Mode } from "../config/config";
import { Headers, Section } from "../host/headers";
import { attemptCount, isBreakerOverflow, responseFlags } from "../host/properties";
import * as marks from "../http/marks";
import { Header } from "../http/names";
import { Origin } from "../http/origin";
import { FailedCall, keepOrigin } from "../link/failed-call";
import { hasCallerLeft } from "../link/ledger";
import { Link } from "../link/link";
import { Admission, Kind, Report } from "../policy/call";
import { Fault } from "../policy/fault";
import { Flag, gotNoAnswer, hadItsChance, Outcome, outcomeOfFailure, wasSentOn } from "../policy/outcome";
import { Reason, REASON_NAMES, reasonOfCall } from "../policy/verdict";
import { Cure, Mechanism, Metric } from "../state/metrics";
import { findDependency, isPastRestart } from "./departure";
import { isExplaining } from "./explanation";
import { end, withdraw } from "./limiter";
import { keepFailure } from "./recognise";
import { Stream } from "./stream";

/** Returns whether it counted: false for an exempt call, one that was not sampled, and the proxy's own reply. */
export function countSuccess(stream: Stream, link: Link | null): bool {
  const call = stream.call;
  const attempts = stream.weight > 0 ? attemptCount() : 0;
  if (!concernsDependency(stream, 0, attempts)) return false;
  const report = stream.report(Outcome.Success, attempts, null);
  if (link != null && (attempts > 1 || call.isRetry))
    report.hasCallerLeft = hasCallerLeft(link, report.ended);
  end(stream, report);
  count(stream, attempts > 1 || call.isRepeat ? Outcome.Recovered : Outcome.Success, report.weight, attempts);

  // Only in `observe` can a call succeed that way.
  const isLost = call.admission == Admission.Answer || (call.admission == Admission.Deny && attempts > 1);
  if (call.admission == Admission.Deny) stream.count(Metric.RetriesRemoved, attempts - 1, stream.mechanism);
  const cure = isLost ? Cure.Denied : stream.isLifted ? Cure.Lifted : Cure.Plain;
  if (attempts > 1 || isLost) stream.count(Metric.Cures, report.weight, cure);
  return true;
}

/** The app stopped waiting. Null if that says nothing about a dependency. */
export function countCancelled(stream: Stream): FailedCall | null {
  const attempts = attemptCount();
  if (!concernsDependency(stream, 0, attempts)) return null;
  const fault = scratch<Fault>();
  keepOrigin(fault, Origin.of(stream.dependency.ownerName, Reason.Unretried, 0, 0));
  const report = stream.report(Outcome.Cancelled, attempts, fault);
  end(stream, report);
  return conclude(stream, report, fault, attempts);
}

/** `response` is null for an answer that was cut short. Null if the failure says nothing about a dependency. */
export function countFailure(stream: Stream, response: Headers | null): FailedCall | null {
  const config = stream.config;
  const flags = responseFlags();
  const attempts = attemptCount();
  if (!concernsDependency(stream, flags, attempts)) return null;

  const isOverflow = isBreakerOverflow(flags);
  const sent = readOrigin(stream, response);
  const fault = stream.describe(response, sent);
  const report = stream.report(outcomeOfFailure(flags, attempts, isOverflow), attempts, fault);
  const saidStop = response != null && readMarks(stream, response, fault);
  const reached = report.outcome != Outcome.Unreached || !config.handUpUnreached;
  // An answer with a veto, or one that Envoy made up, has not been judged by its status.
  const isJudged =
    response != null && response.section == Section.ResponseHeaders && !response.has(Header.Veto);
  report.showsPolicy = isJudged && !gotNoAnswer(flags, isOverflow);
  report.isCoveredByPolicy = (flags & (Flag.RetriesExhausted | Flag.Overflow)) != 0;
  fault.reason = reasonOfCall(saidStop, reached, true, true);
  const health = end(stream, report);

  const isDenied = stream.call.admission == Admission.Deny && stream.isEnforcing;
  const isRepeat = stream.call.isRepeat && config.countAppRetries;
  const hadChance = hadItsChance(flags, attempts, isDenied, isOverflow);
  const isInTrouble = health.trouble >= config.calmBelow;
  const meetsQueue =
    health.isOverloaded(report.ended) || (report.outcome == Outcome.Timeout && health.isSlow);
  fault.reason = reasonOfCall(saidStop, reached, hadChance || isRepeat, isInTrouble);
  fault.isFirm = config.switches.lifts && (fault.isFirm || (sent.hops == 0 && meetsQueue));
  if (isRepeat) stream.count(Metric.AppRetries, 1, 0);
  const isVetoed = response != null && marks.hasOurVeto(response);
  const wouldBe = response != null && wouldBeVetoed(stream, response, sent, fault);
  countRemoved(stream, isVetoed, wouldBe, (flags & Flag.RetriesExhausted) != 0, attempts);
  if (response != null) stream.noteForAccessLog(fault.reason, REASON_NAMES[fault.reason], sent);
  if (isExplaining) {
    const line = stream.explain("verdict").word("reason", REASON_NAMES[fault.reason]);
    line.count("status", stream.status).count("attempts", attempts).flag("said_stop", saidStop);
    line.flag("reached", reached).flag("had_chance", hadChance).flag("firm", fault.isFirm);
    line.health(health, stream.call).write();
  }
  const failed = conclude(stream, report, fault, attempts);
  const isSettledBelow = reasonOfCall(saidStop, reached, hadChance, isInTrouble) == Reason.Passed;
  failed.callsForStop = isSettledBelow && isPastRestart(stream, health);
  return failed;
}

function concernsDependency(stream: Stream, flags: u32, attempts: i32): bool {
  if (wasSentOn(flags, attempts)) findDependency(stream);
  else withdraw(stream.call, false);
  return wasSentOn(flags, attempts) && !stream.isExempt && !stream.dependency.isExempt;
}

function conclude(stream: Stream, report: Report, fault: Fault, attempts: i32): FailedCall {
  count(stream, report.outcome, 1, attempts);
  keepFailure(stream.call, stream.dependency.destination, fault, report.ended);
  const failed = FailedCall.of(stream.call, stream.dependency, fault, report.ended);
  failed.hadLaterAttempts = attempts > 1;
  failed.wasRetried = attempts > 1 || (stream.call.isRepeat && stream.config.countAppRetries);
  return failed;
}

function count(stream: Stream, outcome: Outcome, calls: i32, attempts: i32): void {
  stream.count(Metric.Calls, calls, outcome);
  stream.count(Metric.Attempts, calls * attempts, outcome);
  if (stream.call.isRepeat) stream.count(Metric.Repeats, 1, max(stream.call.kind, Kind.Likely));
}

/** What the callee says of its error. If it says nothing, or is outside the mesh, the error is its own. */
function readOrigin(stream: Stream, response: Headers | null): Origin {
  const dependency = stream.dependency;
  const sent = response != null && !dependency.isExternal ? Origin.parse(response.get(Header.Origin)) : null;
  if (sent == null) return Origin.of(dependency.ownerName, Reason.Own, 0, 0);
  if (sent.hops == 0) dependency.noteServedBy(sent.owner, stream.metrics);
  return sent;
}

/** Completes the fault from the response's marks. Returns whether they ask for no retry. */
function readMarks(stream: Stream, response: Headers, fault: Fault): bool {
  const config = stream.config;
  // In `observe` the verdict travels in the origin alone, and only other observers act on it.
  fault.wasUnclaimed = marks.isUnclaimed(response) || (fault.wasUnclaimed && !stream.isEnforcing);
  const obeys =
    config.ownership && config.obeyStopSignals && !fault.wasUnclaimed && marks.hasStopSignal(response);
  if (obeys) stream.metrics.add(Metric.StopSignalsObeyed, 1, config.role, stream.mode);
  // A callee that vetoes despite a lift knows no lifts, and so has dropped any mark of overload from below.
  const ignoresLift = stream.isLifted && marks.hasOurVeto(response);
  if (obeys || ignoresLift || response.has(Header.Overloaded)) fault.isFirm = true;
  return fault.wasUnclaimed || obeys;
}

/** Whether a callee that only observes would have sent the veto. */
function wouldBeVetoed(stream: Stream, response: Headers, sent: Origin, fault: Fault): bool {
  const isObserved = sent.reason == Reason.Passed && !marks.isUnclaimed(response);
  return isObserved && stream.isVetoWanted(stream.vetoCodes, fault) && (sent.isFirm || !stream.isLifted);
}

/** In `enforce`, an estimate from the most attempts that a call has used up. In `observe`, those that were made. */
function countRemoved(stream: Stream, isVetoed: bool, wouldBe: bool, ranOut: bool, attempts: i32): void {
  const dependency = stream.dependency;
  if (ranOut) dependency.mostAttempts = max(dependency.mostAttempts, attempts);
  const isDenied = stream.call.admission == Admission.Deny;
  const isReal = isVetoed || (isDenied && stream.isEnforcing);
  const retries = !isReal ? attempts - 1 : isVetoed || ranOut ? dependency.mostAttempts - attempts : 0;
  if (retries <= 0 || !(isReal || isDenied || wouldBe)) return;
  const mechanism = isVetoed || (wouldBe && !isReal) ? Mechanism.Veto : stream.mechanism;
  const mode = isReal ? Mode.Enforce : Mode.Observe;
  stream.metrics.add(Metric.RetriesRemoved, retries, dependency.index, mechanism, mode);
}
