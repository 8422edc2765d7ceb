// One key of the ledger: the requests that hash to it, and their failed calls. It is read, changed and written
// back whole, so each change is atomic. With nothing in it, it is cleared.

import { Builder, Bytes, Rows, scratch } from "../bytes";
import { Cell, Table } from "../host/shared";
import { isWithin, SECOND, Time } from "../policy/time";
import { FailedCall } from "./failed-call";
import { Trait } from "./link";

const MAX_REQUESTS = 32;
/** One trace id must not crowd out the others in its page. */
const MAX_REQUESTS_PER_KEY = 16;
/** In a storm every request is remembered after it closes, and that must not cost the whole table's memory. */
const MAX_CLOSED = 16;
const MAX_FAILURES = 24;
const MAX_FAILURES_PER_REQUEST = 12;
const MAX_FAILURES_PER_DEPENDENCY = 3;

/** How long a closed request is remembered for the calls that its app still makes. */
const CLOSED_LIFETIME: Time = 30 * SECOND;
/** No clean-up runs after a trap. A record this old gives way when its room is needed. */
const OPEN_LIFETIME: Time = 300 * SECOND;

/** A request, under one of its keys. This layout is stored. */
@unmanaged
export class Entry {
  request: u64 = 0;
  key: u64 = 0;
  /** When it opened, or closed. */
  since: Time = 0;
  traits: u8 = 0;

  get isOpen(): bool {
    return (this.traits & Trait.Closed) == 0;
  }

  hasExpiredBy(time: Time): bool {
    return !this.isOpen && !isWithin(CLOSED_LIFETIME, this.since, time);
  }
}

@unmanaged
export class Page {
  private cell: Cell = changetype<Cell>(0);
  entries: Rows<Entry> = changetype<Rows<Entry>>(0);
  failures: Rows<FailedCall> = changetype<Rows<FailedCall>>(0);

  static read(index: i32): Page {
    const page = scratch<Page>();
    page.cell = Cell.read(Table.Ledger, index);
    page.unpack();
    return page;
  }

  get wasDropped(): bool {
    return this.cell.wasDropped;
  }

  /** False if another worker got there first. The page then holds that worker's version, to be edited anew. */
  commit(): bool {
    const content = Builder.create();
    if (this.entries.length > 0)
      content.byte(this.entries.length).bytes(this.entries.toBytes()).bytes(this.failures.toBytes());
    if (this.cell.commit(content.finish())) return true;
    this.unpack();
    return false;
  }

  /** Stored as one byte that counts the entries, then the entries, then the failures. */
  private unpack(): void {
    let content = this.cell.content;
    const split = 1 + content.at(0) * <i32>offsetof<Entry>();
    const failureBytes = content.length - split;
    const isSound =
      content.at(0) <= MAX_REQUESTS &&
      <u32>failureBytes <= <u32>(MAX_FAILURES * offsetof<FailedCall>()) &&
      failureBytes % <i32>offsetof<FailedCall>() == 0;
    if (!isSound) content = Bytes.empty();
    this.entries = Rows.over<Entry>(content.slice(1, split));
    this.failures = Rows.over<FailedCall>(content.slice(split));
  }

  find(request: u64): Entry | null {
    for (let i = 0; i < this.entries.length; i++) {
      if (this.entries.at(i).request == request) return this.entries.at(i);
    }
    return null;
  }

  /** Whether a request with this id or key is open. */
  isOpen(holder: u64): bool {
    for (let i = 0; i < this.entries.length; i++) {
      const entry = this.entries.at(i);
      if (entry.isOpen && (entry.request == holder || entry.key == holder)) return true;
    }
    return false;
  }

  /** False if there is no room. */
  add(entry: Entry): bool {
    let sameKey = 0;
    let closed = 0;
    let dispensable = -1;
    for (let i = this.entries.length - 1; i >= 0; i--) {
      const other = this.entries.at(i);
      if (other.hasExpiredBy(entry.since) || (!other.isOpen && ++closed >= MAX_CLOSED)) {
        this.entries.remove(i);
        dispensable = -1; // There is room now.
      } else if (!other.isOpen || !isWithin(OPEN_LIFETIME, other.since, entry.since)) {
        if (dispensable < 0 || !other.isOpen || this.entries.at(dispensable).isOpen) dispensable = i;
      } else if (other.key == entry.key) {
        sameKey++;
      }
    }
    if (sameKey >= MAX_REQUESTS_PER_KEY) return false;
    if (this.entries.length == MAX_REQUESTS) {
      if (dispensable < 0) return false;
      this.takeFailures(this.entries.at(dispensable).request, Rows.create<FailedCall>());
      this.entries.remove(dispensable);
    }
    this.entries.push(entry);
    return true;
  }

  /** Moves a request's failures into a list. */
  takeFailures(request: u64, into: Rows<FailedCall>): void {
    for (let i = 0; i < this.failures.length; i++) {
      if (this.failures.at(i).request != request) continue;
      into.push(this.failures.at(i));
      this.failures.remove(i--);
    }
  }

  /**
   * A failed call explains one request. Of those that were open under its key when it began, that is taken to be the
   * first to fail. So a request takes one for each dependency, and leaves the rest to its siblings.
   */
  takeSharedFailures(entry: Entry, into: Rows<FailedCall>): void {
    for (let i = 0; i < this.failures.length; i++) {
      const call = this.failures.at(i);
      let isFree = call.isShared && call.request == entry.key && call.began >= entry.since;
      for (let j = 0; j < into.length; j++) if (into.at(j).dependency == call.dependency) isFree = false;
      if (!isFree) continue;
      into.push(call);
      this.failures.remove(i--);
    }
  }

  /** The index of the request's latest failed call to a URL that had ended by a time, or -1. */
  indexOfFailure(request: u64, url: u32, endedBy: Time): i32 {
    for (let i = this.failures.length - 1; i >= 0; i--) {
      const call = this.failures.at(i);
      if (call.request == request && call.url == url && call.ended <= endedBy) return i;
    }
    return -1;
  }

  /** False if there is no room. A wide fan-out to one dependency leaves room for the failures of others. */
  addFailure(call: FailedCall): bool {
    const isFull = this.failures.length == MAX_FAILURES;
    for (let i = MAX_FAILURES - 1; isFull && i >= 0; i--)
      if (!isWithin(OPEN_LIFETIME, this.failures.at(i).ended, call.ended)) this.failures.remove(i);
    let ofRequest = 0;
    let ofDependency = 0;
    let replaceable = -1;
    for (let i = this.failures.length - 1; i >= 0; i--) {
      const other = this.failures.at(i);
      if (other.request != call.request) continue;
      ofRequest++;
      if (other.dependency != call.dependency) continue;
      ofDependency++;
      if (other.fault.reason >= call.fault.reason) replaceable = i;
    }
    const isReplacing = ofDependency >= (call.isShared ? MAX_REQUESTS_PER_KEY : MAX_FAILURES_PER_DEPENDENCY);
    if (isReplacing && replaceable < 0) return true; // The ones kept already decide the verdict.
    if (isReplacing) this.failures.remove(replaceable);
    const isOverShare = ofRequest >= MAX_FAILURES_PER_REQUEST && !call.isShared && !isReplacing;
    if (isOverShare || this.failures.length >= MAX_FAILURES) return false;
    this.failures.push(call);
    return true;
  }
}
