/** What the ledger must remember of one request, with no table, no limits and no workers. */

/** In order of precedence. */
const REASONS = ["passed", "unretried", "unreached", "own"] as const;
export type Reason = (typeof REASONS)[number];

/** The ledger keeps this many failures of one dependency for a request, the weightiest first. */
const KEPT_PER_DEPENDENCY = 3;

export interface Call {
  dependency: string;
  path: string;
  began: number;
}

interface Failure extends Call {
  ended: number;
  reason: Reason;
  wasCancelled: boolean;
}

const isSameUrl = (one: Call, other: Call) => one.dependency === other.dependency && one.path === other.path;

/** An app that fails fast cancels the calls that were under way when one failed. */
const isCauseOf = (failure: Failure, cancelled: Failure) =>
  failure.ended >= cancelled.began && Math.abs(failure.ended - cancelled.ended) <= 100;

export class ModelRequest {
  /** False once a race, or a limit of the ledger, allows more than one verdict. */
  isCertain = true;
  private readonly standing: Failure[] = [];
  private readonly history: Failure[] = [];
  private isCrowded = false;

  /** `reason` is what the call's failure means by itself; none for a success. */
  endCall(call: Call, ended: number, reason: Reason | undefined, wasCancelled: boolean) {
    const previous = this.standing.findLastIndex(
      (other) => isSameUrl(other, call) && other.ended < call.began,
    );
    if (previous >= 0 && wasCancelled) return;
    if (previous >= 0) {
      this.standing.splice(previous, 1);
      if (this.isCrowded) this.isCertain = false;
    }
    if (reason === undefined) return;
    const hadItsChance = previous >= 0 && reason === "unretried";
    const failure = { ...call, ended, wasCancelled, reason: hadItsChance ? "passed" : reason } as const;
    this.standing.push(failure);
    this.history.push(failure);
    const ofDependency = this.standing.filter(({ dependency }) => dependency === call.dependency);
    if (ofDependency.length > KEPT_PER_DEPENDENCY) this.isCrowded = true;
    if (this.isCrowded && this.standing.some((other) => other.wasCancelled)) this.isCertain = false;
  }

  get reason(): Reason {
    const answered = this.standing.filter((failure) => !failure.wasCancelled);
    const weighed = this.standing.filter(
      (call) => !call.wasCancelled || !answered.some((other) => isCauseOf(other, call)),
    );
    return REASONS.find((reason) => weighed.some((failure) => failure.reason === reason)) ?? "own";
  }

  /** Whether any of its own calls gives ground to unclaim, however records were lost or clocks jumped. */
  get mayUnclaim() {
    return this.history.some(
      (failure) =>
        failure.reason === "passed" ||
        this.history.some((other) => other !== failure && isSameUrl(other, failure)),
    );
  }
}
