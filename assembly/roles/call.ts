// A call through Envoy's router, as a sidecar and a gateway both see it: applies the budget and the guard, and
// works out whether a failure is settled.

import { Mode } from "../config/config";
import { scratch } from "../bytes/arena";
import { Bytes } from "../bytes/bytes";
import { Headers } from "../host/headers";
import { attemptCount, responseFlags } from "../host/properties";
import { now } from "../host/system";
import { Time } from "../policy/time";
import * as marks from "../http/marks";
import { Header } from "../http/names";
import { Origin } from "../http/origin";
import { Link } from "../link/link";
import { Flag, hadItsChance, isSuccess, Outcome, outcomeOfFailure } from "../policy/outcome";
import { Reason, REASON_NAMES, reasonOfCall } from "../policy/verdict";
import { Dependency } from "../state/dependencies";
import { Health } from "../state/health";
import { Mechanism, Metric } from "../state/metrics";
import { chargeRetries, limitRetries } from "./limits";
import { isRefusal, Stream } from "./stream";

const NO_RETRIES = Bytes.constant("0");
const NOT_YET_KNOWN = new Dependency(0, false, false);

/** What is known of a failed call. */
@unmanaged
export class Failure {
  /** As it would be sent on from here. */
  origin: Origin = changetype<Origin>(0);
  reason: Reason = Reason.Unretried;
  /** Without counting the app's own repeats. */
  isSettledBelow: bool = false;
  wasUnclaimed: bool = false;
}

export abstract class Call extends Stream {
  protected dependency: Dependency = NOT_YET_KNOWN;
  protected link: Link = new Link();
  protected began: Time = 0;
  private limit: Mechanism = Mechanism.None;

  protected start(request: Headers, isUnderRetry: bool): void {
    this.limit = limitRetries(this.plugin.config, this.dependency.index, this.link, isUnderRetry);
    if (this.isDenied) request.set(Header.MaxRetries, NO_RETRIES);
  }

  protected findDependency(request: Headers): void {
    this.dependency = this.plugin.dependencies.ofCall(request.get(Header.Authority));
    this.began = now();
  }

  protected countSuccess(isAppRetry: bool, attempts: i32): void {
    if (attempts > 1 && this.limit != Mechanism.None)
      this.countRemoved(this.limit, attempts - 1, Mode.Observe);
    this.count(attempts > 1 || isAppRetry ? Outcome.Recovered : Outcome.Success, attempts);
  }

  /** The app stopped waiting. That is no answer, but no reason to think that a retry would be useless. */
  protected countCancelled(): void {
    Health.update(this.dependency.index, Outcome.Cancelled, now());
    this.count(Outcome.Cancelled, attemptCount());
  }

  protected countFailure(response: Headers | null, isAppRetry: bool): Failure {
    const config = this.plugin.config;
    const flags = responseFlags();
    const attempts = attemptCount();
    const wasRefused = isRefusal(flags);
    const outcome = outcomeOfFailure(flags, attempts, wasRefused);
    const health = Health.update(this.dependency.index, outcome, now());
    this.count(outcome, attempts);

    const sent =
      response != null && !this.dependency.isExternal ? Origin.parse(response.get(Header.Origin)) : null;
    const origin = sent != null ? sent : Origin.of(this.dependency.ownerName, Reason.Own, 0, 0);
    const isUnclaimed = response != null && marks.isUnclaimed(response);
    // In `observe` the verdict travels in the origin alone, and only other observers act on it.
    const wouldBeUnclaimed = origin.reason == Reason.Passed && !isUnclaimed;
    this.countRetriesRemoved(response, wouldBeUnclaimed, flags, attempts);

    const failure = scratch<Failure>();
    failure.wasUnclaimed = isUnclaimed || (wouldBeUnclaimed && !this.isEnforcing);
    const saidStop = failure.wasUnclaimed || this.obeysStopSignal(response);
    const reached = outcome != Outcome.Unreached || !config.handUpUnreached;
    const hadChance = hadItsChance(flags, attempts, this.isDenied, wasRefused);
    const inTrouble = health.trouble >= config.calmBelow;
    failure.isSettledBelow = reasonOfCall(saidStop, reached, hadChance, inTrouble) == Reason.Passed;
    failure.reason = reasonOfCall(saidStop, reached, hadChance || isAppRetry, inTrouble);
    const layer = attempts > 1 || isAppRetry ? 1 : 0;
    failure.origin = Origin.of(origin.owner, failure.reason, origin.hops + 1, origin.layers + layer);

    if (response != null) {
      const verdict = failure.reason == Reason.Passed ? "settled" : "unsettled";
      this.noteForAccessLog(verdict, REASON_NAMES[failure.reason], origin.toBytes());
    }
    return failure;
  }

  protected countRemoved(mechanism: Mechanism, retries: i32, mode: Mode): void {
    if (retries > 0)
      this.plugin.metrics.add(Metric.RetriesRemoved, retries, this.dependency.index, mechanism, mode);
  }

  private get isDenied(): bool {
    return this.limit != Mechanism.None && this.isEnforcing;
  }

  private count(outcome: Outcome, attempts: i32): void {
    const dependency = this.dependency.index;
    this.plugin.metrics.add(Metric.Calls, 1, dependency, outcome);
    this.plugin.metrics.add(Metric.Attempts, attempts, dependency, outcome);
    chargeRetries(this.plugin.config, dependency, this.limit, attempts, isSuccess(outcome));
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

  private obeysStopSignal(response: Headers | null): bool {
    const config = this.plugin.config;
    if (response == null || !config.ownership || !config.obeyStopSignals || !marks.hasStopSignal(response))
      return false;
    this.plugin.metrics.add(Metric.StopSignalsObeyed, 1, config.role, this.mode);
    return true;
  }
}
