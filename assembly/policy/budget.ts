// A retry budget as a rate: each call earns a fraction of a retry. Envoy's own budget limits the retries in
// flight, which barely slows a dependency that fails fast.

/** The balance counts in these parts of a retry, so that a percentage may have two decimals. */
const RETRY: i64 = 10_000;
const FIRST_BALANCE: i64 = 10 * RETRY;
const MAX_BALANCE: i64 = 100 * RETRY;
const SUCCESSES_THAT_CLEAR_DEBT: i32 = 50;

@unmanaged
export class Budget {
  /** Debt has no floor: calls in flight overdraw together, and a floor would forgive them every time. */
  private balance: i64 = 0;
  private successesInARow: i32 = 0;

  open(): void {
    this.balance = FIRST_BALANCE;
  }

  /** When a call starts. */
  deposit(percent: f64): void {
    this.balance = min(this.balance + <i64>Math.round((percent * <f64>RETRY) / 100), MAX_BALANCE);
  }

  get allowsRetries(): bool {
    return this.balance >= RETRY;
  }

  /** When a call ends. */
  withdraw(retries: i32, succeededAtOnce: bool): void {
    this.balance -= retries * RETRY;
    this.successesInARow = succeededAtOnce ? min(this.successesInARow + 1, SUCCESSES_THAT_CLEAR_DEBT) : 0;
    if (this.successesInARow == SUCCESSES_THAT_CLEAR_DEBT) this.writeOffDebt();
  }

  writeOffDebt(): void {
    this.balance = max(this.balance, 0);
  }
}
