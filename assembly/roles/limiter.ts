// Applies the rule of `admit` to one call, with what shared data holds. A caller's sidecar, a gateway and a relay use
// it for the calls that they send on, and a service's own sidecar for the requests that it lets in.

import { mix } from "../bytes/bytes";
import { Absorb, NO_BUDGET } from "../config/config";
import { Headers } from "../host/headers";
import { Table } from "../host/shared";
import { kindOfPath } from "../http/fold";
import { Header } from "../http/names";
import { fingerprint, isCountedRetry, urlHash } from "../http/retries";
import { admit } from "../policy/admit";
import { holdsOne } from "../policy/bucket";
import { Admission, Call, Kind, Report } from "../policy/call";
import { Fault } from "../policy/fault";
import { Health } from "../policy/health";
import { learn, learnAnswer, learnNotSent, learnSent, timedOut } from "../policy/learn";
import { Outcome } from "../policy/outcome";
import { Hint, isRepeatOf, kindOf, LastTry, Likeness } from "../policy/repeats";
import { TROUBLE_THAT_WAKES, Wake } from "../policy/rest";
import { nextTrouble } from "../policy/scores";
import { Time } from "../policy/time";
import { NO_PAUSE } from "../policy/tuning";
import { chargeBudget, chargeShare, hasShare, isInBudget } from "../state/accounts";
import { Dependency } from "../state/dependencies";
import { Mechanism } from "../state/metrics";
import { HEALTH_TABLE, noteFull } from "../state/names";
import { Slot } from "../state/slot";
import { keepTry, mayGuess, openLastTry } from "../state/tries";
import { scratch } from "../bytes/arena";
import { Stream } from "./stream";

const MAX_PATH_BYTES = 256;

/** What `ask` found. It lasts for one callback. */
@unmanaged
export class Decision {
  health: Health = changetype<Health>(0);
  /** What a refusal would repeat. Blank if no answer is known. */
  fault: Fault = changetype<Fault>(0);
}

export class Limiter {
  readonly call: Call = new Call();
  readonly like: Likeness = new Likeness();
  /** The key of the health that admitted the call. */
  private admittedBy: u64 = 0;
  private path: u32 = 0;
  hint: Hint = Hint.None;
  /** What denies the call its retries, if they are denied. */
  mechanism: Mechanism = Mechanism.Bucket;
  private wasDown: bool = false;
  /** Whether the table of last tries may hold this call's like. */
  private isInTable: bool = false;

  constructor(private stream: Stream) {}

  /** Keeps what is needed of the headers, which are gone by the time of the answer. */
  note(request: Headers, trace: u64): void {
    const method = request.get(Header.Method);
    const call = this.call;
    call.begin(this.stream.began);
    call.isRead = method.is("GET") || method.is("HEAD");
    const hasCounter = isCountedRetry(request);
    const absorb = this.stream.plugin.config.absorb;
    call.mayBeRefused =
      (absorb == Absorb.Repeats || (absorb == Absorb.Marked && hasCounter)) && !request.has(Header.Upgrade);
    this.hint = hasCounter || request.has(Header.Retried) ? Hint.Retry : Hint.None;
    this.path = kindOfPath(request.get(Header.Path).slice(0, MAX_PATH_BYTES)) + <u32>method.toU64();
    this.wasDown = this.isInTable = false;

    const like = this.like;
    const key = request.get(
      request.has(Header.IdempotencyKey) ? Header.IdempotencyKey : Header.AwsInvocationId,
    );
    like.url = urlHash(request);
    like.context = key.isEmpty ? trace : key.hash();
    like.request = 0;
    like.isAdrift = false;
    like.fingerprint = <u32>(fingerprint(request) + trace);
    like.isProvable = !key.isEmpty || (call.isRead && trace != 0);
  }

  /** Before the call is sent. The answer is in `call.admission`. */
  ask(dependency: Dependency): Decision {
    const call = this.call;
    const config = this.stream.plugin.config;
    const time = call.began;
    this.admittedBy = dependency.healthKey(this.path, time);
    const slot = Slot.open<Health>(Table.Health, this.admittedBy, time);
    let health = healthIn(slot, time);
    const last = this.recognise(dependency, health, true);
    if (call.client != 0 && health.hasJustFailed(time))
      call.hasShare = hasShare(this.admittedBy + call.client, health, time);
    const isOverBudget = this.hasBudget(dependency) && !isInBudget(dependency.destination);

    do {
      health = healthIn(slot, time);
      call.admission = admit(health, call, config.switches, time);
      this.mechanism =
        health.timesOut(time) && config.switches.timeoutGuard ? Mechanism.TimeoutGuard : Mechanism.Bucket;
      if (call.admission == Admission.Answer) break;
      if (isOverBudget && call.admission != Admission.Deny) {
        call.admission = Admission.Deny;
        this.mechanism = Mechanism.Budget;
      }
      learnSent(health, call, config.switches, time);
    } while (!slot.commit(time));
    call.wasAdmitted = true;
    this.wasDown = health.isDown(call.client, time);
    if (call.admission == Admission.Answer) this.stream.wake(Wake.Trouble, dependency, time);

    const decision = scratch<Decision>();
    decision.health = health;
    if (last != null && !last.isPending) decision.fault = last.fault;
    else decision.fault = health.hasJustFailed(time) ? health.fault : scratch<Fault>();
    return decision;
  }

  /** Good headers have come, but no end. A stream may stay open for hours, and shows already that calls get through. */
  noteAnswer(time: Time): void {
    if (!this.wasDown || !this.isSent) return;
    const slot = Slot.open<Health>(Table.Health, this.admittedBy, time);
    do learnAnswer(healthIn(slot, time), this.call);
    while (!slot.commit(time));
    this.call.deposit = 0;
  }

  /** The call has gone elsewhere than it was admitted to, or nowhere. */
  withdraw(time: Time): void {
    if (!this.isSent) return;
    const slot = Slot.open<Health>(Table.Health, this.admittedBy, time);
    do learnNotSent(healthIn(slot, time), this.call);
    while (!slot.commit(time));
    this.call.deposit = 0;
    this.call.wasAdmitted = false;
  }

  /** When the call has ended. Returns the health after it. A failure is then to be kept. */
  end(dependency: Dependency, report: Report): Health {
    const call = this.call;
    const config = this.stream.plugin.config;
    const time = report.ended;
    const key = call.wasAdmitted ? this.admittedBy : dependency.healthKey(this.path, time);
    const slot = Slot.open<Health>(Table.Health, key, time);
    let health = healthIn(slot, time);
    // In `observe` it was sent all the same. A refusal would have taught nothing.
    if (call.admission == Admission.Answer) return health;
    if (!call.wasAdmitted && !report.succeeded) this.recognise(dependency, health, false);
    if (call.client != 0 && (!report.succeeded || health.hasJustFailed(time)))
      call.hasShare = holdsOne(chargeShare(key + call.client, health, call, report, config.switches));

    do {
      health = healthIn(slot, time);
      learn(health, call, report, config.switches);
    } while (!slot.commit(time));
    if (report.succeeded && this.isInTable) this.openTry(dependency, this.like.context, time).remove();
    const isInBudget =
      !this.hasBudget(dependency) ||
      chargeBudget(dependency.destination, config.budgetPercent, health, call, report);
    if (config.rest)
      this.stream.wake(this.causeToWake(dependency, health, report, isInBudget), dependency, time);
    return health;
  }

  /** So that its repeats are known. */
  keep(dependency: Dependency, fault: Fault, time: Time): void {
    const like = this.like;
    keepTry(this.openTry(dependency, like.context, time), like, fault, time);
    if (like.isAdrift) keepTry(this.openTry(dependency, 0, time), like, fault, time);
  }

  private openTry(dependency: Dependency, context: u64, time: Time): Slot<LastTry> {
    return openLastTry(dependency.destination, this.like.url, context, time);
  }

  private get isSent(): bool {
    return this.call.wasAdmitted && this.call.admission != Admission.Answer;
  }

  private hasBudget(dependency: Dependency): bool {
    const plugin = this.stream.plugin;
    return plugin.config.budgetPercent != NO_BUDGET && dependency != plugin.dependencies.ownApp;
  }

  /** Sets the call's kind, and returns the try that it repeats. The table is read only while there is trouble. */
  private recognise(dependency: Dependency, health: Health, isBeginning: bool): LastTry | null {
    const call = this.call;
    const like = this.like;
    const time = call.began;
    const isInTrouble = health.hasJustFailed(time) || health.isDown(call.client, time);
    let last: LastTry | null = null;
    let isByUrlAlone = false;
    if (isInTrouble && this.hint <= Hint.Retry) {
      const slot = this.openTry(dependency, like.context, time);
      const mayBeOvertaken = health.timesOut(time) || health.isSilent(time);
      if (isRepeatOf(slot.record, slot.touched, like.context != 0, like, health, call)) last = slot.record;
      // Else a refused repeat would not be known by the next.
      if (isBeginning && last != null) slot.commit(time);
      else if (isBeginning && mayBeOvertaken) keepTry(slot, like, null, time);
      this.isInTable = !slot.isNew || mayBeOvertaken;
      if (last == null && like.isAdrift && health.isDown(call.client, time)) {
        const byUrl = this.openTry(dependency, 0, time);
        if (isRepeatOf(byUrl.record, byUrl.touched, false, like, health, call)) last = byUrl.record;
        isByUrlAlone = last != null;
      }
    }
    call.kind = kindOf(last, this.hint, like, health, time);
    if (
      isBeginning &&
      isInTrouble &&
      call.isRetry &&
      !this.mayGuess(dependency, health, isByUrlAlone ? 0 : like.context)
    )
      call.kind = Kind.First;
    if (last == null || call.kind == Kind.First) return null;
    call.isRepeat = true;
    call.repeatsUnclaimed = !last.isPending && last.fault.wasUnclaimed;
    call.hasPaused = time - last.since > NO_PAUSE;
    return last;
  }

  /** Counts within one request or trace. With no ids to go by, a mark cannot have been copied, and is believed. */
  private mayGuess(dependency: Dependency, health: Health, context: u64): bool {
    const like = this.like;
    const isMarked = this.hint != Hint.None;
    if (this.hint == Hint.LaterAttempt || (isMarked && context == 0)) return true;
    const isOwnCount = context == 0 || this.call.client != 0;
    const scope = isOwnCount ? like.url : isMarked ? like.request : 0;
    const key = mix(mix(dependency.destination + context) + scope);
    return mayGuess(key, this.call.kind == Kind.Proven, health.lastSuccess, this.call.began);
  }

  private causeToWake(dependency: Dependency, health: Health, report: Report, isInBudget: bool): Wake {
    const call = this.call;
    const isTimeout = timedOut(health, call, report);
    // Clients go away all day.
    if (report.outcome == Outcome.Cancelled && !isTimeout) return Wake.None;
    dependency.trouble = nextTrouble(dependency.trouble, !report.succeeded, report.weight);
    const fault = report.fault;
    if (fault != null && fault.wasUnclaimed && dependency != this.stream.plugin.dependencies.ownApp)
      return Wake.Unclaimed;
    if (isTimeout && (call.isRetry || report.retries > 0)) return Wake.Timeout;
    if (!isInBudget) return Wake.Budget;
    const isInTrouble = fault != null && dependency.trouble > TROUBLE_THAT_WAKES;
    return isInTrouble || call.admission == Admission.Deny ? Wake.Trouble : Wake.None;
  }
}

function healthIn(slot: Slot<Health>, time: Time): Health {
  if (slot.isCrowded) noteFull(HEALTH_TABLE);
  if (slot.isNew) slot.record.start(time);
  return slot.record;
}
