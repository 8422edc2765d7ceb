// What all roles share: telling from Envoy's callbacks how an exchange ended, and saying so exactly once.

import { Builder, Bytes, parseCount } from "../bytes";
import { Mode, Role } from "../config/config";
import { fetchPairs, Headers, Section } from "../host/headers";
import { isBreakerOverflow, responseFlags } from "../host/properties";
import { now } from "../host/system";
import { deadlineOf } from "../http/grpc";
import { removeMarks } from "../http/marks";
import { Header } from "../http/names";
import { Target } from "../http/target";
import { LinkKeys } from "../link/keys";
import { callerLeft, gotNoAnswer, NO_GRPC_STATUS, wasCutShort } from "../policy/outcome";
import { CALLS_PER_SAMPLE, Wake } from "../policy/rest";
import { rest } from "../state/rest";
import { isExplaining, MAX_VALUE_BYTES, refreshLogLevel } from "./explanation";
import * as limiter from "./limiter";
import { exemptsRequest } from "./rules";
import { NO_BYTES, Stream } from "./stream";

const SWITCHING_PROTOCOLS = 101;
const REQUEST_TIMEOUT = 408;
const MAX_AUTHORITY_BYTES = 260;

const enum Stage {
  /** No request was read. Envoy creates a stream even for one that an earlier filter answers. */
  Untouched,
  /** At rest, an ordinary request has had only a glance; and so has its answer, a success. Its role has seen neither. */
  Passing,
  Passed,
  Waiting,
  Answering,
  Ended,
}

/** The last streams to pass at a glance. Only they hold a copy of their request, however many are open. */
const MAX_PASSING: u32 = 256;
const passing = new StaticArray<Handler | null>(MAX_PASSING);
/** Given up by streams that stay open. As garbage they would lie long, since collections wait while many are open. */
const spareCopies: ArrayBuffer[] = [];
let passedSoFar: u32 = 0;

/** `onCreate`, `enter` or `note` must set every field that is read later, since the object is used again. */
export abstract class Handler extends Stream {
  id: u32 = 0;
  next: Handler | null = null;
  private stage: Stage = Stage.Untouched;
  /** How many microseconds a gRPC client will wait, or 0. */
  private deadline: f32 = 0;
  /** Of a request that had only a glance, and its place in `passing`. */
  private keptRequest: ArrayBuffer = NO_BYTES;
  private place: u8 = 0;

  /** Keeps what the role needs of the request. At rest this comes late, and perhaps in another stream's callback. */
  protected abstract note(request: Headers): void;
  /** Acts on the request. One that passes at a glance needs nothing done. */
  protected abstract begin(request: Headers, keys: LinkKeys): void;
  /** A failure, with the headers or trailers that tell of it; none for an answer that was cut short. */
  protected abstract fail(response: Headers | null): void;
  protected abstract succeed(): void;
  /** The stream ended with no answer that we could read: the caller left, or the host failed us. */
  protected abstract abandon(): void;

  /** Headers or trailers that tell of no failure. */
  protected tidy(response: Headers): void {
    removeMarks(response);
  }

  /** False for a request that must be handled in full, though the worker rests. */
  protected canRest(_request: Headers): bool {
    return true;
  }

  onCreate(id: u32): void {
    this.id = id;
    this.isAnsweredHere = false;
    this.status = 0;
    this.requestId = NO_BYTES;
    this.grpcStatus = NO_GRPC_STATUS;
    this.stage = Stage.Untouched;
  }

  @inline
  onRequest(): void {
    if (this.stage != Stage.Untouched) return;
    const plugin = this.plugin;
    const isRequest = plugin.config.role != Role.Outbound;
    const pairs = fetchPairs(Section.RequestHeaders);
    const mayRest = plugin.config.rest && rest.admit(isRequest);
    this.weight = !mayRest ? 1 : plugin.sampler.draw() ? <u8>CALLS_PER_SAMPLE : 0;
    if (mayRest) refreshLogLevel(rest.time);
    // An exemption may need the route, which only the stream's own callback can ask for.
    const mayPass = this.weight == 0 && !isExplaining && !plugin.exemptsRequests;
    if (!mayPass || !plugin.requestGlance.isOrdinary(pairs)) {
      this.readRequest(pairs, mayRest);
      return;
    }
    this.relieveOldest();
    this.stage = Stage.Passing;
    this.call.began = rest.time;
    this.keptRequest = pairs.keepIn(this.keptRequest);
    if (isRequest) plugin.metrics.countRequest(true);
  }

  @inline
  onResponse(isLast: bool): void {
    if (this.stage != Stage.Passing && this.stage != Stage.Waiting) return;
    const pairs = fetchPairs(Section.ResponseHeaders);
    const glance = this.plugin.responseGlance;
    if (this.stage == Stage.Passing && glance.isOrdinary(pairs)) this.status = glance.goodStatus(pairs);
    if (this.status == 0) this.readResponse(pairs, isLast);
    // Asking whether a body was cut short costs as much as reading the headers. For short ones, samples will do.
    else this.stage = isLast || glance.hasShortBody ? Stage.Ended : Stage.Passed;
  }

  onTrailers(): void {
    if (this.stage != Stage.Passed && this.stage != Stage.Answering) return;
    const pairs = fetchPairs(Section.ResponseTrailers);
    if (this.stage == Stage.Passed && this.plugin.responseGlance.isOrdinary(pairs)) this.stage = Stage.Ended;
    this.catchUp();
    const trailers = this.plugin.headers;
    if (this.stage == Stage.Answering && trailers.parse(Section.ResponseTrailers, pairs))
      this.judge(trailers, true);
  }

  @inline
  onEnd(): void {
    if (this.stage != Stage.Ended) this.finish();
    this.metrics.countFullTables();
  }

  private readRequest(pairs: Bytes, mayRest: bool): void {
    const request = this.plugin.headers;
    // A tunnel has no endpoint, no calls and no answer of its own.
    if (!request.parse(Section.RequestHeaders, pairs) || request.get(Header.Method).is("CONNECT")) return;
    this.stage = Stage.Waiting;
    this.call.began = now();
    refreshLogLevel(this.call.began);
    if (isExplaining) this.requestId = request.get(Header.RequestId).slice(0, MAX_VALUE_BYTES).keep();

    const keys = this.enter(request);
    this.isAtRest = mayRest && this.canRest(request);
    if (!this.isAtRest) this.weight = 1;
    if (this.config.role != Role.Outbound) this.metrics.countRequest(this.isAtRest);
    this.begin(request, keys);
    if (this.isAnsweredHere) this.stage = Stage.Ended;
  }

  private enter(request: Headers): LinkKeys {
    const config = this.config;
    const keys = LinkKeys.read(request);
    this.mode = config.enforcesInPart ? Mode.Observe : config.mode;
    this.deadline = request.has(Header.GrpcTimeout) ? deadlineOf(request) : 0;
    this.firstKey = keys.at(0);
    this.lastKey = keys.last;
    this.dependency = this.plugin.dependencies.ownApp;
    this.vetoCodes = 0;
    const authority = request.get(Header.Authority).slice(0, MAX_AUTHORITY_BYTES);
    if (!this.isInbound)
      this.authority = Builder.create().bytes(authority).byte(0).finish().keepIn(this.authority);
    if (config.role != Role.Outbound) this.keptTarget = Target.keep(request, this.keptTarget);
    this.isExempt = this.plugin.exemptsRequests && exemptsRequest(config, this.target);
    limiter.note(this.call, request, keys.trace, config.absorb);
    this.note(request);
    return keys;
  }

  /** Takes the place of the stream that began `MAX_PASSING` before. If that is still open, it gives up its copy. */
  @inline
  private relieveOldest(): void {
    const place = <u8>(passedSoFar++ % MAX_PASSING);
    const oldest = unchecked(passing[place]);
    if (oldest != null && oldest != this && oldest.place == place && oldest.isPassing) {
      oldest.catchUp();
      spareCopies.push(oldest.keptRequest);
      oldest.keptRequest = NO_BYTES;
    }
    if (this.keptRequest == NO_BYTES && spareCopies.length > 0) this.keptRequest = spareCopies.pop();
    unchecked((passing[place] = this));
    this.place = place;
  }

  @inline
  private get isPassing(): bool {
    return this.stage == Stage.Passing || this.stage == Stage.Passed;
  }

  /** A stream that passed at a glance has turned out to need its role after all. */
  private catchUp(): void {
    if (!this.isPassing) return;
    this.stage = this.stage == Stage.Passing ? Stage.Waiting : Stage.Answering;
    this.isAtRest = true;
    this.plugin.headers.parse(Section.RequestHeaders, Bytes.kept(this.keptRequest));
    this.enter(this.plugin.headers);
  }

  private readResponse(pairs: Bytes, isLast: bool): void {
    const response = this.plugin.headers;
    this.catchUp();
    if (!response.parse(Section.ResponseHeaders, pairs)) return;
    this.status = parseCount(response.get(Header.Status));
    this.stage = Stage.Answering;
    if (this.weight > 0) this.answered = now();
    this.judge(response, isLast || this.status == SWITCHING_PROTOCOLS);
    if (this.stage == Stage.Answering && this.call.wasDown) limiter.withdraw(this.call, true);
  }

  private finish(): void {
    const hasAnswer = this.stage == Stage.Passed || this.stage == Stage.Answering;
    const flags = hasAnswer ? responseFlags() : 0;
    if (this.stage == Stage.Passed && flags == 0) this.stage = Stage.Ended;
    this.catchUp();
    const stage = this.stage;
    this.stage = Stage.Ended;
    if (stage == Stage.Waiting) this.abandon();
    if (stage != Stage.Answering) return;
    if (wasCutShort(flags)) {
      // A sample stands for short bodies that nobody has asked about.
      if (this.weight > 1) this.wake(Wake.Trouble, now());
      this.fail(null);
    } else if (callerLeft(flags) && this.hasRunOutOfTime) {
      this.abandon();
    } else {
      this.succeed();
    }
  }

  /** A client may end a stream whenever it has had enough. Its deadline reaches us a little before or after it is due. */
  private get hasRunOutOfTime(): bool {
    return this.deadline > 0 && <f32>(now() - this.call.began) >= this.deadline * 0.75;
  }

  private judge(response: Headers, isLast: bool): void {
    // The header, not the property: Envoy makes the property up from the HTTP status.
    this.grpcStatus = parseCount(response.get(Header.GrpcStatus));
    if (this.config.failures.includes(this.status, this.grpcStatus) || this.isMadeUpByEnvoy(response)) {
      this.stage = Stage.Ended;
      this.fail(response);
      return;
    }
    this.tidy(response);
    if (!isLast) return;
    this.stage = Stage.Ended;
    this.succeed();
  }

  /** No answer is a failure, even where the status that Envoy gives it is not listed as one. */
  private isMadeUpByEnvoy(response: Headers): bool {
    const mayBe = this.status >= 500 || this.status == REQUEST_TIMEOUT || this.grpcStatus > 0;
    if (!mayBe || response.section != Section.ResponseHeaders) return false;
    const flags = responseFlags();
    return gotNoAnswer(flags, isBreakerOverflow(flags));
  }
}
