// What all roles share: telling from Envoy's callbacks how an exchange ended, and saying so exactly once.

import { scratch } from "../bytes/arena";
import { Bytes } from "../bytes/bytes";
import { parseCount } from "../bytes/text";
import { Mode, MODE_NAMES, Role, ROLE_NAMES } from "../config/config";
import { fetchPairs, Headers, Section } from "../host/headers";
import { responseFlags, setFilterState, wasRefusedByBreaker } from "../host/properties";
import { now } from "../host/system";
import { deadlineOf } from "../http/grpc";
import { retryAfterMs } from "../http/marks";
import { Header } from "../http/names";
import { Origin } from "../http/origin";
import { keepOrigin } from "../link/failed-call";
import { LinkKeys } from "../link/keys";
import { Report } from "../policy/call";
import { Fault } from "../policy/fault";
import { callerLeft, Flag, gotNoAnswer, NO_GRPC_STATUS, Outcome, wasCutShort } from "../policy/outcome";
import { CALLS_PER_SAMPLE, Wake, WAKE_NAMES } from "../policy/rest";
import { Time } from "../policy/time";
import { Dependency } from "../state/dependencies";
import { Metric } from "../state/metrics";
import { rest } from "../state/rest";
import { Explanation, isExplaining, MAX_VALUE_BYTES, refreshLogLevel } from "./explanation";
import { Plugin } from "./plugin";

const SWITCHING_PROTOCOLS = 101;
const REQUEST_TIMEOUT = 408;

const NO_BYTES = new ArrayBuffer(0);

const VERDICT_KEY = Bytes.constant("buckstop.verdict");
const REASON_KEY = Bytes.constant("buckstop.reason");
const ORIGIN_KEY = Bytes.constant("buckstop.origin");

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
const passing = new StaticArray<Stream | null>(MAX_PASSING);
/** Given up by streams that stay open. As garbage they would lie long, since collections wait while many are open. */
const spareCopies: ArrayBuffer[] = [];
let passedSoFar: u32 = 0;

/** One object serves one stream after another, so `onCreate` or `note` must set every field that is read later. */
export abstract class Stream {
  // Widest first, since padding would count once for each open request.
  began: Time = 0;
  /** When a good response's headers came. That, and not the end of a long body, tells of a queue. */
  answered: Time = 0;
  /** How long a gRPC client will wait, or 0. */
  private deadline: Time = 0;
  id: u32 = 0;
  next: Stream | null = null;
  readonly plugin: Plugin;
  mode: Mode = Mode.Observe;
  status: i32 = 0;
  grpcStatus: i32 = NO_GRPC_STATUS;
  /** How many streams a success counts for. At rest that is none, but for a sample. A failure counts once. */
  weight: i32 = 0;
  private stage: Stage = Stage.Untouched;
  /** Kept only while decisions are logged. */
  private requestId: ArrayBuffer = NO_BYTES;
  /** Of a request that had only a glance, and its place in `passing`. */
  private keptRequest: ArrayBuffer = NO_BYTES;
  private place: u8 = 0;
  /** Whether the filter has sent the reply itself. */
  isAnsweredHere: bool = false;
  isAtRest: bool = false;

  constructor(plugin: Plugin) {
    this.plugin = plugin;
  }

  /** Keeps what the role needs of the request. At rest this comes late, and perhaps in another stream's callback. */
  protected abstract note(request: Headers, keys: LinkKeys): void;
  /** Acts on the request. One that passes at a glance needs nothing done. */
  protected abstract begin(request: Headers, keys: LinkKeys): void;
  /** Good headers have come, and more is to follow. */
  protected abstract noteAnswer(): void;
  /** A failure, with the headers or trailers that tell of it; none for an answer that was cut short. */
  protected abstract fail(response: Headers | null): void;
  /** Headers or trailers that tell of no failure. */
  protected abstract tidy(response: Headers): void;
  protected abstract succeed(): void;
  /** The stream ended with no answer that we could read: the caller left, or the host failed us. */
  protected abstract abandon(): void;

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
    this.weight = !mayRest ? 1 : plugin.sampler.draw() ? CALLS_PER_SAMPLE : 0;
    if (mayRest) refreshLogLevel(rest.time);
    // An exemption may need the route, which only the stream's own callback can ask for.
    const mayPass = this.weight == 0 && !isExplaining() && !plugin.exemptsRequests;
    if (!mayPass || !plugin.requestGlance.isOrdinary(pairs)) {
      this.readRequest(pairs, mayRest);
      return;
    }
    this.relieveOldest();
    this.stage = Stage.Passing;
    this.began = rest.time;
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
    this.plugin.metrics.countFullTables();
  }

  get isEnforcing(): bool {
    return this.mode == Mode.Enforce;
  }

  /** How it ended, for the limiter. */
  report(outcome: Outcome, retries: i32, fault: Fault | null): Report {
    const report = scratch<Report>();
    report.ended = fault == null ? this.answered : now();
    report.outcome = outcome;
    report.retries = max(retries, 0);
    report.weight = fault == null ? this.weight : 1;
    report.fault = fault;
    return report;
  }

  /** Its failure, with the origin that its response bears. */
  describe(response: Headers | null, origin: Origin): Fault {
    const fault = scratch<Fault>();
    keepOrigin(fault, origin);
    fault.status = <u16>min(max(this.status, 1), u16.MAX_VALUE);
    fault.grpcStatus = <i8>min(this.grpcStatus, i8.MAX_VALUE);
    if (response != null) fault.retryAfterMs = <u16>min(retryAfterMs(response), u16.MAX_VALUE);
    return fault;
  }

  /** Keeps the sidecar awake. `subject` is what has the trouble. */
  wake(cause: Wake, subject: Dependency, time: Time): void {
    const plugin = this.plugin;
    if (cause == Wake.None || !plugin.config.rest || !rest.wake(time)) return;
    plugin.metrics.add(Metric.Wakes, 1, cause);
    if (!isExplaining()) return;
    const name = subject == plugin.dependencies.ownApp ? Bytes.of(plugin.config.service) : subject.name;
    this.explain("wake").word("cause", WAKE_NAMES[cause]).bytes("of", name).write();
  }

  /** Starts a line about a decision. Only while `isExplaining`. */
  explain(decision: string): Explanation {
    const line = Explanation.of(decision, Bytes.kept(this.requestId));
    return line.word("role", ROLE_NAMES[this.plugin.config.role]).word("mode", MODE_NAMES[this.mode]);
  }

  noteForAccessLog(verdict: string, reason: string, origin: Bytes): void {
    setFilterState(VERDICT_KEY, Bytes.of(verdict));
    setFilterState(REASON_KEY, Bytes.of(reason));
    setFilterState(ORIGIN_KEY, origin);
  }

  private readRequest(pairs: Bytes, mayRest: bool): void {
    const request = this.plugin.headers;
    // A tunnel has no endpoint, no calls and no answer of its own.
    if (!request.parse(Section.RequestHeaders, pairs) || request.get(Header.Method).is("CONNECT")) return;
    this.stage = Stage.Waiting;
    this.began = now();
    refreshLogLevel(this.began);
    if (isExplaining()) this.requestId = request.get(Header.RequestId).slice(0, MAX_VALUE_BYTES).keep();

    const keys = this.enter(request);
    this.isAtRest = mayRest && this.canRest(request);
    if (!this.isAtRest) this.weight = 1;
    if (this.plugin.config.role != Role.Outbound) this.plugin.metrics.countRequest(this.isAtRest);
    this.begin(request, keys);
    if (this.isAnsweredHere) this.stage = Stage.Ended;
  }

  private enter(request: Headers): LinkKeys {
    const config = this.plugin.config;
    const keys = LinkKeys.read(request);
    this.mode = config.enforcesInPart ? Mode.Observe : config.mode;
    this.deadline = request.has(Header.GrpcTimeout) ? deadlineOf(request) : 0;
    this.note(request, keys);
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
    if (this.stage == Stage.Answering) this.noteAnswer();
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
      if (this.weight > 1) this.wake(Wake.Trouble, this.plugin.dependencies.ownApp, now());
      this.fail(null);
    } else if (callerLeft(flags) && this.hasRunOutOfTime) {
      this.abandon();
    } else {
      this.succeed();
    }
  }

  /** A client may end a stream whenever it has had enough. Its deadline reaches us a little before or after it is due. */
  private get hasRunOutOfTime(): bool {
    return this.deadline > 0 && now() - this.began >= this.deadline - this.deadline / 4;
  }

  private judge(response: Headers, isLast: bool): void {
    // The header, not the property: Envoy makes the property up from the HTTP status.
    this.grpcStatus = parseCount(response.get(Header.GrpcStatus));
    if (
      this.plugin.config.failures.includes(this.status, this.grpcStatus) ||
      this.isMadeUpByEnvoy(response)
    ) {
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

export function isBreakerOverflow(flags: u32): bool {
  return (flags & Flag.Overflow) != 0 && wasRefusedByBreaker();
}
