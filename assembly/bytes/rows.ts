import { allocate, copy, scratch } from "./arena";
import { Bytes } from "./bytes";

/** A list of @unmanaged records, laid end to end as they are stored. It lasts for one callback. */
@unmanaged
export class Rows<T> {
  private start: usize = 0;
  private capacity: i32 = 0;
  length: i32 = 0;

  static create<T>(): Rows<T> {
    return scratch<Rows<T>>();
  }

  /** Edits the bytes in place. A part of a row at their end is ignored. */
  static over<T>(bytes: Bytes): Rows<T> {
    const rows = scratch<Rows<T>>();
    rows.start = bytes.start;
    rows.length = rows.capacity = bytes.length / <i32>offsetof<T>();
    return rows;
  }

  /** Out of range, this is a blank row. */
  at(index: i32): T {
    return <u32>index < <u32>this.length ? changetype<T>(this.addressOf(index)) : scratch<T>();
  }

  /** Appends a copy. Rows taken from the list before are no longer part of it. */
  push(row: T): void {
    if (this.length == this.capacity) {
      this.capacity = this.capacity * 2 + 1;
      const moved = allocate(this.capacity * offsetof<T>());
      copy(moved, this.start, this.length * offsetof<T>());
      this.start = moved;
    }
    copy(this.addressOf(this.length++), changetype<usize>(row), offsetof<T>());
  }

  /** Keeps the order of the rest. */
  remove(index: i32): void {
    if (<u32>index >= <u32>this.length) return;
    const behind = --this.length - index;
    copy(this.addressOf(index), this.addressOf(index + 1), behind * offsetof<T>());
  }

  toBytes(): Bytes {
    return Bytes.view(this.start, this.length * <i32>offsetof<T>());
  }

  private addressOf(index: i32): usize {
    return this.start + index * offsetof<T>();
  }
}
