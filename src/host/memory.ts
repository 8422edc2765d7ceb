import { type Callbacks, Status } from "./abi.ts";
import type { Header, HeaderList } from "./headers.ts";

/** The module passed a range outside its memory. Envoy answers such a call with InvalidMemoryAccess. */
export class OutOfBounds extends Error {}

/** Up to this length, copying in a loop beats the call into Node's native code. */
const SHORT_TEXT = 40;

/** Moves bytes, as latin1 strings, in and out of a module's linear memory. */
export class GuestMemory {
  private bytes: Buffer;

  constructor(private readonly guest: Callbacks) {
    this.bytes = Buffer.from(guest.memory.buffer);
  }

  get size(): number {
    return this.guest.memory.buffer.byteLength;
  }

  read(pointer: number, size: number): string {
    return this.covering(pointer, size).toString("latin1", pointer, pointer + size);
  }

  /** Reads a header map in the ABI's layout; undefined if it is malformed. */
  readPairs(pointer: number, size: number): HeaderList | undefined {
    if (size === 0) return [];
    const bytes = this.covering(pointer, size).subarray(pointer, pointer + size);
    const count = size < 4 ? Infinity : bytes.readUInt32LE(0);
    let at = 4 + 8 * count;
    if (at > size) return undefined;
    const next = (field: number): string => {
      const start = at;
      at += bytes.readUInt32LE(4 + 4 * field) + 1;
      return bytes.toString("latin1", start, at - 1);
    };
    const pairs = Array.from({ length: count }, (_, i): Header => [next(2 * i), next(2 * i + 1)]);
    return at === size ? pairs : undefined;
  }

  writeU32(pointer: number, value: number): void {
    this.covering(pointer, 4).writeUInt32LE(value, pointer);
  }

  writeU64(pointer: number, value: number): void {
    this.writeU32(pointer, value % 2 ** 32);
    this.writeU32(pointer + 4, Math.floor(value / 2 ** 32));
  }

  fill(pointer: number, size: number, nextByte: () => number): void {
    const bytes = this.covering(pointer, size);
    for (let i = 0; i < size; i++) bytes[pointer + i] = nextByte();
  }

  /** Hands bytes over in memory that the module allocates. No bytes come with a null pointer. */
  give(text: string, pointerOut: number, sizeOut: number): number {
    const pointer = this.allocate(text.length, pointerOut, sizeOut);
    this.copy(text, pointer);
    return Status.ok;
  }

  /** As `give`, for a header map: the count, each pair's two lengths, then NUL-terminated strings. */
  givePairs(pairs: HeaderList, pointerOut: number, sizeOut: number): number {
    if (pairs.length === 0) return this.give("", pointerOut, sizeOut);
    let size = 4;
    for (const [name, value] of pairs) size += 10 + name.length + value.length;
    const pointer = this.allocate(size, pointerOut, sizeOut);
    let lengths = this.bytes.writeUInt32LE(pairs.length, pointer);
    let at = lengths + 8 * pairs.length;
    for (const pair of pairs) {
      for (const text of pair) {
        lengths = this.bytes.writeUInt32LE(text.length, lengths);
        this.copy(text, at);
        at += text.length;
        this.bytes[at++] = 0;
      }
    }
    return Status.ok;
  }

  private allocate(size: number, pointerOut: number, sizeOut: number): number {
    const pointer = size === 0 ? 0 : this.guest.proxy_on_memory_allocate(size);
    if (size > 0 && pointer === 0) throw new OutOfBounds();
    this.covering(pointer, size);
    this.writeU32(pointerOut, pointer);
    this.writeU32(sizeOut, size);
    return pointer;
  }

  private copy(text: string, pointer: number): void {
    const { bytes } = this;
    if (text.length > SHORT_TEXT) bytes.write(text, pointer, "latin1");
    else for (let i = 0; i < text.length; i++) bytes[pointer + i] = text.charCodeAt(i);
  }

  private covering(pointer: number, size: number): Buffer {
    // Growing the memory empties every older view of it.
    if (this.bytes.length === 0) this.bytes = Buffer.from(this.guest.memory.buffer);
    if (pointer < 0 || size < 0 || pointer + size > this.bytes.length) throw new OutOfBounds();
    return this.bytes;
  }
}
