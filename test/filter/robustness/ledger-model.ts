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
}

const isSameUrl = (one: Call, other: Call) => one.dependency === other.dependency && one.path === other.path;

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
    if (previous >= 0) {
      this.standing.splice(previous, 1);
      if (this.isCrowded) this.isCertain = false;
    }
    if (reason === undefined) return;
    const hadItsChance = previous >= 0 && reason === "unretried" && !wasCancelled;
    const failure = { ...call, ended, reason: hadItsChance ? "passed" : reason } as const;
    this.standing.push(failure);
    this.history.push(failure);
    const ofDependency = this.standing.filter(({ dependency }) => dependency === call.dependency);
    if (ofDependency.length > KEPT_PER_DEPENDENCY) this.isCrowded = true;
  }

  get reason(): Reason {
    return REASONS.find((reason) => this.standing.some((failure) => failure.reason === reason)) ?? "own";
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
