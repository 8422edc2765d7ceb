// All that is known of one request or call, in any role. One object serves one stream after another.

import { Bytes, scratch, wordAt } from "../bytes";
import { Config, Mode, MODE_NAMES, NO_BUDGET, Role, ROLE_NAMES } from "../config/config";
import { Headers } from "../host/headers";
import { setFilterState } from "../host/properties";
import { now } from "../host/system";
import { retryAfterMs } from "../http/marks";
import { Origin } from "../http/origin";
import { includesCode } from "../http/request-marks";
import { Target } from "../http/target";
import { keepOrigin } from "../link/failed-call";
import { Admission, Call, KIND_NAMES, Report } from "../policy/call";
import { Fault, UNAVAILABLE } from "../policy/fault";
import { Health } from "../policy/health";
import { Outcome } from "../policy/outcome";
import { Wake, WAKE_NAMES } from "../policy/rest";
import { Time } from "../policy/time";
import { Reason } from "../policy/verdict";
import { Dependency } from "../state/dependencies";
import { Mechanism, MECHANISM_NAMES, Metric, Metrics } from "../state/metrics";
import { rest } from "../state/rest";
import { Explanation, isExplaining } from "./explanation";
import { Plugin } from "./plugin";

export const NO_BYTES = new ArrayBuffer(0);

export class Stream {
  // Widest first, since padding would count once for each open request.
  /** When a good response's headers came. That, and not the end of a long body, tells of a queue. */
  answered: Time = 0;
  /** Its first trace id and its request id. At rest, a request and its calls find each other by these. */
  firstKey: u64 = 0;
  lastKey: u64 = 0;
  readonly plugin: Plugin;
  readonly call: Call = new Call();
  /** Where it goes. Until Envoy has been asked, and for inbound, the service's own app. */
  dependency: Dependency;
  /** A request's headers are gone by the time that its response comes. The host ends in a NUL. */
  authority: ArrayBuffer = NO_BYTES;
  protected keptTarget: ArrayBuffer = NO_BYTES;
  /** Kept only while decisions are logged. */
  protected requestId: ArrayBuffer = NO_BYTES;
  /** The statuses that the callee was asked to veto. */
  vetoCodes: u32 = 0;
  mode: Mode = Mode.Observe;
  status: i32 = 0;
  grpcStatus: i32 = 0;
  /** How many streams a success counts for. At rest that is none, but for a sample. A failure counts once. */
  weight: u8 = 0;
  /** It is an exempt request, or is made for one. */
  isExempt: bool = false;
  /** Whether the filter has sent the reply itself. */
  isAnsweredHere: bool = false;
  isAtRest: bool = false;

  constructor(plugin: Plugin) {
    this.plugin = plugin;
    this.dependency = plugin.dependencies.ownApp;
  }

  get config(): Config {
    return this.plugin.config;
  }

  get metrics(): Metrics {
    return this.plugin.metrics;
  }

  get target(): Target {
    return Target.restore(this.keptTarget);
  }

  get isInbound(): bool {
    return this.config.role == Role.Inbound;
  }

  get isEnforcing(): bool {
    return this.mode == Mode.Enforce;
  }

  get hasBudget(): bool {
    return this.config.budgetPercent != NO_BUDGET && !this.isInbound;
  }

  get isLifted(): bool {
    return this.call.admission == Admission.Lift && !this.dependency.isExternal;
  }

  /** What a denial is put down to. */
  get mechanism(): Mechanism {
    if (this.call.isOverBudget) return Mechanism.Budget;
    const isGuarded = this.call.wasTimingOut && this.config.switches.timeoutGuard;
    return isGuarded ? Mechanism.TimeoutGuard : Mechanism.Bucket;
  }

  /** Unasked, a veto costs the cures that lifts are for, and `retry_on: envoy-ratelimited` turns it into a retry. */
  isVetoWanted(askedFor: u32, fault: Fault): bool {
    const mayBeRepeated = this.call.isRead || fault.grpcStatus == UNAVAILABLE;
    return includesCode(askedFor, fault.code) || (mayBeRepeated && !this.config.switches.lifts);
  }

  /** For a metric whose labels are the dependency, one more and the mode, or the first of those. */
  count(metric: Metric, amount: i32, label: i32): void {
    if (amount > 0) this.metrics.add(metric, amount, this.dependency.index, label, this.mode);
  }

  /** How it ended, for the limiter. */
  report(outcome: Outcome, attempts: i32, fault: Fault | null): Report {
    const report = scratch<Report>();
    report.ended = fault == null ? this.answered : now();
    report.outcome = outcome;
    report.retries = max(attempts - 1, 0);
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
    fault.wasUnclaimed = origin.reason == Reason.Passed;
    fault.isFirm = origin.isFirm || fault.saysOverloaded;
    if (response != null) fault.retryAfterMs = <u16>min(retryAfterMs(response), u16.MAX_VALUE);
    return fault;
  }

  /** Keeps the sidecar awake. */
  wake(cause: Wake, time: Time): void {
    if (cause == Wake.None || !this.config.rest || !rest.wake(time)) return;
    this.metrics.add(Metric.Wakes, 1, cause);
    if (isExplaining) this.explain("wake").bytes("cause", wordAt(WAKE_NAMES, cause)).write();
  }

  /** Starts a line about a decision. Only while `isExplaining`. */
  explain(decision: string): Explanation {
    const line = Explanation.of(decision, Bytes.kept(this.requestId));
    line.word("role", ROLE_NAMES[this.config.role]).word("mode", MODE_NAMES[this.mode]);
    return this.isInbound ? line : line.bytes("dependency", this.dependency.name);
  }

  explainAdmission(health: Health): void {
    const admission = this.call.admission;
    if (admission == Admission.Allow) return;
    const line = this.explain(["", "lift", "denial", "absorb"][admission]);
    if (admission == Admission.Deny) line.bytes("mechanism", wordAt(MECHANISM_NAMES, this.mechanism));
    line.bytes("kind", wordAt(KIND_NAMES, this.call.kind)).health(health, this.call).write();
  }

  noteForAccessLog(verdict: Reason, reason: string, origin: Origin): void {
    const names = this.isInbound ? "claim unclaim" : "unsettled settled";
    setFilterState("buckstop.verdict", wordAt(names, verdict == Reason.Passed ? 1 : 0));
    setFilterState("buckstop.reason", Bytes.of(reason));
    setFilterState("buckstop.origin", origin.toBytes());
  }
}
