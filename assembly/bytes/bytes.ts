import { allocate, copy } from "./arena";

const HEX_DIGITS = "0123456789abcdef";
const NO_BYTES = memory.data(8, 8);

/** Scrambles a number so that every bit of it depends on every bit of the input. */
export function mix(value: u64): u64 {
  value = (value ^ (value >> 32)) * 0xd6e8feb86659fd93;
  value = (value ^ (value >> 32)) * 0xd6e8feb86659fd93;
  return value ^ (value >> 32);
}

/** For the low four bits. */
export function hexCharacter(value: i32): i32 {
  return load<u8>(changetype<usize>(HEX_DIGITS) + (value & 15) * 2);
}

/** Strings are UTF-16. */
function narrow(to: usize, ascii: string): void {
  const length = ascii.length;
  for (let i = 0; i < length; i++) store<u8>(to + i, load<u8>(changetype<usize>(ascii) + i * 2));
}

/** Not zeroed, since V8 leaves the module for that. */
function newBuffer(size: i32): ArrayBuffer {
  return changetype<ArrayBuffer>(__new(size, idof<ArrayBuffer>()));
}

/**
 * A view of bytes that lasts for one callback. No method can read out of bounds or trap, whatever its
 * arguments, so parsers built on it need no checks of their own. Header values need not be UTF-8.
 */
@unmanaged
export class Bytes {
  start: usize = 0;
  length: i32 = 0;

  static view(start: usize, length: i32): Bytes {
    return Bytes.placeAt(inline.always(allocate(offsetof<Bytes>())), start, length);
  }

  @inline
  static placeAt(address: usize, start: usize, length: i32): Bytes {
    const bytes = changetype<Bytes>(address);
    bytes.start = start;
    bytes.length = length;
    return bytes;
  }

  static empty(): Bytes {
    return changetype<Bytes>(NO_BYTES);
  }

  static of(ascii: string): Bytes {
    return Bytes.encodeAt(allocate(offsetof<Bytes>() + ascii.length), ascii);
  }

  /** Like `of`, but never freed: for constants. */
  static constant(ascii: string): Bytes {
    return Bytes.encodeAt(heap.alloc(offsetof<Bytes>() + ascii.length), ascii);
  }

  /** Views what `keep` returned. */
  static kept(buffer: ArrayBuffer): Bytes {
    return Bytes.view(changetype<usize>(buffer), buffer.byteLength);
  }

  private static encodeAt(address: usize, ascii: string): Bytes {
    const start = address + offsetof<Bytes>();
    narrow(start, ascii);
    return Bytes.placeAt(address, start, ascii.length);
  }

  /** A copy that outlasts the callback. */
  keep(): ArrayBuffer {
    return this.keepIn(newBuffer(this.length));
  }

  /** Overwrites the start of a buffer, or of a larger one if it is too small, and returns the one it used. */
  keepIn(buffer: ArrayBuffer): ArrayBuffer {
    if (buffer.byteLength < this.length) buffer = newBuffer(max(this.length, 2 * buffer.byteLength));
    copy(changetype<usize>(buffer), this.start, this.length);
    return buffer;
  }

  /** One character for each byte. */
  toString(): string {
    const text = __new(this.length * 2, idof<string>());
    for (let i = 0; i < this.length; i++) store<u16>(text + i * 2, load<u8>(this.start + i));
    return changetype<string>(text);
  }

  get isEmpty(): bool {
    return this.length == 0;
  }

  /** The byte at an index, or -1 outside the view. */
  @inline
  at(index: i32): i32 {
    return <u32>index < <u32>this.length ? <i32>load<u8>(this.start + index) : -1;
  }

  slice(from: i32, to: i32 = i32.MAX_VALUE): Bytes {
    const last = max(0, min(to, this.length));
    const first = max(0, min(from, last));
    return Bytes.view(this.start + first, last - first);
  }

  /** The index of the next such byte, or the length if there is none. */
  find(byte: i32, from: i32 = 0): i32 {
    const start = this.start;
    const length = this.length;
    let index = max(from, 0);
    while (index < length && <i32>load<u8>(start + index) != byte) index++;
    return min(index, length);
  }

  /** The index of the first occurrence, or the length if there is none. */
  findText(ascii: string): i32 {
    const first = ascii.charCodeAt(0);
    let index = this.find(first);
    while (index < this.length && !this.hasAt(index, ascii)) index = this.find(first, index + 1);
    return index;
  }

  /** Up to the first such byte; everything if there is none. */
  before(byte: i32): Bytes {
    return this.slice(0, this.find(byte));
  }

  /** Past the first such byte; nothing if there is none. */
  after(byte: i32): Bytes {
    return this.slice(this.find(byte) + 1);
  }

  /** Without outer spaces and tabs. */
  trim(): Bytes {
    let from = 0;
    let to = this.length;
    while (this.at(from) == 0x20 || this.at(from) == 0x09) from++;
    while (this.at(to - 1) == 0x20 || this.at(to - 1) == 0x09) to--;
    return from == 0 && to == this.length ? this : this.slice(from, to);
  }

  hasAt(index: i32, ascii: string): bool {
    const length = ascii.length;
    for (let i = 0; i < length; i++) {
      if (this.at(index + i) != <i32>load<u16>(changetype<usize>(ascii) + i * 2)) return false;
    }
    return true;
  }

  startsWith(ascii: string): bool {
    return this.hasAt(0, ascii);
  }

  contains(ascii: string): bool {
    return this.findText(ascii) < this.length;
  }

  is(ascii: string): bool {
    return this.length == ascii.length && this.hasAt(0, ascii);
  }

  equals(other: Bytes): bool {
    if (this.length != other.length) return false;
    for (let i = 0; i < this.length; i += 8) if (this.word(i) != other.word(i)) return false;
    return true;
  }

  toLowerCase(): Bytes {
    const start = allocate(this.length);
    for (let i = 0; i < this.length; i++) {
      const byte = this.at(i);
      store<u8>(start + i, byte >= 0x41 && byte <= 0x5a ? byte + 0x20 : byte);
    }
    return Bytes.view(start, this.length);
  }

  /** Quick and well spread, but no defence against someone who knows the seed. */
  hash(seed: u64 = 0): u64 {
    let state = seed + <u64>this.length;
    for (let i = 0; i < this.length; i += 8) {
      state = (state ^ this.word(i)) * 0x9e3779b97f4a7c15;
      state ^= state >> 29;
    }
    return mix(state);
  }

  /** The first eight bytes as a little-endian number. */
  toU64(): u64 {
    return this.isEmpty ? 0 : this.word(0);
  }

  /** Eight bytes from an index inside the view, padded with zeros past its end. */
  @inline
  private word(index: i32): u64 {
    const left = this.length - index;
    if (left >= 8) return load<u64>(this.start + index);
    // Reads backwards from the end, since past it may lie the end of memory. Address 0 to 7 is never a view.
    return load<u64>(this.start + this.length - 8) >> (<u64>((8 - left) * 8));
  }
}

/** Puts bytes together, within one callback. */
@unmanaged
export class Builder {
  private start: usize = 0;
  private capacity: i32 = 0;
  length: i32 = 0;

  static create(): Builder {
    const builder = changetype<Builder>(allocate(offsetof<Builder>()));
    builder.capacity = 96;
    builder.start = allocate(builder.capacity);
    builder.length = 0;
    return builder;
  }

  byte(value: i32): Builder {
    store<u8>(this.extend(1), value);
    return this;
  }

  bytes(more: Bytes): Builder {
    copy(this.extend(more.length), more.start, more.length);
    return this;
  }

  text(ascii: string): Builder {
    narrow(this.extend(ascii.length), ascii);
    return this;
  }

  decimal(value: u32): Builder {
    if (value >= 10) this.decimal(value / 10);
    return this.byte(0x30 + (value % 10));
  }

  /** The low digits of a number, in lower case. */
  hex(value: u64, digits: i32): Builder {
    const start = this.extend(digits);
    for (let i = digits - 1; i >= 0; i--) {
      store<u8>(start + i, hexCharacter(<i32>value));
      value >>= 4;
    }
    return this;
  }

  littleEndian(value: u32): Builder {
    store<u32>(this.extend(4), value);
    return this;
  }

  finish(): Bytes {
    return Bytes.view(this.start, this.length);
  }

  private extend(size: i32): usize {
    if (this.length + size > this.capacity) {
      this.capacity = (this.length + size) * 2;
      const moved = allocate(this.capacity);
      copy(moved, this.start, this.length);
      this.start = moved;
    }
    const at = this.start + this.length;
    this.length += size;
    return at;
  }
}
