// AssemblyScript. The filter's rules for one destination, with no host: rules.ts compiles this and calls it.

import { admit, Switches } from "../../../assembly/policy/admit";
import { Admission, Call, Hint, Kind, Report } from "../../../assembly/policy/call";
import { Fault } from "../../../assembly/policy/fault";
import { Health } from "../../../assembly/policy/health";
import { learn, learnSent, learnWithdrawn } from "../../../assembly/policy/learn";
import { Outcome } from "../../../assembly/policy/outcome";
import { isRepeatOf, kindOf, LastTry } from "../../../assembly/policy/repeats";
import { MILLISECOND, Time } from "../../../assembly/policy/time";

const health = new Health();
const switches = new Switches();
const lastTry = new LastTry();
let now: Time = 86_400_000 * MILLISECOND;

export function start(retryBucket: bool, timeoutGuard: bool, lifts: bool): void {
  switches.retryBucket = retryBucket;
  switches.timeoutGuard = timeoutGuard;
  switches.lifts = lifts;
  health.start(now);
}

export function wait(milliseconds: i32): void {
  now += <Time>milliseconds * MILLISECOND;
}

export function setBalances(retries: f64, lifts: f64): void {
  health.retries = retries;
  health.lifts = lifts;
}

export function retries(): f64 {
  return health.retriesAt(now);
}

export function lifts(): f64 {
  return health.liftsAt(now);
}

export function isDown(client: u32): bool {
  return health.isDown(client, now);
}

export function newCall(kind: Kind, hint: Hint, client: u32, url: u32, request: u32, fingerprint: u32): Call {
  const call = new Call();
  call.began = now;
  call.kind = kind;
  call.hint = hint;
  call.client = client;
  call.url = url;
  call.request = request;
  call.fingerprint = fingerprint;
  return call;
}

export function setTraits(
  call: Call,
  isRead: bool,
  isProvable: bool,
  mayBeRefused: bool,
  isRepeat: bool,
  repeatsUnclaimed: bool,
  hasPaused: bool,
  isOverBudget: bool,
  isOverShare: bool,
): void {
  call.isRead = isRead;
  call.isProvable = isProvable;
  call.mayBeRefused = mayBeRefused;
  call.isRepeat = isRepeat;
  call.repeatsUnclaimed = repeatsUnclaimed;
  call.hasPaused = hasPaused;
  call.isOverBudget = isOverBudget;
  call.isOverShare = isOverShare;
}

export function newFault(status: u16, retryAfterMs: u16, wasUnclaimed: bool, isFirm: bool): Fault {
  const fault = new Fault();
  fault.status = status;
  fault.retryAfterMs = retryAfterMs;
  fault.wasUnclaimed = wasUnclaimed;
  fault.isFirm = isFirm;
  return fault;
}

export function admitCall(call: Call): Admission {
  return admit(health, call, switches, now);
}

export function send(call: Call, admission: Admission): void {
  call.admission = admission;
  learnSent(health, call, switches, now);
}

export function withdraw(call: Call): void {
  learnWithdrawn(health, call, false);
}

export function end(call: Call, outcome: Outcome, fault: Fault | null, made: i32, hasCallerLeft: bool): void {
  const report = new Report();
  report.ended = now;
  report.outcome = outcome;
  report.fault = fault;
  report.retries = made;
  report.weight = 1;
  report.hasCallerLeft = hasCallerLeft;
  learn(health, call, report, switches);
}

export function noteTry(call: Call, fault: Fault | null): void {
  lastTry.note(call, fault, now);
}

export function recognise(call: Call, hasIds: bool): Kind {
  const isRepeat = isRepeatOf(lastTry, lastTry.since, hasIds, health, call);
  return kindOf(isRepeat ? lastTry : null, health, call);
}
