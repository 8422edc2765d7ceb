import { scratch } from "../bytes";
import { Table } from "../host/shared";
import { now } from "../host/system";
import { ALL, FIRST_BLAME, nextBlame, Share } from "../policy/scores";
import { isRecent, SECOND } from "../policy/time";
import { Slot } from "./slot";

/** This layout is stored. */
@unmanaged
class Stored {
  value: Share = 0;
}

/** How often a dependency's failure explains a request's: for an edge, or for links by time. */
@unmanaged
export class Score {
  private slot: Slot<Stored> = changetype<Slot<Stored>>(0);
  private first: Share = 0;

  static open(key: u64, first: Share = FIRST_BLAME): Score {
    const score = scratch<Score>();
    score.slot = Slot.open<Stored>(Table.Score, key);
    score.first = first;
    return score;
  }

  get value(): Share {
    return this.slot.isNew ? this.first : min(this.slot.record.value, ALL);
  }

  /** Returns the value before this sample. An outage teaches the same again and again, which needs no write. */
  learn(requestFailed: bool): Share {
    while (true) {
      const before = this.value;
      const after = (this.slot.record.value = nextBlame(before, requestFailed));
      if ((after == before && isRecent(this.slot.touched, SECOND, now())) || this.slot.commit(now()))
        return before;
    }
  }
}
