// What all roles share: telling from Envoy's callbacks how an exchange ended, and saying so exactly once.

import { Mode, MODE_NAMES, Role, ROLE_NAMES } from "../config/config";
import { Bytes } from "../bytes/bytes";
import { Headers, Section } from "../host/headers";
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

const NO_ID = new ArrayBuffer(0);

const VERDICT_KEY = Bytes.constant("buckstop.verdict");
const REASON_KEY = Bytes.constant("buckstop.reason");
const ORIGIN_KEY = Bytes.constant("buckstop.origin");

const enum Stage {
  /** No request was read. Envoy creates a stream even for one that an earlier filter answers. */
  Untouched,
  Waiting,
  Answering,
  Ended,
}

/** One object serves one stream after another, so `onCreate` or `begin` must set every field that is read later. */
export abstract class Stream {
  id: u32 = 0;
  next: Stream | null = null;
  /** Whether the filter has sent the reply itself. */
  isAnsweredHere: bool = false;
  protected mode: Mode = Mode.Observe;
  protected status: i32 = 0;
  protected grpcStatus: i32 = NO_GRPC_STATUS;
  protected isAtRest: bool = false;
  protected began: Time = 0;
  private awaitsGrpcStatus: bool = false;
  /** Kept only while decisions are logged. */
  private requestId: ArrayBuffer = NO_ID;
  private stage: Stage = Stage.Untouched;

  constructor(readonly plugin: Plugin) {}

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
    this.requestId = NO_ID;
    this.grpcStatus = NO_GRPC_STATUS;
    this.stage = Stage.Untouched;
  }

  onRequest(): void {
    const request = this.plugin.headers;
    if (this.stage != Stage.Untouched || !request.read(Section.RequestHeaders)) return;
    // A tunnel has no endpoint, no calls and no answer of its own.
    if (request.get(Header.Method).is("CONNECT")) return;
    this.stage = Stage.Waiting;

    const config = this.plugin.config;
    this.isAtRest = config.rest && rest.admit(config.role != Role.Outbound) && this.canRest(request);
    this.began = this.isAtRest ? rest.time : now();
    refreshLogLevel(this.began);
    if (isExplaining()) this.requestId = request.get(Header.RequestId).slice(0, MAX_VALUE_BYTES).keep();
    this.mode = config.enforcesInPart ? Mode.Observe : config.mode;
    if (this.isAtRest) this.beginAtRest(request);
    else this.begin(request);
  }

  onResponse(isLast: bool): void {
    const response = this.plugin.headers;
    if (this.stage != Stage.Waiting || !response.read(Section.ResponseHeaders)) return;
    this.status = parseCount(response.get(Header.Status));
    this.awaitsGrpcStatus = isGrpc(response) && !response.has(Header.GrpcStatus);
    this.stage = Stage.Answering;
    this.noteAnswer();
    this.judge(response, isLast || this.status == SWITCHING_PROTOCOLS);
  }

  onTrailers(): void {
    const trailers = this.plugin.headers;
    if (this.stage == Stage.Answering && trailers.read(Section.ResponseTrailers)) this.judge(trailers, true);
  }

  onEnd(): void {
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

  protected countRequest(): void {
    this.plugin.metrics.add(Metric.Requests, 1);
    if (this.isAtRest) this.plugin.metrics.add(Metric.RequestsAtRest, 1);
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
