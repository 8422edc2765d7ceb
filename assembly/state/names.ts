// Envoy never forgets a metric or a shared key, so whatever names one must come from a table of fixed size
// that all workers agree on. A name keeps its place for good; one that finds none is `other`. Names only label: no
// limit and no verdict depends on having one.

import { Builder, Bytes, Char, isPrintable } from "../bytes";
import { Cell, Table } from "../host/shared";

export const OTHER = 0;

/** How much a new name has in its favour. */
export const enum Standing {
  /** It comes from config, or from the mesh itself. */
  Trusted,
  /** An outsider may have made it up. */
  Seen,
  /** The same, and on a retry, which shows nothing new about how common it is. */
  SeenAgain,
}

const MAX_NAME_BYTES = 256;
const SIGHTINGS_TO_PROVE: u32 = 8;
const CANDIDATES: u32 = 512;

/** Untrusted names get the first places as they come. After that they must recur, which a crawler's do not. */
const PLACES_FOR_ANY = 64;
const PLACES_FOR_RECURRING = 192;

/** The tables that can run out of room. */
export const enum Room {
  Endpoints,
  Dependencies,
  Owners,
  Edges,
  RootErrors,
  ServedBy,
  Health,
}
export const ROOM_NAMES = "endpoints dependencies owners edges root_errors served_by health";
let fullTables: u32 = 0;

export function noteFull(table: Room): void {
  fullTables |= 1 << table;
}

/** A bit for each table that has had no room since this was last asked. */
export function takeFullTables(): u32 {
  const tables = fullTables;
  fullTables = 0;
  return tables;
}

class NameTable {
  /** This VM's copy of the stored table, which is one name to a line and only grows. */
  private names: ArrayBuffer[] = [Bytes.of("other").keep()];
  private indexes: Map<u64, i32> = new Map<u64, i32>();
  private bytesRead: i32 = 0;
  /** Names that wait for a place: part of the hash, and in the low byte a count. */
  private candidates: StaticArray<u32> = new StaticArray<u32>(CANDIDATES);

  constructor(
    private id: Room,
    private capacity: i32,
  ) {}

  /** With `other`, and with what other workers have added. */
  get size(): i32 {
    this.refresh();
    return this.names.length;
  }

  /** Adds the name if it may. Names are printable, with no semicolon. */
  indexOf(name: Bytes, standing: Standing): i32 {
    const hash = name.hash();
    if (this.indexes.has(hash)) return this.indexes.get(hash);
    if (name.is("other")) return OTHER;
    let limit = standing == Standing.Trusted ? this.capacity : PLACES_FOR_RECURRING;
    // This copy already holds every place that the name could have, so the stored table need not be read.
    if (this.names.length > limit) {
      noteFull(this.id);
      return OTHER;
    }

    if (standing == Standing.SeenAgain || (standing == Standing.Seen && !this.recurs(hash)))
      limit = PLACES_FOR_ANY;
    const cell = Cell.read(Table.Names, this.id);
    do {
      this.adopt(cell);
      if (this.indexes.has(hash)) return this.indexes.get(hash);
      if (this.names.length > limit) return OTHER;
    } while (!cell.commit(this.withName(name)));
    this.refresh();
    return this.indexes.has(hash) ? this.indexes.get(hash) : OTHER;
  }

  nameAt(index: i32): Bytes {
    if (index >= this.names.length) this.refresh();
    return Bytes.kept(this.names[<u32>index < <u32>this.names.length ? index : OTHER]);
  }

  /** Counts a sighting. Other names in the same slot wear a count down, so only a frequent one gets there. */
  private recurs(hash: u64): bool {
    const slot = <u32>hash % CANDIDATES;
    const mark = (<u32>(hash >> 32)) & ~0xff;
    const held = this.candidates[slot];
    const count = held & 0xff;
    if (count > 0 && held - count != mark) {
      this.candidates[slot] = held - 1;
      return false;
    }
    this.candidates[slot] = mark | min(count + 1, SIGHTINGS_TO_PROVE);
    return count + 1 >= SIGHTINGS_TO_PROVE;
  }

  private refresh(): void {
    this.adopt(Cell.read(Table.Names, this.id));
  }

  private adopt(cell: Cell): void {
    let rest = cell.content.slice(this.bytesRead);
    while (this.names.length <= this.capacity) {
      const name = rest.before(Char.Newline);
      if (name.length == rest.length || !isSafe(name)) break;
      this.indexes.set(name.hash(), this.names.length);
      this.names.push(name.keep());
      this.bytesRead += name.length + 1;
      rest = rest.slice(name.length + 1);
    }
  }

  /** Made from this VM's copy, which also mends a stored table that someone has overwritten. */
  private withName(name: Bytes): Bytes {
    const text = Builder.create();
    for (let i = 1; i < this.names.length; i++) text.bytes(Bytes.kept(this.names[i])).byte(Char.Newline);
    return text.bytes(name).byte(Char.Newline).finish();
  }
}

function isSafe(name: Bytes): bool {
  for (let i = 0; i < name.length; i++)
    if (!isPrintable(name.at(i)) || name.at(i) == Char.Semicolon) return false;
  return name.length <= MAX_NAME_BYTES;
}

/** The most that a label's index can count to. */
const MAX_SERVICES = 2047;

export const endpointNames = new NameTable(Room.Endpoints, 256);
export const dependencyNames = new NameTable(Room.Dependencies, MAX_SERVICES);
export const ownerNames = new NameTable(Room.Owners, MAX_SERVICES);
/** Combinations of indexes into the tables above, since their product would be too many. */
export const edgeNames = new NameTable(Room.Edges, 1024);
export const rootErrorNames = new NameTable(Room.RootErrors, MAX_SERVICES);
export const servedByNames = new NameTable(Room.ServedBy, MAX_SERVICES);
