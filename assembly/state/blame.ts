// A stored score of how often a dependency's failure explains a request's: one for each edge, and one for the
// time links of each dependency.

import { scratch } from "../bytes/arena";
import { Cell, MAX_TRIES, Table } from "../host/shared";
import { ALL, FIRST_BLAME, nextBlame, Share } from "../policy/scores";

/** This layout is stored. */
@unmanaged
class StoredBlame {
  score: Share = 0;
}

/** One read serves both the decision and the update that follows it. */
@unmanaged
export class Blame {
  private cell: Cell = changetype<Cell>(0);

  static read(table: Table, index: i32): Blame {
    const blame = scratch<Blame>();
    blame.cell = Cell.read(table, index);
    return blame;
  }

  /** As it was read. */
  get score(): Share {
    return scoreIn(this.cell);
  }

  /** Returns the new score. */
  learn(requestFailed: bool): Share {
    const next = scratch<StoredBlame>();
    let cell = this.cell;
    for (let tries = 0; tries < MAX_TRIES; tries++) {
      if (tries > 0) cell = cell.readAgain();
      const before = scoreIn(cell);
      next.score = nextBlame(before, requestFailed);
      if (next.score == before || cell.writeRecord(next)) break;
    }
    return next.score;
  }
}

function scoreIn(cell: Cell): Share {
  const stored = cell.record<StoredBlame>();
  return stored != null ? min(stored.score, ALL) : FIRST_BLAME;
}
