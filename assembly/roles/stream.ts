// What all roles share: telling from Envoy's callbacks how an exchange ended, and saying so exactly once.

import { Mode, MODE_NAMES, Role, ROLE_NAMES } from "../config/config";
import { Bytes } from "../bytes/bytes";
import { fetchPairs, Headers, Section } from "../host/headers";
import { responseFlags, setFilterState, wasRefusedByBreaker } from "../host/properties";
import { isGrpc } from "../http/grpc";
import { Header } from "../http/names";
import { parseCount } from "../bytes/text";
import { callerLeft, Flag, gotNoAnswer, NO_GRPC_STATUS, wasCutShort } from "../policy/outcome";
import { now } from "../host/system";
import { Wake, WAKE_NAMES } from "../policy/rest";
import { Metric } from "../state/metrics";
import { rest } from "../state/rest";
import { Time } from "../policy/time";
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

/** One object serves one stream after another, so `onCreate` or `begin` must set every field that is read later. */
export abstract class Stream {
  // Widest first, since padding would count once for each open request.
  protected began: Time = 0;
  id: u32 = 0;
  next: Stream | null = null;
  readonly plugin: Plugin;
  protected mode: Mode = Mode.Observe;
  protected status: i32 = 0;
  protected grpcStatus: i32 = NO_GRPC_STATUS;
  private stage: Stage = Stage.Untouched;
  /** Kept only while decisions are logged. */
  private requestId: ArrayBuffer = NO_BYTES;
  /** Of a request that had only a glance, and its place in `passing`. */
  private keptRequest: ArrayBuffer = NO_BYTES;
  private place: u8 = 0;
  /** Whether the filter has sent the reply itself. */
  isAnsweredHere: bool = false;
  protected isAtRest: bool = false;
  /** At rest, whether this call is counted and stands for others. */
  protected isSample: bool = false;
  private awaitsGrpcStatus: bool = false;

  constructor(plugin: Plugin) {
    this.plugin = plugin;
  }

  protected abstract begin(request: Headers): void;
  /** False for a request that must be handled in full, though the worker rests. */
  protected abstract canRest(request: Headers): bool;
  protected abstract beginAtRest(request: Headers): void;
  /** A failure, with the headers or trailers that tell of it; none for an answer that was cut short. */
  protected abstract fail(response: Headers | null): void;
  /** Headers or trailers that tell of no failure. */
  protected abstract tidy(response: Headers): void;
  protected abstract succeed(): void;
  /** The stream ended with no answer that we could read: the caller left, or the host failed us. */
  protected abstract abandon(): void;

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
    const role = plugin.config.role;
    const pairs = fetchPairs(Section.RequestHeaders);
    const mayRest = plugin.config.rest && rest.admit(role != Role.Outbound);
    this.isSample = mayRest && role != Role.Inbound && rest.drawSample();
    if (mayRest) refreshLogLevel(rest.time);
    // An exemption may need the route, which only the stream's own callback can ask for.
    const mayPass = mayRest && !this.isSample && !isExplaining() && !plugin.exemptsRequests;
    if (!mayPass || !plugin.glance.isOrdinary(pairs)) {
      this.readRequest(pairs, mayRest);
      return;
    }
    this.relieveOldest();
    this.stage = Stage.Passing;
    this.began = rest.time;
    this.keptRequest = pairs.keepIn(this.keptRequest);
    if (role != Role.Outbound) plugin.metrics.countRequest(true);
  }

  @inline
  onResponse(isLast: bool): void {
    if (this.stage != Stage.Passing && this.stage != Stage.Waiting) return;
    const pairs = fetchPairs(Section.ResponseHeaders);
    const glance = this.plugin.glance;
    if (this.stage == Stage.Passing && glance.isOrdinary(pairs)) this.status = glance.goodStatus(pairs);
    if (this.status != 0) this.stage = Stage.Passed;
    else this.readResponse(pairs, isLast);
  }

  onTrailers(): void {
    const trailers = this.plugin.headers;
    this.catchUp();
    if (this.stage == Stage.Answering && trailers.read(Section.ResponseTrailers)) this.judge(trailers, true);
  }

  @inline
  onEnd(): void {
    if (this.stage != Stage.Passed) this.finish();
    else if (this.plugin.config.role == Role.Inbound) rest.countRequest(false);
    this.stage = Stage.Ended;
  }

  private readRequest(pairs: Bytes, mayRest: bool): void {
    const request = this.plugin.headers;
    // A tunnel has no endpoint, no calls and no answer of its own.
    if (!request.parse(Section.RequestHeaders, pairs) || request.get(Header.Method).is("CONNECT")) return;
    this.stage = Stage.Waiting;

    const config = this.plugin.config;
    this.isAtRest = mayRest && this.canRest(request);
    this.began = this.isAtRest ? rest.time : now();
    refreshLogLevel(this.began);
    if (isExplaining()) this.requestId = request.get(Header.RequestId).slice(0, MAX_VALUE_BYTES).keep();
    if (config.role != Role.Outbound) this.plugin.metrics.countRequest(this.isAtRest);
    this.enter(request);
  }

  private enter(request: Headers): void {
    const config = this.plugin.config;
    this.mode = config.enforcesInPart ? Mode.Observe : config.mode;
    if (this.isAtRest) this.beginAtRest(request);
    else this.begin(request);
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
    this.awaitsGrpcStatus = false;
    this.plugin.headers.parse(Section.RequestHeaders, Bytes.kept(this.keptRequest));
    this.enter(this.plugin.headers);
  }

  private readResponse(pairs: Bytes, isLast: bool): void {
    const response = this.plugin.headers;
    this.catchUp();
    if (!response.parse(Section.ResponseHeaders, pairs)) return;
    this.status = parseCount(response.get(Header.Status));
    this.awaitsGrpcStatus = isGrpc(response) && !response.has(Header.GrpcStatus);
    this.stage = Stage.Answering;
    this.noteAnswer();
    this.judge(response, isLast || this.status == SWITCHING_PROTOCOLS);
  }

  private finish(): void {
    this.catchUp();
    const stage = this.stage;
    this.stage = Stage.Ended;
    if (stage == Stage.Waiting) this.abandon();
    if (stage != Stage.Answering) return;
    // The flags cost as much as all the headers. At rest they are read only if the answer is known to be unfinished.
    const flags = this.isAtRest && !this.awaitsGrpcStatus ? 0 : responseFlags();
    if (wasCutShort(flags)) this.fail(null);
    // A gRPC answer's outcome is in its trailers, so a caller that leaves before them has not been served.
    else if (this.awaitsGrpcStatus && callerLeft(flags)) this.abandon();
    else this.succeed();
  }

  /** The response's headers have come. */
  protected noteAnswer(): void {}

  protected get isEnforcing(): bool {
    return this.mode == Mode.Enforce;
  }

  /** Keeps the sidecar awake. `subject` is what has the trouble. */
  protected wake(cause: Wake, subject: Bytes, time: Time): void {
    if (!rest.wake(time)) return;
    this.plugin.metrics.add(Metric.Wakes, 1, cause);
    if (isExplaining()) this.explain("wake").word("cause", WAKE_NAMES[cause]).bytes("of", subject).write();
  }

  /** Starts a line about a decision. Only while `isExplaining`. */
  protected explain(decision: string): Explanation {
    const line = Explanation.of(decision, Bytes.kept(this.requestId));
    return line.word("role", ROLE_NAMES[this.plugin.config.role]).word("mode", MODE_NAMES[this.mode]);
  }

  protected noteForAccessLog(verdict: string, reason: string, origin: Bytes): void {
    setFilterState(VERDICT_KEY, Bytes.of(verdict));
    setFilterState(REASON_KEY, Bytes.of(reason));
    setFilterState(ORIGIN_KEY, origin);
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
    return gotNoAnswer(flags, isRefusal(flags));
  }
}

export function isRefusal(flags: u32): bool {
  return (flags & Flag.Overflow) != 0 && wasRefusedByBreaker();
}
