// Stored scores of how often a dependency's failure explains a request's: for edges, and for links by time.

import { Table } from "../host/shared";
import { now } from "../host/system";
import { ALL, nextBlame, Share } from "../policy/scores";
import { Slot } from "./slot";

/** This layout is stored. */
@unmanaged
class Score {
  value: Share = 0;
}

export function readScore(key: u64, first: Share): Share {
  return valueIn(Slot.open<Score>(Table.Score, key), first);
}

/** Returns the score before this sample. */
export function learnScore(key: u64, first: Share, requestFailed: bool): Share {
  const slot = Slot.open<Score>(Table.Score, key);
  while (true) {
    const before = valueIn(slot, first);
    slot.record.value = nextBlame(before, requestFailed);
    if (slot.commit(now())) return before;
  }
}

function valueIn(slot: Slot<Score>, first: Share): Share {
  return slot.isNew ? first : min(slot.record.value, ALL);
}
