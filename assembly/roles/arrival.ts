// How a call through Envoy's router ended: what that teaches about its dependency, and whether a failure is settled.

import { scratch } from "../bytes/arena";
import { Mode } from "../config/config";
import { Headers, Section } from "../host/headers";
import { attemptCount, responseFlags } from "../host/properties";
import * as marks from "../http/marks";
import { Header } from "../http/names";
import { Origin } from "../http/origin";
import { includesCode } from "../http/request-marks";
import { keepOrigin } from "../link/failed-call";
import { hasCallerLeft } from "../link/ledger";
import { Link } from "../link/link";
import { Admission, Kind, Report } from "../policy/call";
import { Fault } from "../policy/fault";
import {
  Flag,
  gotNoAnswer,
  hadItsChance,
  Outcome,
  outcomeOfFailure,
  wasMeantForUpstream,
} from "../policy/outcome";
import { Time } from "../policy/time";
import { Reason, REASON_NAMES, reasonOfCall } from "../policy/verdict";
import { Cure, Mechanism, Metric } from "../state/metrics";
import { Departure } from "./departure";
import { isExplaining } from "./explanation";
import { isBreakerOverflow } from "./stream";

/** What is known of a call that failed or was cancelled. */
@unmanaged
export class Failure {
  ended: Time = 0;
  fault: Fault = changetype<Fault>(0);
  /** As it would be sent on from here. */
  origin: Origin = changetype<Origin>(0);
  /** By Envoy or the app, and by Envoy. */
  wasRetried: bool = false;
  hadLaterAttempts: bool = false;
  /** Settled without the app's own repeats, and no restart that they could outlast. */
  callsForStop: bool = false;
}

/** Returns whether it counted: false for an exempt call, one that was not sampled, and the proxy's own reply. */
export function countSuccess(departure: Departure, link: Link | null): bool {
  const stream = departure.stream;
  const limiter = departure.limiter;
  const call = limiter.call;
  if (stream.weight == 0) return false;
  const attempts = attemptCount();
  if (!concernsDependency(departure, 0, attempts)) return false;

  const report = stream.report(Outcome.Success, attempts - 1, null);
  const mayBeCure = attempts > 1 || call.isRetry;
  report.hasCallerLeft = mayBeCure && link != null && hasCallerLeft(link, report.ended);
  limiter.end(departure.dependency, report);
  count(
    departure,
    attempts > 1 || call.isRepeat ? Outcome.Recovered : Outcome.Success,
    report.weight,
    attempts,
  );

  const wouldBeDenied = call.admission == Admission.Deny && attempts > 1;
  if (wouldBeDenied) countRemoved(departure, limiter.mechanism, attempts - 1, Mode.Observe);
  const wouldBeLost = wouldBeDenied || call.admission == Admission.Answer;
  const cure = wouldBeLost ? Cure.Denied : departure.isLifted ? Cure.Lifted : Cure.Plain;
  if (attempts > 1 || wouldBeLost)
    stream.plugin.metrics.add(Metric.Cures, report.weight, departure.dependency.index, cure, stream.mode);
  return true;
}

/** The app stopped waiting. Null if that says nothing about a dependency. */
export function countCancelled(departure: Departure): Failure | null {
  const attempts = attemptCount();
  if (!concernsDependency(departure, 0, attempts)) return null;
  const sent = Origin.of(departure.dependency.ownerName, Reason.Unretried, 0, 0);
  const fault = scratch<Fault>();
  keepOrigin(fault, sent);
  const report = departure.stream.report(Outcome.Cancelled, attempts - 1, fault);
  departure.limiter.end(departure.dependency, report);
  return conclude(departure, report, fault, sent, attempts);
}

/** `response` is null for an answer that was cut short. Null if the failure says nothing about a dependency. */
export function countFailure(departure: Departure, response: Headers | null): Failure | null {
  const stream = departure.stream;
  const config = stream.plugin.config;
  const call = departure.limiter.call;
  const flags = responseFlags();
  const attempts = attemptCount();
  if (!concernsDependency(departure, flags, attempts)) return null;

  const isOverflow = isBreakerOverflow(flags);
  const outcome = outcomeOfFailure(flags, attempts, isOverflow);
  const sent = readOrigin(departure, response);
  const isUnclaimed = response != null && marks.isUnclaimed(response);
  // In `observe` the verdict travels in the origin alone, and only other observers act on it.
  const wouldBeUnclaimed = sent.reason == Reason.Passed && !isUnclaimed;
  const fault = stream.describe(response, sent);
  fault.wasUnclaimed = isUnclaimed || (wouldBeUnclaimed && !stream.isEnforcing);
  const mayObey = config.ownership && config.obeyStopSignals && !fault.wasUnclaimed;
  const obeysStop = response != null && marks.hasStopSignal(response) && mayObey;
  if (obeysStop) stream.plugin.metrics.add(Metric.StopSignalsObeyed, 1, config.role, stream.mode);
  const saidStop = fault.wasUnclaimed || obeysStop;
  const reached = outcome != Outcome.Unreached || !config.handUpUnreached;
  fault.reason = reasonOfCall(saidStop, reached, true, true);
  fault.isFirm = sent.isFirm || obeysStop || fault.saysOverloaded || isCalledFirm(departure, response);

  const report = stream.report(outcome, attempts - 1, fault);
  report.showsPolicy = response != null && isCalleesOwn(response, flags, isOverflow);
  report.isCoveredByPolicy = (flags & (Flag.RetriesExhausted | Flag.Overflow)) != 0;
  const health = departure.limiter.end(departure.dependency, report);

  const isDenied = call.admission == Admission.Deny && stream.isEnforcing;
  const isRepeat = call.isRepeat && config.countAppRetries;
  const hadChance = hadItsChance(flags, attempts, isDenied, isOverflow);
  const isInTrouble = health.trouble >= config.calmBelow;
  fault.reason = reasonOfCall(saidStop, reached, hadChance || isRepeat, isInTrouble);
  const meetsQueue = health.isOverloaded(report.ended) || (outcome == Outcome.Timeout && health.isSlow);
  fault.isFirm = config.switches.lifts && (fault.isFirm || (sent.hops == 0 && meetsQueue));
  if (isRepeat) stream.plugin.metrics.add(Metric.AppRetries, 1, departure.dependency.index);
  const isVetoWanted = !config.switches.lifts || includesCode(departure.vetoCodes, fault.code);
  const wouldBeVetoed = wouldBeUnclaimed && isVetoWanted && (sent.isFirm || !departure.isLifted);
  countRetriesRemoved(departure, response, wouldBeVetoed, flags, attempts);

  if (response != null)
    stream.noteForAccessLog(
      fault.reason == Reason.Passed ? "settled" : "unsettled",
      REASON_NAMES[fault.reason],
      sent.toBytes(),
    );
  if (isExplaining()) {
    const line = departure
      .explain("verdict")
      .word("reason", REASON_NAMES[fault.reason])
      .count("status", stream.status);
    line.count("attempts", attempts).flag("said_stop", saidStop).flag("reached", reached);
    line.flag("had_chance", hadChance).flag("firm", fault.isFirm).health(health, call).write();
  }
  const failure = conclude(departure, report, fault, sent, attempts);
  failure.callsForStop =
    reasonOfCall(saidStop, reached, hadChance, isInTrouble) == Reason.Passed &&
    !departure.mayBeRestart(health);
  return failure;
}

export function countRemoved(departure: Departure, mechanism: Mechanism, retries: i32, mode: Mode): void {
  if (retries > 0)
    departure.stream.plugin.metrics.add(
      Metric.RetriesRemoved,
      retries,
      departure.dependency.index,
      mechanism,
      mode,
    );
}

function concernsDependency(departure: Departure, flags: u32, attempts: i32): bool {
  if (!wasMeantForUpstream(flags, attempts)) {
    departure.limiter.withdraw(departure.stream.began);
    return false;
  }
  departure.findDependency();
  return !departure.isExempt;
}

function conclude(departure: Departure, report: Report, fault: Fault, sent: Origin, attempts: i32): Failure {
  const wasRetried =
    attempts > 1 || (departure.limiter.call.isRepeat && departure.stream.plugin.config.countAppRetries);
  count(departure, report.outcome, 1, attempts);
  departure.limiter.keep(departure.dependency, fault, report.ended);
  const failure = scratch<Failure>();
  failure.ended = report.ended;
  failure.fault = fault;
  failure.wasRetried = wasRetried;
  failure.hadLaterAttempts = report.retries > 0;
  failure.origin = sent.oneHopUp(fault.reason, wasRetried);
  failure.origin.isFirm = fault.isFirm;
  return failure;
}

function count(departure: Departure, outcome: Outcome, calls: i32, attempts: i32): void {
  const metrics = departure.stream.plugin.metrics;
  const dependency = departure.dependency.index;
  const call = departure.limiter.call;
  metrics.add(Metric.Calls, calls, dependency, outcome);
  metrics.add(Metric.Attempts, calls * attempts, dependency, outcome);
  if (call.isRepeat)
    metrics.add(Metric.Repeats, 1, dependency, call.kind == Kind.Proven ? Kind.Proven : Kind.Likely);
}

/** What the callee says of its error. If it says nothing, or is outside the mesh, the error is its own. */
function readOrigin(departure: Departure, response: Headers | null): Origin {
  const dependency = departure.dependency;
  const sent = response != null && !dependency.isExternal ? Origin.parse(response.get(Header.Origin)) : null;
  if (sent == null) return Origin.of(dependency.ownerName, Reason.Own, 0, 0);
  if (sent.hops == 0) dependency.noteServedBy(sent.owner, departure.stream.plugin.metrics);
  return sent;
}

/** A callee that vetoes despite a lift knows no lifts, and so has dropped any mark of overload from below. */
function isCalledFirm(departure: Departure, response: Headers | null): bool {
  return (
    response != null &&
    (response.has(Header.Overloaded) || (departure.isLifted && marks.hasOurVeto(response)))
  );
}

/** Whether Envoy's retry policy has judged the response by the status that the callee gave it. */
function isCalleesOwn(response: Headers, flags: u32, isOverflow: bool): bool {
  return (
    response.section == Section.ResponseHeaders &&
    !response.has(Header.Veto) &&
    !gotNoAnswer(flags, isOverflow)
  );
}

function countRetriesRemoved(
  departure: Departure,
  response: Headers | null,
  wouldBeVetoed: bool,
  flags: u32,
  attempts: i32,
): void {
  const dependency = departure.dependency;
  const limiter = departure.limiter;
  const isExhausted = (flags & Flag.RetriesExhausted) != 0;
  const isLimited = limiter.call.admission == Admission.Deny;
  if (isExhausted) dependency.mostAttempts = max(dependency.mostAttempts, attempts);
  const retriesLeft = dependency.mostAttempts - attempts;
  if (response != null && marks.hasOurVeto(response))
    countRemoved(departure, Mechanism.Veto, retriesLeft, Mode.Enforce);
  else if (isLimited && departure.stream.isEnforcing)
    countRemoved(departure, limiter.mechanism, isExhausted ? retriesLeft : 0, Mode.Enforce);
  else if (wouldBeVetoed) countRemoved(departure, Mechanism.Veto, attempts - 1, Mode.Observe);
  else if (isLimited) countRemoved(departure, limiter.mechanism, attempts - 1, Mode.Observe);
}
