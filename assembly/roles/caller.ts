// What the caller of a service or a relay has asked for, and how a verdict is written for it.

import { Bytes } from "../bytes/bytes";
import { Config } from "../config/config";
import { Headers, Reply, Section } from "../host/headers";
import { Table } from "../host/shared";
import { now } from "../host/system";
import * as marks from "../http/marks";
import { Header } from "../http/names";
import { Origin } from "../http/origin";
import { includesCode, isFromFilter, mayBeFromOutsider, readVetoCodes } from "../http/request-marks";
import { attemptNumber, urlHash } from "../http/retries";
import { hasRoom } from "../http/room";
import { originOf } from "../link/failed-call";
import { readRequestId } from "../link/keys";
import { Fault } from "../policy/fault";
import { Hint, LastTry } from "../policy/repeats";
import { isRecent, Time } from "../policy/time";
import { JUST_NOW } from "../policy/tuning";
import { Reason, sendsVeto } from "../policy/verdict";
import { Metric } from "../state/metrics";
import { Slot } from "../state/slot";
import { sendRefusal, startRefusal } from "./refusal";
import { Stream } from "./stream";

export class Caller {
  /** Equal for Envoy's attempts of one call. Only where vetoes go unasked, and the attempts are numbered. */
  private callKey: u64 = 0;
  private vetoCodes: u32 = 0;
  private attempt: i32 = 0;
  private hasFilter: bool = false;
  private isOutsider: bool = false;
  isLifting: bool = false;

  read(request: Headers, config: Config): void {
    const mayNeedId = request.has(Header.Caller) || !config.switches.lifts;
    const id = mayNeedId ? readRequestId(request.get(Header.RequestId)) : 0;
    this.hasFilter = request.has(Header.Caller) && isFromFilter(request, id);
    this.vetoCodes = this.hasFilter ? readVetoCodes(request) : 0;
    this.attempt = attemptNumber(request);
    this.isOutsider = !this.hasFilter && mayBeFromOutsider(request);
    this.isLifting = config.switches.lifts && request.has(Header.Lift);
    this.callKey = !config.switches.lifts && id != 0 && this.attempt > 0 ? id + urlHash(request) : 0;
  }

  /** `hint` is what the request's other headers say. The caller's filter has weighed those, and knows more. */
  hintOf(request: Headers, hint: Hint): Hint {
    if (this.attempt > 1) return Hint.LaterAttempt;
    return this.hasFilter && !request.has(Header.Retried) ? Hint.NoRetry : hint;
  }

  /** In `observe` the verdict travels in the origin alone. Returns whether it is vetoed, or would be. */
  sendVerdict(response: Headers, origin: Origin, stream: Stream): bool {
    // With lifts, only a caller that asks is vetoed: one that cannot lift would lose the retries that cure.
    const code = stream.grpcStatus > 0 ? stream.grpcStatus : stream.status;
    const isWanted = !stream.plugin.config.switches.lifts || includesCode(this.vetoCodes, code);
    const vetoes = sendsVeto(origin.reason, isWanted, this.isLifting, origin.isFirm, this.attempt);
    if (vetoes) stream.plugin.metrics.add(Metric.Vetoes, 1, stream.mode);

    const text = origin.toBytes();
    if (!hasRoom(response, text.length + marks.CLAIM_AND_VETO_BYTES)) {
      marks.removeMarks(response);
      return vetoes;
    }
    if (this.isOutsider) this.hideNames(response);
    else response.set(Header.Origin, text);
    if (!stream.isEnforcing) return vetoes;
    response.set(Header.Claim, claimOf(origin));
    // By the time trailers come, the caller's router has decided.
    if (!vetoes || response.section != Section.ResponseHeaders) {
      marks.removeVeto(response);
    } else if (!response.has(Header.Veto) || marks.hasOurVeto(response)) {
      marks.addVeto(response);
      this.keepVeto(stream.describe(response, origin), now());
    }
    return vetoes;
  }

  /** `retry_on: envoy-ratelimited` turns a veto into a retry. A caller that asks has seen its policy retry anyway. */
  refuseIfVetoed(request: Headers, stream: Stream): void {
    if (this.callKey == 0 || this.attempt <= 1) return;
    const slot = Slot.open<LastTry>(Table.Failed, this.callKey, stream.began);
    const fault = slot.record.fault;
    if (isRecent(slot.touched, JUST_NOW, stream.began)) this.refuse(request, fault, originOf(fault), stream);
  }

  /** Answers a request in the app's place. In `observe` it only counts. */
  refuse(request: Headers, fault: Fault, origin: Origin, stream: Stream): void {
    const plugin = stream.plugin;
    plugin.metrics.add(Metric.RefusedRequests, 1, stream.mode);
    if (!stream.isEnforcing) return;
    stream.noteForAccessLog(
      origin.reason == Reason.Passed ? "unclaim" : "claim",
      "absorbed",
      origin.toBytes(),
    );
    stream.isAnsweredHere = sendRefusal(
      this.startRefusal(request, plugin.config.ownership ? origin : null),
      fault,
    );
  }

  /** A gateway that runs no filter would pass the origin on. */
  hideNames(response: Headers): void {
    if (this.isOutsider) response.remove(Header.Origin);
  }

  /** With no origin, it carries no verdict. */
  startRefusal(request: Headers, origin: Origin | null): Reply {
    const reply = startRefusal(request);
    if (origin == null) return reply;
    if (!this.isOutsider) reply.add(request.nameOf(Header.Origin), origin.toBytes());
    reply.add(request.nameOf(Header.Claim), claimOf(origin));
    return reply;
  }

  private keepVeto(fault: Fault, time: Time): void {
    if (this.callKey == 0) return;
    const slot = Slot.open<LastTry>(Table.Failed, this.callKey, time);
    do slot.record.fault.become(fault);
    while (!slot.commit(time));
  }
}

function claimOf(origin: Origin): Bytes {
  return origin.reason == Reason.Passed ? marks.FALSE : marks.TRUE;
}
