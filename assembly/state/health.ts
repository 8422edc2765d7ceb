// How a dependency has been doing, over all workers. Once its scores have all but faded the record is cleared,
// so a call to a healthy dependency reads an empty value and writes nothing.

import { scratch } from "../bytes/arena";
import { Cell, MAX_TRIES, Table } from "../host/shared";
import { isWithin, SECOND, Time } from "../policy/time";
import { isSuccess, Outcome } from "../policy/outcome";
import { ALL, FIRST_TROUBLE, nextTimeouts, nextTrouble, Share } from "../policy/scores";

const NEGLIGIBLE: Share = ALL / 512;
/** Twice the longest pause that common client libraries make between attempts. */
const LONGEST_APP_BACKOFF: Time = 16 * SECOND;

/** This layout is stored. */
@unmanaged
export class Health {
  /** 0 if it has not failed since the record was cleared. */
  private lastFailure: Time = 0;
  trouble: Share = 0;
  timeouts: Share = 0;

  static read(dependency: i32): Health {
    return Health.storedIn(Cell.read(Table.Health, dependency));
  }

  /** Counts a call, and returns the health after it. */
  static update(dependency: i32, outcome: Outcome, time: Time): Health {
    const succeeded = isSuccess(outcome);
    let tries = 0;
    while (true) {
      const cell = Cell.read(Table.Health, dependency);
      const health = Health.storedIn(cell);
      if (succeeded && cell.isCleared) return health;
      health.trouble = nextTrouble(health.trouble, !succeeded);
      if (succeeded || outcome == Outcome.Timeout)
        health.timeouts = nextTimeouts(health.timeouts, !succeeded);
      if (!succeeded) health.lastFailure = time;
      const hasFaded = max(health.trouble, health.timeouts) < NEGLIGIBLE && !health.failedShortlyBefore(time);
      if ((hasFaded ? cell.clear() : cell.writeRecord(health)) || ++tries == MAX_TRIES) return health;
    }
  }

  private static storedIn(cell: Cell): Health {
    const stored = cell.record<Health>();
    if (stored != null) return stored;
    const health = scratch<Health>();
    if (!cell.isCleared) health.trouble = FIRST_TROUBLE;
    return health;
  }

  /** If not, a call at this time cannot be an app's repeat of a failed one. */
  failedShortlyBefore(time: Time): bool {
    return this.lastFailure != 0 && isWithin(LONGEST_APP_BACKOFF, this.lastFailure, time);
  }
}
