// Applies the rule of `admit` to one call, with what shared data holds. A caller's sidecar, a gateway and a relay use
// it for the calls that they send on, and a service's own sidecar for the requests that it lets in.

import { Absorb } from "../config/config";
import { Headers } from "../host/headers";
import { Table } from "../host/shared";
import { kindOfPath } from "../http/fold";
import { Header } from "../http/names";
import { fingerprint, isCountedRetry, urlHash } from "../http/retries";
import { admit } from "../policy/admit";
import { Admission, Call, Hint, Kind, Report } from "../policy/call";
import { Health } from "../policy/health";
import { learn, learnSent, learnWithdrawn, timedOut } from "../policy/learn";
import { Outcome } from "../policy/outcome";
import { causeToWake, Wake } from "../policy/rest";
import { nextTrouble } from "../policy/scores";
import { Time } from "../policy/time";
import { chargeBudget, chargeShare, isOverBudget, isOverShare } from "../state/accounts";
import { noteFull, Room } from "../state/names";
import { Slot } from "../state/slot";
import { forgetFailure, recognise } from "./recognise";
import { Stream } from "./stream";

const MAX_PATH_BYTES = 256;

/** Keeps what is needed of the headers, which are gone by the time of the answer. */
export function note(call: Call, request: Headers, trace: u64, absorb: Absorb): void {
  const method = request.get(Header.Method);
  const hasCounter = isCountedRetry(request);
  const key = request.get(request.has(Header.IdempotencyKey) ? Header.IdempotencyKey : Header.AwsCallId);
  call.url = urlHash(request);
  call.context = key.isEmpty ? trace : key.hash();
  call.fingerprint = <u32>(fingerprint(request) + trace);
  call.path = kindOfPath(request.get(Header.Path).slice(0, MAX_PATH_BYTES)) + <u32>method.toU64();
  call.hint = hasCounter || request.has(Header.Retried) ? Hint.Retry : Hint.None;
  call.isRead = method.is("GET") || method.is("HEAD");
  call.isProvable = !key.isEmpty || (call.isRead && trace != 0);
  const isAllowed = absorb == Absorb.Repeats || (absorb == Absorb.Marked && hasCounter);
  call.mayBeRefused = isAllowed && !request.has(Header.Upgrade);
  call.kind = Kind.First;
  call.admission = Admission.Allow;
  call.request = call.admittedBy = call.client = 0;
  call.deposit = 0;
  call.isAdrift = call.isRepeat = call.repeatsUnclaimed = call.hasPaused = false;
  call.isOverBudget = call.isOverShare = call.wasInTrouble = call.wasDown = false;
}

/** Sets the call's admission. In the health that it returns, the fault is the one that a refusal would repeat. */
export function ask(stream: Stream): Health {
  const call = stream.call;
  const time = call.began;
  call.admittedBy = stream.dependency.healthKey(call.path, time);
  const slot = Slot.open<Health>(Table.Health, call.admittedBy);
  let health = healthIn(slot, time);
  const last = recognise(stream, health);
  call.isOverShare = call.client != 0 && call.wasInTrouble && isOverShare(call, health);
  call.isOverBudget = stream.hasBudget && isOverBudget(stream.dependency.destination);
  do {
    health = healthIn(slot, time);
    call.admission = admit(health, call, stream.config.switches, time);
    if (call.admission == Admission.Answer) break;
    learnSent(health, call, stream.config.switches, time);
  } while (!slot.commit(time));

  if (call.admission == Admission.Answer) stream.wake(Wake.Trouble, time);
  if (last != null && !last.isPending) health.fault.become(last.fault);
  else if (!health.hasJustFailed(time)) health.fault.clear();
  return health;
}

/** The call awaits no answer where it was admitted: it has gone elsewhere or nowhere, or good headers have come. */
export function withdraw(call: Call, isAnswering: bool): void {
  if (call.admittedBy == 0 || call.admission == Admission.Answer) return;
  const slot = Slot.open<Health>(Table.Health, call.admittedBy);
  do learnWithdrawn(healthIn(slot, call.began), call, isAnswering);
  while (!slot.commit(max(call.began, slot.touched)));
  call.deposit = 0;
  if (!isAnswering) call.admittedBy = 0;
}

/** When the call has ended. Returns the health after it. */
export function end(stream: Stream, report: Report): Health {
  const call = stream.call;
  const config = stream.config;
  const dependency = stream.dependency;
  const time = report.ended;
  const key = call.admittedBy != 0 ? call.admittedBy : dependency.healthKey(call.path, time);
  const slot = Slot.open<Health>(Table.Health, key);
  let health = healthIn(slot, time);
  // In `observe` it was sent all the same. A refusal would have taught nothing.
  if (call.admission == Admission.Answer) return health;
  if (call.admittedBy == 0 && !report.succeeded) recognise(stream, health);
  if (call.client != 0 && (call.wasInTrouble || !report.succeeded))
    call.isOverShare = chargeShare(key, health, call, report, config.switches);
  do {
    health = healthIn(slot, time);
    learn(health, call, report, config.switches);
  } while (!slot.commit(time));
  if (report.succeeded && call.wasInTrouble) forgetFailure(call, dependency.destination);
  const percent = config.budgetPercent;
  const isSpent = stream.hasBudget && chargeBudget(dependency.destination, percent, health, call, report);

  // Clients go away all day.
  const isTimeout = timedOut(health, call, report);
  if (report.outcome == Outcome.Cancelled && !isTimeout) return health;
  dependency.trouble = nextTrouble(dependency.trouble, !report.succeeded, report.weight);
  const cause = causeToWake(call, report, isTimeout, dependency.trouble, stream.isInbound);
  stream.wake(cause == Wake.None && isSpent ? Wake.Budget : cause, time);
  return health;
}

function healthIn(slot: Slot<Health>, time: Time): Health {
  if (slot.isCrowded(time)) noteFull(Room.Health);
  if (slot.isNew) slot.record.start(time);
  return slot.record;
}
