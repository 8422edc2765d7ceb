// How a call ended: what that teaches about its dependency, and whether a failure is settled.

import { scratch } from "../bytes/arena";
import { Mode } from "../config/config";
import { Headers } from "../host/headers";
import { attemptCount, responseFlags } from "../host/properties";
import { now } from "../host/system";
import * as marks from "../http/marks";
import { Header } from "../http/names";
import { Origin } from "../http/origin";
import { hasCallerLeft } from "../link/ledger";
import { CallReport } from "../policy/call-report";
import { Health } from "../policy/health";
import {
  Flag,
  hadItsChance,
  isSuccess,
  Outcome,
  outcomeOfFailure,
  timedOutInRetries,
} from "../policy/outcome";
import { saysOverloaded } from "../policy/overload";
import { causeToWake, Wake } from "../policy/rest";
import { Time } from "../policy/time";
import { Reason, REASON_NAMES, reasonOfCall } from "../policy/verdict";
import { updateHealth } from "../state/health";
import { Cure, Mechanism, Metric } from "../state/metrics";
import { Departure } from "./departure";
import { isExplaining } from "./explanation";
import { chargeBudget } from "./limits";
import { isRefusal } from "./stream";

/** What is known of a failed call. */
@unmanaged
export class Failure {
  /** As it would be sent on from here. */
  origin: Origin = changetype<Origin>(0);
  ended: Time = 0;
  /** Without counting the app's own repeats. */
  isSettledBelow: bool = false;
  wasUnclaimed: bool = false;
  /** The dependency is the owner, and answered other calls a moment ago. */
  mayBeBlip: bool = false;
}

export abstract class Call extends Departure {
  /** When the response's headers came. That, and not the end of a long body, tells of a queue. */
  private answered: Time = 0;

  protected noteAnswer(): void {
    if (this.weight > 0 && this.status < 400) this.answered = now();
  }

  /** Returns the dependency's health after it. `countSuccess` must follow. */
  protected learnSuccess(attempts: i32): Health {
    const health = this.learn(this.report(Outcome.Success, attempts));
    const config = this.plugin.config;
    if (attempts == 1 && this.limit == Mechanism.None) this.dependency.noteSuccessAtOnce(this.began);
    if (config.lifts && attempts == 1 && this.status < 400)
      this.dependency.latency.learn(this.answered - this.began, health.trouble >= config.calmBelow);
    return health;
  }

  protected countSuccess(isAppRetry: bool, attempts: i32): void {
    this.count(attempts > 1 || isAppRetry ? Outcome.Recovered : Outcome.Success, attempts);
    if (attempts <= 1) return;
    const isLimited = this.limit != Mechanism.None;
    if (isLimited) this.countRemoved(this.limit, attempts - 1, Mode.Observe);
    const cure = isLimited ? Cure.Denied : this.isLifted ? Cure.Lifted : Cure.Plain;
    this.plugin.metrics.add(Metric.Cures, this.weight, this.dependency.index, cure, this.mode);
  }

  /**
   * The app stopped waiting. If Envoy was retrying by then, the app's deadline has stood in for a timeout. Not so
   * while the same path answers other calls: then it was retrying an error, and a sibling failed or won first.
   */
  protected countCancelled(): void {
    const attempts = attemptCount();
    const call = this.report(Outcome.Cancelled, attempts);
    call.timedOutInRetries =
      attempts > 1 && this.status == 0 && !this.dependency.paths.isAnswering(this.path, call.ended);
    this.learn(call);
    this.count(Outcome.Cancelled, attempts);
  }

  protected countFailure(response: Headers | null, isAppRetry: bool): Failure {
    const config = this.plugin.config;
    const flags = responseFlags();
    const attempts = attemptCount();
    const wasRefused = isRefusal(flags);
    const outcome = outcomeOfFailure(flags, attempts, wasRefused);
    const sent = this.readOrigin(response);
    const isUnclaimed = response != null && marks.isUnclaimed(response);
    // In `observe` the verdict travels in the origin alone, and only other observers act on it.
    const wouldBeUnclaimed = sent.reason == Reason.Passed && !isUnclaimed;

    const call = this.report(outcome, attempts);
    call.wasUnclaimed = isUnclaimed || (wouldBeUnclaimed && !this.isEnforcing);
    call.timedOutInRetries = response != null && timedOutInRetries(flags, attempts, this.isDenied);
    const health = this.learn(call);
    this.count(outcome, attempts);
    this.countRetriesRemoved(response, wouldBeUnclaimed && (sent.isFirm || !this.isLifted), flags, attempts);

    const obeysStop = !call.wasUnclaimed && this.hasStopSignal(response);
    if (obeysStop) this.plugin.metrics.add(Metric.StopSignalsObeyed, 1, config.role, this.mode);
    const saidStop = call.wasUnclaimed || obeysStop;
    const reached = outcome != Outcome.Unreached || !config.handUpUnreached;
    const hadChance = hadItsChance(flags, attempts, this.isDenied, wasRefused);
    const inTrouble = health.trouble >= config.calmBelow;
    const reason = reasonOfCall(saidStop, reached, hadChance || isAppRetry, inTrouble);

    const failure = scratch<Failure>();
    failure.ended = call.ended;
    failure.wasUnclaimed = call.wasUnclaimed;
    failure.isSettledBelow = reasonOfCall(saidStop, reached, hadChance, inTrouble) == Reason.Passed;
    failure.mayBeBlip = !saidStop && health.isAlive(call.ended);
    const layer = attempts > 1 || isAppRetry ? 1 : 0;
    failure.origin = Origin.of(sent.owner, reason, sent.hops + 1, sent.layers + layer);
    failure.origin.isFirm = config.lifts && (obeysStop || this.isFirm(response, sent, outcome, health));

    if (response != null) {
      const verdict = reason == Reason.Passed ? "settled" : "unsettled";
      this.noteForAccessLog(verdict, REASON_NAMES[reason], sent.toBytes());
    }
    if (isExplaining()) {
      const line = this.explainCall("verdict")
        .word("reason", REASON_NAMES[reason])
        .count("status", this.status);
      line.count("attempts", attempts).flag("said_stop", saidStop).flag("reached", reached);
      line.flag("had_chance", hadChance).flag("firm", failure.origin.isFirm).health(health).write();
    }
    return failure;
  }

  protected countRemoved(mechanism: Mechanism, retries: i32, mode: Mode): void {
    if (retries > 0)
      this.plugin.metrics.add(Metric.RetriesRemoved, retries, this.dependency.index, mechanism, mode);
  }

  private report(outcome: Outcome, attempts: i32): CallReport {
    const call = scratch<CallReport>();
    call.began = this.began;
    call.ended = isSuccess(outcome) && this.status < 400 ? this.answered : now();
    call.path = this.path;
    call.outcome = outcome;
    call.retries = max(attempts - 1, 0);
    call.weight = isSuccess(outcome) ? this.weight : 1;
    call.wasAtRest = this.isAtRest;
    call.wasDenied = this.limit != Mechanism.None;
    call.wasLifted = this.isLifted;
    call.wasAwaited = call.isCure && this.plugin.config.retryBucket && !hasCallerLeft(this.link, call.ended);
    return call;
  }

  private learn(call: CallReport): Health {
    const health = updateHealth(this.dependency.destination, call);
    this.dependency.learn(call);
    const isInBudget = chargeBudget(this.plugin.config, this.dependency, call, health);
    const cause = this.plugin.config.rest ? causeToWake(call, health.trouble, isInBudget) : Wake.None;
    if (cause != Wake.None) this.wake(cause, this.dependency.name, call.ended);
    return health;
  }

  private count(outcome: Outcome, attempts: i32): void {
    const calls = isSuccess(outcome) ? this.weight : 1;
    this.plugin.metrics.add(Metric.Calls, calls, this.dependency.index, outcome);
    this.plugin.metrics.add(Metric.Attempts, calls * attempts, this.dependency.index, outcome);
  }

  /** What the callee says of its error. If it says nothing, or is outside the mesh, the error is its own. */
  private readOrigin(response: Headers | null): Origin {
    const dependency = this.dependency;
    const sent =
      response != null && !dependency.isExternal ? Origin.parse(response.get(Header.Origin)) : null;
    if (sent == null) return Origin.of(dependency.ownerName, Reason.Own, 0, 0);
    if (sent.hops == 0) dependency.noteServedBy(sent.owner, this.plugin.metrics);
    return sent;
  }

  private isFirm(response: Headers | null, sent: Origin, outcome: Outcome, health: Health): bool {
    if (sent.isFirm || saysOverloaded(this.status, this.grpcStatus)) return true;
    if (outcome == Outcome.Timeout && !health.answersPromptly) return true;
    if (sent.hops == 0 && this.dependency.latency.isSlow) return true;
    // A callee that vetoes despite a lift knows no lifts, and so has dropped any mark of overload from below.
    return (
      response != null && (response.has(Header.Overloaded) || (this.isLifted && marks.hasOurVeto(response)))
    );
  }

  private hasStopSignal(response: Headers | null): bool {
    const config = this.plugin.config;
    return response != null && config.ownership && config.obeyStopSignals && marks.hasStopSignal(response);
  }

  private countRetriesRemoved(
    response: Headers | null,
    wouldBeVetoed: bool,
    flags: u32,
    attempts: i32,
  ): void {
    const isExhausted = (flags & Flag.RetriesExhausted) != 0;
    if (isExhausted && !this.isDenied) this.dependency.noteExhausted(attempts);
    const retriesLeft = this.dependency.retriesLeftAfter(attempts);
    if (response != null && marks.hasOurVeto(response))
      this.countRemoved(Mechanism.Veto, retriesLeft, Mode.Enforce);
    else if (this.isDenied) this.countRemoved(this.limit, isExhausted ? retriesLeft : 0, Mode.Enforce);
    else if (wouldBeVetoed) this.countRemoved(Mechanism.Veto, attempts - 1, Mode.Observe);
    else if (this.limit != Mechanism.None) this.countRemoved(this.limit, attempts - 1, Mode.Observe);
  }
}
