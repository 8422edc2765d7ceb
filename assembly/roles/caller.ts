// What the caller of a service or a relay has asked for, and how a verdict is written for it.

import { Headers, Section } from "../host/headers";
import { Table } from "../host/shared";
import { now } from "../host/system";
import * as marks from "../http/marks";
import { Header } from "../http/names";
import { Origin } from "../http/origin";
import { Refusal } from "../http/refusal";
import { isFromFilter, mayBeFromOutsider, readVetoCodes } from "../http/request-marks";
import { attemptNumber } from "../http/retries";
import { hasRoom } from "../http/room";
import { originOf } from "../link/failed-call";
import { readRequestId } from "../link/keys";
import { Hint } from "../policy/call";
import { Fault } from "../policy/fault";
import { LastTry } from "../policy/repeats";
import { isRecent } from "../policy/time";
import { JUST_NOW } from "../policy/tuning";
import { Reason, sendsVeto } from "../policy/verdict";
import { Metric } from "../state/metrics";
import { Slot } from "../state/slot";
import { Stream } from "./stream";

export class Caller {
  private vetoCodes: u32 = 0;
  /** Its veto goes unasked, and a later attempt can be told by its number and request id. */
  private isWatched: bool = false;
  private isOutsider: bool = false;
  isLifting: bool = false;

  read(request: Headers, stream: Stream): void {
    const lifts = stream.config.switches.lifts;
    const hasFilter = request.has(Header.Caller) && isFromFilter(request, readRequestId(request));
    const attempt = attemptNumber(request);
    this.vetoCodes = hasFilter ? readVetoCodes(request) : 0;
    this.isWatched = !lifts && attempt > 0 && request.has(Header.RequestId);
    this.isOutsider = !hasFilter && mayBeFromOutsider(request);
    this.isLifting = lifts && request.has(Header.Lift);
    // The caller's filter has weighed the other headers, and knows more.
    if (attempt > 1) stream.call.hint = Hint.LaterAttempt;
    else if (hasFilter && !request.has(Header.Retried)) stream.call.hint = Hint.NoRetry;
  }

  /** In `observe` the verdict travels in the origin alone. Returns whether it is vetoed, or would be. */
  sendVerdict(response: Headers, fault: Fault, origin: Origin, stream: Stream): bool {
    const isWanted = stream.isVetoWanted(this.vetoCodes, fault);
    const isFirst = stream.call.hint != Hint.LaterAttempt;
    const vetoes = sendsVeto(origin.reason, isWanted, this.isLifting, origin.isFirm, isFirst);
    if (vetoes) stream.metrics.add(Metric.Vetoes, 1, stream.mode);
    const text = origin.toBytes();
    if (!hasRoom(response, text.length + marks.CLAIM_AND_VETO_BYTES)) {
      marks.removeMarks(response);
      return vetoes;
    }
    if (this.isOutsider) this.hideNames(response);
    else response.set(Header.Origin, text);
    if (!stream.isEnforcing) return vetoes;
    response.set(Header.Claim, origin.reason == Reason.Passed ? marks.FALSE : marks.TRUE);
    // By the time trailers come, the caller's router has decided.
    if (!vetoes || response.section != Section.ResponseHeaders) {
      marks.removeVeto(response);
    } else if (marks.addVeto(response) && this.isWatched) {
      const slot = openVetoed(stream);
      do slot.record.fault.become(fault);
      while (!slot.commit(now()));
    }
    return vetoes;
  }

  /** A gateway that runs no filter would pass the origin on. */
  hideNames(response: Headers): void {
    if (this.isOutsider) response.remove(Header.Origin);
  }

  /** `retry_on: envoy-ratelimited` turns a veto into a retry. A caller that asks has seen its policy retry anyway. */
  refuseIfVetoed(request: Headers, stream: Stream): void {
    if (!this.isWatched || stream.call.hint != Hint.LaterAttempt) return;
    const slot = openVetoed(stream);
    if (isRecent(slot.touched, JUST_NOW, stream.call.began)) this.refuse(request, slot.record.fault, stream);
  }

  /** Answers a request in the app's place. In `observe` it only counts. */
  refuse(request: Headers, fault: Fault, stream: Stream): void {
    stream.metrics.add(Metric.RefusedRequests, 1, stream.mode);
    if (!stream.isEnforcing) return;
    const origin = originOf(fault, stream.plugin.service);
    stream.noteForAccessLog(origin.reason, "absorbed", origin);
    this.answer(request, fault, origin, stream);
  }

  answer(request: Headers, fault: Fault, origin: Origin, stream: Stream): void {
    const refusal = Refusal.of(request, fault);
    if (stream.config.ownership) {
      if (!this.isOutsider) refusal.add(Header.Origin, origin.toBytes());
      refusal.add(Header.Claim, origin.reason == Reason.Passed ? marks.FALSE : marks.TRUE);
    }
    stream.isAnsweredHere = refusal.send();
  }
}

function openVetoed(stream: Stream): Slot<LastTry> {
  return Slot.open<LastTry>(Table.Failed, stream.lastKey + stream.call.url);
}
