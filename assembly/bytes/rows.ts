import { allocate, copy, scratch, zeroed } from "./arena";
import { Bytes } from "./bytes";

/** A list of @unmanaged records, laid end to end as they are stored. It lasts for one callback. */
@unmanaged
export class Rows<T> {
  private start: usize = 0;
  private capacity: i32 = 0;
  private size: i32 = 0;
  length: i32 = 0;

  static create<T>(): Rows<T> {
    return Rows.over<T>(Bytes.empty());
  }

  /** Edits the bytes in place. A part of a row at their end is ignored. A row may be longer than a `T`. */
  static over<T>(bytes: Bytes, size: i32 = <i32>offsetof<T>()): Rows<T> {
    const rows = scratch<Rows<T>>();
    rows.start = bytes.start;
    rows.size = size;
    rows.length = rows.capacity = bytes.length / size;
    return rows;
  }

  /** Out of range, this is a blank row. */
  at(index: i32): T {
    return changetype<T>(<u32>index < <u32>this.length ? this.addressOf(index) : zeroed(this.size));
  }

  /** Appends a copy. Rows taken from the list before are no longer part of it. */
  push(row: T): void {
    if (this.length == this.capacity) {
      this.capacity = this.capacity * 2 + 1;
      const moved = allocate(this.capacity * this.size);
      copy(moved, this.start, this.length * this.size);
      this.start = moved;
    }
    copy(this.addressOf(this.length++), changetype<usize>(row), this.size);
  }

  /** Keeps the order of the rest. */
  remove(index: i32): void {
    if (<u32>index >= <u32>this.length) return;
    const behind = --this.length - index;
    copy(this.addressOf(index), this.addressOf(index + 1), behind * this.size);
  }

  toBytes(): Bytes {
    return Bytes.view(this.start, this.length * this.size);
  }

  private addressOf(index: i32): usize {
    return this.start + index * this.size;
  }
}
