import { allocate, Bytes } from "../bytes";
import { OK, OUT_ADDRESS, OUT_SIZE, returnedBytes } from "./abi";
import * as abi from "./abi";

export const enum Section {
  RequestHeaders = 0,
  ResponseHeaders = 2,
  ResponseTrailers = 3,
}

/** An index into the names that a `Headers` was made with. There may be 64. */
export type HeaderId = i32;
export const UNKNOWN_HEADER: HeaderId = -1;

/** One line of a message. */
@unmanaged
export class HeaderLine {
  // Two Bytes in place, so that a line takes one allocation.
  private nameView: u64 = 0;
  private valueView: u64 = 0;
  id: HeaderId = 0;

  get name(): Bytes {
    return changetype<Bytes>(changetype<usize>(this) + offsetof<HeaderLine>("nameView"));
  }

  get value(): Bytes {
    return changetype<Bytes>(changetype<usize>(this) + offsetof<HeaderLine>("valueView"));
  }
}

/** A message's headers as the host writes them; nothing if it would not hand them over. */
export function fetchPairs(section: Section): Bytes {
  return returnedBytes(abi.proxy_get_header_map_pairs(section, OUT_ADDRESS, OUT_SIZE));
}

const LINE_BYTES = <i32>offsetof<HeaderLine>();
const SLOTS: u32 = 256;

/**
 * The headers of the message in hand. All come in one host call, since a call costs the same for one header
 * as for all. What it holds is valid from `read` to the end of the callback, and does not show edits.
 */
export class Headers {
  private names: ArrayBuffer[] = [];
  /** An open-addressed table from a name to its id plus one. */
  private slots: StaticArray<u8> = new StaticArray<u8>(SLOTS);
  private firstLine: StaticArray<i32> = new StaticArray<i32>(64);
  private present: u64 = 0;
  private lines: usize = 0;
  section: Section = Section.RequestHeaders;
  count: i32 = 0;
  /** A little over the size on the wire in HTTP/1, with what `set` has added. */
  size: i32 = 0;

  constructor(names: string[]) {
    for (let id = 0; id < names.length; id++) {
      const name = Bytes.of(names[id]);
      let slot = slotOf(name);
      while (this.slots[slot] != 0) slot = (slot + 1) % SLOTS;
      this.slots[slot] = <u8>(id + 1);
      this.names.push(name.keep());
    }
  }

  /** Takes what `fetchPairs` gave. False if it is not whole. */
  parse(section: Section, pairs: Bytes): bool {
    this.section = section;
    this.size = pairs.length;
    this.present = 0;
    this.count = 0;

    // A count, then two sizes for each line, then each name and value with a NUL behind it.
    const count = <u32>pairs.toU64();
    if (pairs.length < 4 || count > <u32>(pairs.length - 4) / 8) return false;
    const lines = allocate(count * LINE_BYTES);
    const end = <u64>pairs.start + pairs.length;
    let text = pairs.start + 4 + count * 8;
    let present: u64 = 0;
    for (let i = 0; i < <i32>count; i++) {
      const nameSize = load<u32>(pairs.start + i * 8, 4);
      const valueSize = load<u32>(pairs.start + i * 8, 8);
      if (<u64>text + nameSize + valueSize + 2 > end) return false;
      const line = changetype<HeaderLine>(lines + i * LINE_BYTES);
      Bytes.placeAt(changetype<usize>(line.name), text, nameSize);
      Bytes.placeAt(changetype<usize>(line.value), text + nameSize + 1, valueSize);
      text += nameSize + valueSize + 2;
      const id = this.identify(line.name);
      line.id = id;
      if (id != UNKNOWN_HEADER && (present & bit(id)) == 0) {
        present |= bit(id);
        unchecked((this.firstLine[id] = i));
      }
    }
    this.lines = lines;
    this.count = count;
    this.present = present;
    return true;
  }

  @inline
  has(id: HeaderId): bool {
    return (this.present & bit(id)) != 0;
  }

  /** The first value, or nothing. */
  get(id: HeaderId): Bytes {
    return this.has(id) ? this.line(unchecked(this.firstLine[id])).value : Bytes.empty();
  }

  nameOf(id: HeaderId): Bytes {
    return Bytes.kept(this.names[id]);
  }

  /** For an index below `count`. */
  line(index: i32): HeaderLine {
    return changetype<HeaderLine>(this.lines + index * LINE_BYTES);
  }

  /** Replaces every line of that name. At most once for a name in a callback. */
  set(id: HeaderId, value: Bytes): void {
    const name = this.nameOf(id);
    // To replace a header, Envoy first builds an index of them all. To add one, it does not.
    if (this.has(id))
      abi.proxy_replace_header_map_value(this.section, name.start, name.length, value.start, value.length);
    else abi.proxy_add_header_map_value(this.section, name.start, name.length, value.start, value.length);
    this.size += name.length + value.length - this.get(id).length;
  }

  remove(id: HeaderId): void {
    if (!this.has(id)) return;
    const name = this.nameOf(id);
    abi.proxy_remove_header_map_value(this.section, name.start, name.length);
  }

  private identify(name: Bytes): HeaderId {
    const first = inline.always(slotOf(name));
    for (let slot = first; unchecked(this.slots[slot]) != 0; slot = (slot + 1) % SLOTS) {
      const id = <i32>unchecked(this.slots[slot]) - 1;
      const known = unchecked(this.names[id]);
      if (known.byteLength == name.length && name.equals(Bytes.kept(known))) return id;
    }
    return UNKNOWN_HEADER;
  }
}

function bit(id: HeaderId): u64 {
  return (<u64>1) << id;
}

function slotOf(name: Bytes): u32 {
  return (name.length * 37 + name.at(name.length - 1) * 11 + name.at(name.length >> 1)) & (SLOTS - 1);
}

/** Answers the request without a body. A negative gRPC status is derived from the HTTP status. */
export function sendReply(status: i32, grpc: i32, why: Bytes, pairs: Bytes): bool {
  const at = why.start;
  return abi.proxy_send_local_response(status, at, why.length, at, 0, pairs.start, pairs.length, grpc) == OK;
}
