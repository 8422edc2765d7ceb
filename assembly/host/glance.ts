// A look at a message's headers that tells only whether they are ordinary. Envoy's own work pushes the module out of
// the CPU's caches between any two callbacks, so at rest a request costs by how much code it touches.

import { Bytes, Char } from "../bytes";

/** An ordinary request is kept whole until its answer comes. */
const MAX_BYTES: u32 = 4096;
/** ":status" with its NUL, and "t-length", as little-endian numbers. */
const STATUS_NAME: u64 = 0x007375746174733a;
const END_OF_CONTENT_LENGTH: u64 = 0x6874676e656c2d74;
/** A body of fewer than 10,000 bytes comes with its headers, or hardly later. */
const SHORT_BODY_DIGITS: u32 = 4;

/** Works on headers as the host hands them over: a count, two sizes for each line, then each name and value. */
export class Glance {
  /** For each length of a name, a bit for each pair of a first and a last letter that makes the message worth reading. */
  private letters: StaticArray<u64> = new StaticArray<u64>(32);
  /** Whether the last ordinary message announced a short body. */
  hasShortBody: bool = false;

  constructor(names: string[], worthReading: i32[]) {
    for (let i = 0; i < worthReading.length; i++) {
      const name = names[worthReading[i]];
      this.letters[name.length & 31] |= bitOf(name.charCodeAt(0), name.charCodeAt(name.length - 1));
    }
  }

  /** False if it may have one of the names, or be a tunnel. `grpc-status: 0` is ordinary. */
  isOrdinary(pairs: Bytes): bool {
    const start = pairs.start;
    const size = <u32>pairs.length;
    if (size < 4 || size > MAX_BYTES || load<u32>(start) > (size - 4) / 8) return false;
    const firstText = start + 4 + load<u32>(start) * 8;
    let text = firstText;
    this.hasShortBody = false;
    for (let sizes = start + 4; sizes < firstText; sizes += 8) {
      const nameSize = load<u32>(sizes);
      const valueSize = load<u32>(sizes, 4);
      if (<u64>text + nameSize + valueSize + 2 > <u64>start + size) return false;
      const first = <u32>load<u8>(text);
      const value = text + nameSize + 1;
      if (first == Char.Colon && nameSize == 7 && valueSize == 7 && load<u8>(value) == Char.UpperC)
        return false;
      if ((unchecked(this.letters[nameSize & 31]) & bitOf(first, load<u8>(value - 2))) != 0) {
        if (first != Char.LowerG || valueSize != 1 || load<u8>(value) != Char.Zero) return false;
      }
      if (nameSize == 14 && load<u64>(text, 6) == END_OF_CONTENT_LENGTH)
        this.hasShortBody = valueSize <= SHORT_BODY_DIGITS;
      text = value + valueSize + 1;
    }
    return text != firstText;
  }

  /** Of an ordinary response: the status if it is 2xx or 3xx, which no config makes a failure. Else 0. */
  @inline
  goodStatus(pairs: Bytes): i32 {
    const text = pairs.start + 4 + load<u32>(pairs.start) * 8;
    if (load<u32>(pairs.start, 4) != 7 || load<u32>(pairs.start, 8) != 3) return 0;
    const hundreds = <i32>load<u8>(text, 8) - Char.Zero;
    if (load<u64>(text) != STATUS_NAME || (hundreds != 2 && hundreds != 3)) return 0;
    return hundreds * 100 + <i32>(load<u8>(text, 9) & 15) * 10 + (load<u8>(text, 10) & 15);
  }
}

function bitOf(first: u32, last: u32): u64 {
  return (<u64>1) << ((first * 27 + last) & 63);
}
