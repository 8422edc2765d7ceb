// Records in shared data that are found by a hash, and need no name. A table has a fixed number of keys, each with
// room for a few records. The one that was touched longest ago gives way, so a table is never full for good.

import { Rows, scratch, zeroed } from "../bytes";
import { Cell, Table } from "../host/shared";
import { isRecent, Time } from "../policy/time";
import { JUST_NOW } from "../policy/tuning";
import { placeOf } from "./identity";

const RECORDS_PER_KEY = 4;

/** The start of each record in such a table. This layout is stored. */
@unmanaged
class Keyed {
  key: u64 = 0;
  touched: Time = 0;
}

/** The place of one record. To change it: `do { edit slot.record } while (!slot.commit(time))`. */
@unmanaged
export class Slot<T> {
  key: u64 = 0;
  private cell: Cell = changetype<Cell>(0);
  private rows: Rows<Keyed> = changetype<Rows<Keyed>>(0);
  private index: i32 = 0;
  /** Of a row. As a field, it lets all kinds of record share one copy of the code. */
  private size: i32 = 0;
  /** It was not there, so the record is blank. */
  isNew: bool = false;
  /** When the record that gives way to it was last committed, or 0. */
  private evicted: Time = 0;

  static open<T>(table: Table, key: u64): Slot<T> {
    const slot = scratch<Slot<T>>();
    slot.key = key;
    slot.size = <i32>(offsetof<Keyed>() + offsetof<T>());
    slot.cell = Cell.read(table, placeOf(key));
    slot.find();
    return slot;
  }

  get record(): T {
    return changetype<T>(changetype<usize>(this.rows.at(this.index)) + offsetof<Keyed>());
  }

  /** When it was last committed, or 0. */
  get touched(): Time {
    return this.rows.at(this.index).touched;
  }

  /** Whether a record that was still in use gives way to it. */
  isCrowded(time: Time): bool {
    return isRecent(this.evicted, JUST_NOW, time);
  }

  /** False if another worker got there first. The record is then that worker's, to be edited anew. */
  commit(time: Time): bool {
    this.rows.at(this.index).touched = time;
    if (this.cell.commit(this.rows.toBytes())) return true;
    this.find();
    return false;
  }

  remove(): void {
    while (!this.isNew) {
      this.rows.remove(this.index);
      if (this.cell.commit(this.rows.toBytes())) return;
      this.find();
    }
  }

  private find(): void {
    const size = this.size;
    const rows = Rows.over<Keyed>(this.cell.content.slice(0, RECORDS_PER_KEY * size), size);
    this.rows = rows;
    this.isNew = false;
    this.evicted = 0;
    let stalest = 0;
    for (this.index = 0; this.index < rows.length; this.index++) {
      if (rows.at(this.index).key == this.key) return;
      if (rows.at(this.index).touched < rows.at(stalest).touched) stalest = this.index;
    }
    if (rows.length == RECORDS_PER_KEY) {
      this.evicted = rows.at(stalest).touched;
      rows.remove(stalest);
    }
    this.isNew = true;
    this.index = rows.length;
    rows.push(changetype<Keyed>(zeroed(size)));
    rows.at(this.index).key = this.key;
  }
}
