// A stored score of how often a dependency's failure explains a request's: one for each edge, and one for the
// time links of each dependency.

import { scratch } from "../host/arena";
import { Cell, MAX_TRIES, Table } from "../host/shared";
import { ALL, FIRST_BLAME, nextBlame, Share } from "../policy/scores";

@unmanaged
class StoredBlame {
  score: Share = 0;
}

function scoreIn(cell: Cell): Share {
  const stored = cell.record<StoredBlame>();
  return stored != null ? min(stored.score, ALL) : FIRST_BLAME;
}

export function readBlame(table: Table, index: i32): Share {
  return scoreIn(Cell.read(table, index));
}

/** Returns the new score. */
export function updateBlame(table: Table, index: i32, requestFailed: bool): Share {
  const next = scratch<StoredBlame>();
  for (let tries = 0; tries < MAX_TRIES; tries++) {
    const cell = Cell.read(table, index);
    const before = scoreIn(cell);
    next.score = nextBlame(before, requestFailed);
    if (next.score == before || cell.writeRecord(next)) break;
  }
  return next.score;
}
